#include "gateway/status_cache.h"

#include "base/files.h"
#include "base/format.h"
#include "deadletters/dead_letter_table.h"

namespace forebay {
namespace {

void fillTally(Tally& tally, Database& database, const QString& select)
{
    for (auto& [name, count] : tally)
        count = 0;
    for (Rows rows = database.query(select); rows.next();)
        tally[rows.text(0)] = rows.integer(1);
}

double ageOf(std::optional<Timestamp> time, Timestamp now)
{
    return std::max(0.0, toSeconds(now - time.value_or(now)));
}

} // namespace

StatusCache::StatusCache(Sources sources) : m_sources(std::move(sources))
{
    // Once before the first request, so that tokens and the cap on dead letters are right from the start.
    m_storeWorker.call([this] {
        try {
            m_sources.sharedConfig.refresh();
        } catch (const Failure& failure) { // the copy serves until the store does
            log::warning("shared_config_stale", {{"error", failure.message()}});
        }
    });
    recountStore();
    m_storeWorker.post([this] { watchStore(); });
    m_storeWorker.every(1s, [this] { watchStore(); });
    m_brokerWorker.every(2s, [this] { watchLag(); });
    m_fileWorker.every(1s, [this] { m_sources.registry.reload(); });
}

void StatusCache::watchStore()
{
    Store& store = m_sources.store;
    const bool isBack = store.check();
    if (store.outage())
        return;
    if (isBack)
        m_sources.onStoreBack();
    const qint64 writes = store.writesSoFar();
    if (!store.isShared() && writes == m_writesCounted)
        return;
    m_sources.sharedConfig.refresh();
    recountStore();
    if (Steady::now() >= m_nextOutboxCount) {
        countOutbox();
        m_writesCounted = writes;
    }
}

// This one grows with the table, so it is done less often as it takes longer.
void StatusCache::countOutbox()
{
    const auto started = Steady::now();
    Tally tally = m_storeCounts.get().callbacks;
    m_sources.store.read([&](Database& database) {
        fillTally(tally, database, "SELECT status, count(*) FROM flyquery_callback_outbox GROUP BY status");
    });
    m_storeCounts.change([&](StoreCounts& counts) { counts.callbacks = tally; });
    m_nextOutboxCount = Steady::now() + 50 * (Steady::now() - started);
}

void StatusCache::recountStore()
{
    try {
        m_sources.store.read([&](Database& database) {
            const auto totals = deadletters::Totals::read(database);
            Tally jobs = m_storeCounts.get().jobs;
            fillTally(jobs, database,
                      "SELECT status, count(*) FROM jobs WHERE status IN ('PENDING', 'RUNNING') GROUP BY status");
            const qint64 uploadBytes = m_sources.uploads.pinnedBytes(database);
            m_storeCounts.change([&](StoreCounts& counts) {
                counts = {{{"open", totals.open}, {"replayed", totals.replayed}, {"discarded", totals.discarded}},
                          counts.callbacks,
                          jobs,
                          totals.openBytes,
                          uploadBytes};
            });
        });
        m_sources.archiver.measure();
    } catch (const Failure&) { // NOLINT(bugprone-empty-catch): the last figures stand, and status says that the store
                               // is away
    }
}

void StatusCache::watchLag()
{
    try {
        m_lag.set(consumerLag(m_sources.broker, m_sources.settings.topic, m_sources.settings.consumerGroup));
    } catch (const Failure&) {
        m_lag.set({});
    }
}

std::vector<StoreUse> StatusCache::storeUses(const std::vector<Lane>& lanes, const StoreCounts& counts,
                                             const BrokerHealth& broker) const
{
    const Settings& settings = m_sources.settings;
    std::vector<StoreUse> uses = {
        {"spool",
         std::max(backlogOf(lanes, {LaneKind::Main}).bytes, mirrorOnlyBytesIn(lanes)),
         settings.spoolMaxBytes,
         {}},
        {"dead_letters", counts.openDeadLetterBytes + backlogOf(lanes, {LaneKind::Store}).bytes, settings.dlqMaxBytes,
         "Replay or discard dead letters (`forebay dlq`), or raise dlq_max_bytes."},
        {"uploads", counts.uploadBytes, settings.uploadsMaxBytes,
         "Send or delete the files that were not ingested to their end, or raise uploads_max_bytes."},
    };
    if (!settings.usesKafka())
        uses.push_back({"embedded_broker", broker.unreadBytes, settings.embeddedMaxBytes,
                        "Read the records with `forebay consume --group NAME`, forget a group that is gone, or raise "
                        "embedded_max_bytes."});
    // What the stores hold and the reserve, out of that and the free space.
    qint64 held = 0;
    for (const StoreUse& use : uses)
        held += use.bytes;
    uses.push_back({"disk", held + settings.diskReserveBytes,
                    std::max<qint64>(1, held + freeDiskBytes(settings.dataDir)),
                    "Free space on the data directory's disk."});
    return uses;
}

std::vector<Problem> StatusCache::problems() const
{
    std::vector<Problem> found;
    for (const auto& [topic, error] : m_sources.dispatcher.errors())
        found.push_back({"delivery_failing", true,
                         "The broker does not take records for " +
                             (topic == TopicRole::Main ? m_sources.settings.topic : m_sources.settings.dlqTopic) +
                             ": " + error,
                         "Mend that; records wait in the spool meanwhile."});
    if (const std::optional<Failure> obstacle = m_sources.spool.obstacle())
        found.push_back({nameOf(obstacle->code()), true, "Senders are being told to retry.", obstacle->message()});
    if (const std::optional<Failure> outage = m_sources.store.outage())
        found.push_back(
            {nameOf(outage->code()), false, outage->message(),
             "Intake goes on, and dead letters wait in the spool. Jobs and callbacks resume when the store is back."});
    for (const std::optional<Failure>& failure : {m_sources.spool.repairFailure(), m_sources.store.repairFailure()})
        std::ranges::move(problemsOfRepair(failure), std::back_inserter(found));
    const SchemaSetPtr schemas = m_sources.registry.current();
    for (const auto& [name, version] : *schemas) {
        if (!version.error.isEmpty())
            found.push_back({"schema_broken", false, "The schema " + version.name + " does not load. " + version.error,
                             version.schema ? "Mend it; the last good one stays in force."
                                            : "Mend it; until then, records of that version are rejected."});
    }
    return found;
}

// A stall is a problem of its own only where no other explains it.
void StatusCache::addStalls(StatusSnapshot& now, const std::vector<Lane>& lanes) const
{
    const auto add = [&](double seconds, bool isExplained, const QString& what,
                         const std::optional<PersistentFailure>& error) {
        now.stalledSeconds = std::max(now.stalledSeconds, seconds);
        if (!isExplained)
            now.problems.push_back(
                {"stalled", true, what + (error ? " The last error: " + error->message : " No error was reported."),
                 "Mend what the error or the log names, or else restart the gateway. What waits is kept."});
    };
    const bool brokerExplains = now.breaker != BreakerState::Closed || !m_sources.dispatcher.errors().empty() ||
                                std::ranges::any_of(now.broker.problems, &Problem::blocking);
    const StallWatch::Stalls stalls = m_stalls.look(lanes, Steady::now());
    for (const LaneKind kind : {LaneKind::Main, LaneKind::Mirror, LaneKind::Store}) {
        const auto [time, records] = stalls.at(size_t(kind));
        const bool toStore = kind == LaneKind::Store;
        const Settings& settings = m_sources.settings;
        if (toSeconds(time) > stallSeconds)
            add(toSeconds(time), toStore ? !now.storeAvailable : brokerExplains,
                "Records for " +
                    (toStore                  ? "the table of dead letters"
                     : kind == LaneKind::Main ? settings.topic
                                              : settings.dlqTopic) +
                    " are not moving: " + formatCount(records) + " wait in the spool.",
                toStore ? m_sources.archiver.persistentFailure() : m_sources.dispatcher.persistentFailure());
    }
    for (const auto& [what, failure] :
         {std::pair{"Jobs are not moving.", m_sources.runner.persistentFailure()},
          std::pair{"Callbacks are not being sent.", m_sources.sender.persistentFailure()}}) {
        if (failure && now.storeAvailable)
            add(toSeconds(failure->duration), false, what, failure);
    }
}

StatusSnapshot StatusCache::snapshot() const
{
    const std::vector<Lane> lanes = m_sources.spool.lanes();
    const Backlog backlog = backlogOf(lanes, {LaneKind::Main});
    const StoreCounts counts = m_storeCounts.get();
    const Offsets lag = m_lag.get();
    const Lifecycle& lifecycle = m_sources.lifecycle;

    StatusSnapshot now{.time = wallClock(),
                       .state = lifecycle.stopping       ? "stopping"
                                : lifecycle.isDraining() ? "draining"
                                                         : "running",
                       .problems = problems()};
    now.ready = now.state == "running" && !m_sources.spool.obstacle();
    now.queueDepth = m_sources.spool.queue().depth();
    now.spoolRecords = backlog.records;
    now.spoolBytes = backlog.bytes;
    now.spoolOldestAgeSeconds = ageOf(backlog.oldest, now.time);
    now.breaker = m_sources.dispatcher.breakerState();
    now.broker = m_sources.broker.health();
    for (const Lane& lane : lanes) {
        if (lane.kind == LaneKind::Main && !lane.retired)
            now.partitions.push_back(
                {lane.records(), ageOf(lane.oldest, now.time),
                 lag.contains(lane.partition) ? std::optional(lag.at(lane.partition)) : std::nullopt});
    }
    now.stores = storeUses(lanes, counts, now.broker);
    now.storeAvailable = !m_sources.store.outage();
    now.deadLettersToStore = backlogOf(lanes, {LaneKind::Store}).records;
    now.deadLettersToMirror = backlogOf(lanes, {LaneKind::Mirror}).records;
    now.deadLetters = counts.deadLetters;
    now.callbacks = counts.callbacks;
    now.jobs = counts.jobs;
    now.lastRejection = m_sources.archiver.lastRejection();
    now.damage = m_sources.store.damageLog().summaries();
    addStalls(now, lanes);
    return now;
}

} // namespace forebay
