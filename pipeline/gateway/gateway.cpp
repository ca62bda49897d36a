#include "gateway/gateway.h"

#include "api/api.h"
#include "broker/embedded_broker.h"
#include "broker/kafka_broker.h"
#include "broker/stranded_records.h"
#include "callbacks/sender.h"
#include "crypto/tokens.h"
#include "gateway/gateway_directories.h"
#include "gateway/maintenance.h"
#include "gateway/status_collector.h"
#include "gateway/store_watcher.h"
#include "incidents/incident_log.h"
#include "jobs/runner.h"
#include "telemetry/monitor.h"

namespace forebay {
namespace {

// A PostgreSQL store that is away, or is not ours, is waited for. One under another key would never serve.
void connectOrThrow(Store& store)
{
    store.check();
    const std::optional<Failure> outage = store.outage();
    if (!outage)
        return;
    const FailureCode code = outage->code();
    if (code == FailureCode::WrongKey || code == FailureCode::CannotStart ||
        (code == FailureCode::NewerFormat && !store.isShared()))
        throw Failure(*outage);
}

} // namespace

// The constructor starts the stages in the order in which they stand here. They stop in the reverse, so each outlives
// those that use it.
struct Gateway::Stages
{
    Stages(Settings given, const QProcessEnvironment& environment) : settings(std::move(given))
    {
        claimDirectoryAndPort();
        openStore(environment);
        startDelivery();
        startStoreUsers();
        startMonitoring();
        startServing();
    }

    void claimDirectoryAndPort();
    void openStore(const QProcessEnvironment& environment);
    void startDelivery();
    void startStoreUsers();
    void startMonitoring();
    void startServing();

    const Settings settings;

    std::optional<GatewayDirectories> directories;
    jobs::GatewayLocation location;
    std::optional<http::Server> server;
    GatewayAddress address;

    std::optional<Lifecycle> lifecycle;
    std::optional<DamageLog> damageLog;
    std::optional<Sealer> sealer;
    std::optional<Counters> counters;
    std::optional<Tracer> tracer;
    std::optional<Registry> registry;
    std::optional<Store> store;

    std::optional<Spool> spool;
    std::unique_ptr<Broker> broker;
    std::optional<StrandedRecords> stranded;
    std::optional<Dispatcher> dispatcher;

    sources::Containment containment;
    std::optional<SharedConfig> sharedConfig;
    std::optional<sources::Roster> roster;
    std::optional<deadletters::Archiver> archiver;
    std::optional<deadletters::Replayer> replayer;
    std::optional<callbacks::Sender> sender;
    std::optional<jobs::JobTable> jobTable;
    std::optional<jobs::Uploads> uploads;
    std::optional<jobs::Runner> runner;
    std::optional<Maintenance> maintenance;

    std::optional<StoreCounter> storeCounter;
    std::optional<StoreWatcher> storeWatcher;
    std::optional<LagWatcher> lagWatcher;
    std::optional<Worker> schemaWatcher;
    std::optional<StatusCollector> statusCollector;
    std::optional<incidents::IncidentLog> incidentLog;
    std::optional<Monitor> monitor;

