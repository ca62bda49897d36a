#include "gateway/gateway.h"

#include "api/api.h"
#include "broker/embedded_broker.h"
#include "broker/kafka_broker.h"
#include "callbacks/sender.h"
#include "crypto/tokens.h"
#include "gateway/gateway_directories.h"
#include "gateway/maintenance.h"
#include "gateway/status_cache.h"
#include "jobs/runner.h"
#include "telemetry/monitor.h"

#include <QSysInfo>

namespace forebay {
namespace {

// A PostgreSQL store that is away, or is not ours, is waited for. One under another key would never serve.
class StartedStore : public Store
{
public:
    StartedStore(const Settings& settings, const Sealer& sealer, DamageLog& damageLog, Binding binding)
        : Store(settings, sealer, damageLog, std::move(binding))
    {
        check();
        if (const std::optional<Failure> failure = outage();
            failure && (failure->code() == FailureCode::WrongKey || failure->code() == FailureCode::CannotStart ||
                        (failure->code() == FailureCode::NewerFormat && !isShared())))
            throw Failure(*failure);
    }
};

QString namedInLogs(const Settings& settings, const QString& gatewayId)
{
    log::configure(settings.logFormat, gatewayId);
    return gatewayId;
}

const Settings& settled(const Settings& settings, GatewayDirectories& directories)
{
    directories.saveIdentity();
    return settings;
}

} // namespace

// In the order in which they start. They stop in the reverse, so each outlives those that use it.
struct Gateway::Stages
{
    Stages(Settings given, const QProcessEnvironment& environment)
        : settings(std::move(given)), tracer(environment, location.gatewayId)
    {
    }

    const Settings settings;
    GatewayDirectories directories{settings};
    const jobs::GatewayLocation location{
        directories.identity().id,
        namedInLogs(settings, settings.gatewayId.isEmpty() ? directories.identity().id.left(8) : settings.gatewayId)};
    http::Server server{{settings.listenAddress, settings.listenPort, settings.tlsCert, settings.tlsKey}};
    const GatewayAddress address = GatewayAddress::of(settings, server.port());

    Lifecycle lifecycle{settings.dataDir};
    DamageLog damageLog{settings.dataDir};
    const Sealer sealer{directories.key()};
    Counters counters{settings.partitions};
    Tracer tracer;
    Registry registry{settings.schemasDir()};
    // Nothing may be written to the data directory before it has its identity, but a shared store's key is checked
    // first.
    StartedStore store{settings.usesPostgres() ? settings : settled(settings, directories),
                       sealer,
                       damageLog,
                       {directories.identity().storeId, [this](const QString& id) { directories.bindStore(id); }}};
    Spool spool{settled(settings, directories), sealer, counters, damageLog};
    const std::unique_ptr<Broker> broker =
        settings.usesKafka() ? makeKafkaBroker(settings) : makeEmbeddedBroker(settings, spool, damageLog);
    Dispatcher dispatcher{settings, spool, *broker, counters, tracer};

    SharedConfig sharedConfig{store, settings.dataDir, directories.firstToken(),
                              [this](const SchemaTexts& texts) { registry.setStored(texts); }};
    deadletters::Archiver archiver{settings, spool, store};
    deadletters::Replayer replayer{store, spool, location.holder};
    callbacks::Sender sender{settings, store, counters, tracer};
    jobs::JobTable jobTable{settings, store, [this] { sender.wake(); }};
    jobs::Uploads uploads{settings, store, location.holder, [this] { maintenance.reclaimDisk(); }};
    jobs::Runner runner{{settings, store, spool, registry, jobTable, uploads, replayer,
                         [this] { return dispatcher.breakerState() == BreakerState::Closed; }},
                        location.holder};

    Maintenance maintenance{{settings, damageLog, *broker, store, archiver, uploads}};
    StatusCache statusCache{{settings, lifecycle, registry, spool, *broker, dispatcher, store, sharedConfig, archiver,
                             uploads, runner, sender, [this] {
                                 sender.wake();
                                 runner.wake();
                                 maintenance.scrubSoon();
                             }}};
    Monitor monitor{settings,
                    counters,
                    {{"id", location.gatewayId},
                     {"host", QSysInfo::machineHostName()},
                     {"version", FOREBAY_VERSION},
                     {"started_at", formatTime(wallClock())}},
                    [this] { return statusCache.snapshot(); }};
    api::Api api{
        {settings,
         location,
         lifecycle,
         damageLog,
         counters,
         tracer,
         monitor,
         registry,
         spool,
         *broker,
         dispatcher,
         store,
         sharedConfig,
         archiver,
         replayer,
         jobTable,
         uploads,
         runner,
         sender,
         [this] { statusCache.recountStore(); },
         [this](const QString& challenge) { return proofOfToken(directories.firstToken(), challenge, address.url); }}};
};

Gateway::Gateway(Settings settings, const QProcessEnvironment& environment)
    : m_stages(std::make_unique<Stages>(std::move(settings), environment))
{
    m_stages->server.start(m_stages->api);
    m_stages->directories.announce(m_stages->address);
    log::info("gateway_started", {{"url", m_stages->address.url},
                                  {"version", FOREBAY_VERSION},
                                  {"broker", m_stages->settings.usesKafka() ? "kafka" : "embedded"},
                                  {"backlog", backlogOf(m_stages->spool.lanes(), {LaneKind::Main}).records}});
}

Gateway::~Gateway()
{
    m_stages->lifecycle.stopping = true;
    m_stages->server.stop();
    m_stages.reset();
    log::info("gateway_stopped");
}

GatewayAddress Gateway::address() const
{
    return m_stages->address;
}

QString Gateway::firstToken() const
{
    return m_stages->directories.firstToken();
}

bool Gateway::isFirstStart() const
{
    return m_stages->directories.isFirstStart();
}

struct CallbackWorker::Stages
{
    Stages(Settings given, const QProcessEnvironment& environment)
        : settings(std::move(given)), tracer(environment, namedInLogs(settings, settings.gatewayId))
    {
        watcher.every(1s, [this] { store.check(); });
    }

    const Settings settings;
    const Sealer sealer{MasterKey::load(settings.keyFile)};
    Counters counters{1};
    Tracer tracer;
    DamageLog damageLog; // a callback worker has no data directory
    StartedStore store{settings, sealer, damageLog, {}};
    callbacks::Sender sender{settings, store, counters, tracer};
    Worker watcher{"store-watch"};
};

CallbackWorker::CallbackWorker(Settings settings, const QProcessEnvironment& environment)
{
    if (!settings.usesPostgres())
        throw Failure::cannotStart("A separate callback worker needs PostgreSQL: set database_url. On SQLite, the "
                                   "gateway sends its callbacks itself.");
    m_stages = std::make_unique<Stages>(std::move(settings), environment);
}

CallbackWorker::~CallbackWorker() = default;

} // namespace forebay