    std::optional<api::Api> api;
};

// First, so that a second gateway fails before it has changed anything.
void Gateway::Stages::claimDirectoryAndPort()
{
    const QString dataDirId = directories.emplace(settings).identity().id;
    location = {dataDirId, settings.gatewayId.isEmpty() ? dataDirId.left(8) : settings.gatewayId};
    log::configure(settings.logFormat, location.gatewayId);
    server.emplace(
        http::Server::Options{settings.listenAddress, settings.listenPort, settings.tlsCert, settings.tlsKey});
    address = GatewayAddress::of(settings, server->port());
}

void Gateway::Stages::openStore(const QProcessEnvironment& environment)
{
    lifecycle.emplace(settings.dataDir);
    damageLog.emplace(settings.dataDir);
    sealer.emplace(directories->key());
    counters.emplace(settings.partitions);
    tracer.emplace(environment, location.gatewayId);
    registry.emplace(settings.schemasDir());

    // Nothing may be written to the data directory before it has its identity. With a shared store, that waits until
    // the key has proved to be the store's.
    if (!settings.usesPostgres())
        directories->saveIdentity();
    const Store::Binding binding{directories->identity().storeId,
                                 [this](const QString& id) { directories->bindStore(id); }};
    connectOrThrow(store.emplace(settings, *sealer, *damageLog, binding));
    directories->saveIdentity();
}

void Gateway::Stages::startDelivery()
{
    spool.emplace(settings, *sealer, *counters, *damageLog);
    broker = settings.usesKafka() ? makeKafkaBroker(settings, location.dataDirId, *counters)
                                  : makeEmbeddedBroker(settings, *spool, *damageLog);
    stranded.emplace(settings, *spool, *damageLog);
    dispatcher.emplace(settings, *spool, *broker, *counters, *tracer);
}

void Gateway::Stages::startStoreUsers()
{
    sharedConfig.emplace(*store, settings.dataDir, directories->firstToken(),
                         SharedConfig::Listeners{[this](const SchemaTexts& texts) { registry->setStored(texts); },
                                                 [this](const SourceRules& rules) { containment.setRules(rules); }});
    roster.emplace(*store, *sharedConfig, containment, counters->sources);
    archiver.emplace(settings, *spool, *store);
    replayer.emplace(*store, *spool, location.dataDirId);
    sender.emplace(settings, *store, *counters, *tracer);
    jobTable.emplace(settings, *store, [this] { sender->wake(); });
    uploads.emplace(settings, *store, location.dataDirId, [this] { maintenance->reclaimDisk(); });
    const auto breakerIsClosed = [this] { return dispatcher->breakerState() == BreakerState::Closed; };
    runner.emplace(jobs::JobContext{settings, *store, *spool, *registry, *jobTable, *uploads, *replayer, containment,
                                    breakerIsClosed},
                   location.dataDirId);
    maintenance.emplace(Maintenance::Stages{settings, *damageLog, *broker, *store, *archiver, *uploads});
}

// The store, the broker and the schema files each have a thread to poll them, since any of them may hang.
void Gateway::Stages::startMonitoring()
{
    storeCounter.emplace(*store, *archiver, *uploads);
    storeWatcher.emplace(*store, *sharedConfig, *storeCounter, [this] {
        sender->wake();
        runner->wake();
        maintenance->scrubSoon();
    });
    lagWatcher.emplace(settings, *broker);
    schemaWatcher.emplace("schema-watch").every(1s, [this] { registry->reload(); });
    statusCollector.emplace(StatusCollector::Stages{settings, *lifecycle, *registry, *spool, *broker, *dispatcher,
                                                    *store, *archiver, *runner, *sender, *storeCounter, *lagWatcher,
                                                    counters->sources, containment, *roster, *stranded});
    incidentLog.emplace(settings, *store, location.gatewayId, [this] { sender->wake(); });
    monitor.emplace(settings, *counters, location.gatewayId,
                    Monitor::Hooks{[this] { return statusCollector->snapshot(); },
                                   [this] { return roster->listAsKnown(); },
                                   [this](const Observation& seen) { incidentLog->observe(seen); }});
}

void Gateway::Stages::startServing()
{
    const auto proveFirstToken = [this](const QString& challenge) {
        return proofOfToken(directories->firstToken(), challenge, address.url);
    };
    api.emplace(Services{.settings = settings,
                         .location = location,
                         .lifecycle = *lifecycle,
                         .damageLog = *damageLog,
                         .counters = *counters,
                         .tracer = *tracer,
                         .monitor = *monitor,
                         .registry = *registry,
                         .spool = *spool,
                         .broker = *broker,
                         .dispatcher = *dispatcher,
                         .store = *store,
                         .sharedConfig = *sharedConfig,
                         .archiver = *archiver,
                         .replayer = *replayer,
                         .jobTable = *jobTable,
                         .uploads = *uploads,
                         .runner = *runner,
                         .callbackSender = *sender,
                         .containment = containment,
                         .roster = *roster,
                         .incidentLog = *incidentLog,
                         .stranded = *stranded,
                         .onStoreChanged = [this] { storeCounter->recount(); },
                         .proveFirstToken = proveFirstToken});
    server->start(*api);
}

Gateway::Gateway(Settings settings, const QProcessEnvironment& environment)
    : m_stages(std::make_unique<Stages>(std::move(settings), environment))
{
    m_stages->directories->announce(m_stages->address);
    log::info("gateway_started", {{"url", m_stages->address.url},
                                  {"version", FOREBAY_VERSION},
                                  {"broker", m_stages->settings.usesKafka() ? "kafka" : "embedded"},
                                  {"backlog", backlogOf(m_stages->spool->lanes(), {LaneKind::Main}).records}});
}

Gateway::~Gateway()
{
    m_stages->lifecycle->stopping = true;
    m_stages->server->stop();
    m_stages.reset();
    log::info("gateway_stopped");
}

GatewayAddress Gateway::address() const
{
    return m_stages->address;
}

QString Gateway::firstToken() const
{
    return m_stages->directories->firstToken();
}

bool Gateway::isFirstStart() const
{
    return m_stages->directories->isFirstStart();
}

struct CallbackWorker::Stages
{
    Stages(Settings given, const QProcessEnvironment& environment)
        : settings(std::move(given)), tracer(environment, settings.gatewayId)
    {
        connectOrThrow(store);
        sender.emplace(settings, store, counters, tracer);
        storeWatcher.every(1s, [this] { store.check(); });
    }

    const Settings settings;
    const Sealer sealer{MasterKey::load(settings.keyFile)};
    Counters counters{1};
    Tracer tracer;
    DamageLog damageLog; // a callback worker has no data directory
    Store store{settings, sealer, damageLog};
    std::optional<callbacks::Sender> sender;
    Worker storeWatcher{"store-watch"};
};

CallbackWorker::CallbackWorker(Settings settings, const QProcessEnvironment& environment)
{
    if (!settings.usesPostgres())
        throw Failure::cannotStart("A separate callback worker needs PostgreSQL: set database_url. On SQLite, the "
                                   "gateway sends its callbacks itself.");
    log::configure(settings.logFormat, settings.gatewayId);
    m_stages = std::make_unique<Stages>(std::move(settings), environment);
}

CallbackWorker::~CallbackWorker() = default;

} // namespace forebay
