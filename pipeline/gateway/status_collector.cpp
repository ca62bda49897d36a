#include "gateway/status_collector.h"

#include "base/files.h"
#include "base/format.h"

namespace forebay {
namespace {

using protocol::Action;
using protocol::CappedStore;

double ageOf(std::optional<Timestamp> time, Timestamp now)
{
    return std::max(0.0, toSeconds(now - time.value_or(now)));
}

QString majorHolderOf(const Shares& shares, qint64 total)
{
    const Shares::Holder heaviest = shares.heaviest();
    return heaviest.amount > total / 2 ? QString::fromUtf8(heaviest.source) : QString();
}

} // namespace

protocol::GatewayState StatusCollector::state() const
{
    using protocol::GatewayState;
    if (m_stages.lifecycle.stopping)
        return GatewayState::Stopping;
    return m_stages.lifecycle.isDraining() ? GatewayState::Draining : GatewayState::Running;
}

std::vector<StoreUsageWithAdvice> StatusCollector::storeUses(const std::vector<Lane>& lanes,
                                                             const StoreCounter::Counts& counts,
                                                             const BrokerHealth& broker) const
{
    const Settings& settings = m_stages.settings;
    const qint64 spoolBytes = std::max(backlogOf(lanes, {LaneKind::Main}).bytes, mirrorOnlyBytesIn(lanes));
    const qint64 deadLetterBytes = counts.openDeadLetterBytes + pendingDeadLetterBytes(lanes);
    std::vector<StoreUsageWithAdvice> uses = {
        {{CappedStore::Spool, spoolBytes, settings.spoolMaxBytes},
         {},
         {},
         majorHolderOf(m_stages.spool.shares().accepted, spoolBytes)},
        {{CappedStore::DeadLetters, deadLetterBytes, settings.dlqMaxBytes},
         "Replay or discard dead letters, or raise dlq_max_bytes.",
         Action::ReviewDeadLetters,
         majorHolderOf(m_stages.spool.downstream().deadLetterShares, deadLetterBytes)},
        {{CappedStore::Uploads, counts.uploadBytes, settings.uploadsMaxBytes},
         "Send or delete the files that were not ingested to their end, or raise uploads_max_bytes."},
    };
    if (!settings.usesKafka())
        uses.push_back({{CappedStore::EmbeddedBroker, broker.unreadBytes, settings.embeddedMaxBytes},
                        "Read the records with `forebay consume --group NAME`, forget a group that is gone, or raise "
                        "embedded_max_bytes."});
    // What the stores hold and the reserve, out of that and the free space.
    qint64 held = 0;
    for (const StoreUsageWithAdvice& use : uses)
        held += use.bytes;
    const qint64 diskBytes = std::max<qint64>(1, held + freeDiskBytes(settings.dataDir));
    uses.push_back(
        {{CappedStore::Disk, held + settings.diskReserveBytes, diskBytes}, "Free space on the data directory's disk."});
    return uses;
}

std::vector<Problem> StatusCollector::problems() const
{
    std::vector<Problem> found;
    for (const auto& [topic, error] : m_stages.dispatcher.errors())
        found.push_back({FailureCode::DeliveryFailing, true,
                         "The broker does not take records for " + topicName(m_stages.settings, topic) + ": " + error,
                         "Fix that; records wait in the spool meanwhile."});
    if (const std::optional<Failure> refusalReason = m_stages.spool.refusalReason()) {
        found.push_back({refusalReason->code(), true, "Senders are being told to retry.", refusalReason->message()});
        if (refusalReason->code() == FailureCode::DeadLettersFull)
            found.back().action = Action::ReviewDeadLetters;
    }
    if (const qint64 count = m_stages.stranded.count(); count > 0)
        found.push_back(
            {FailureCode::StrandedRecords, false,
             "The embedded broker holds " + formatCount(count, "unread record") + " that Kafka does not have.",
             "Send them on with `forebay embedded forward`, or drop them with `forebay embedded discard`."});
    if (const std::optional<Failure> outage = m_stages.store.outage())
        found.push_back(
            {outage->code(), false, outage->message(),
             "Intake goes on, and dead letters wait in the spool. Jobs and callbacks resume when the store is back."});
    for (const std::optional<Failure>& failure : {m_stages.spool.repairFailure(), m_stages.store.repairFailure()})
        std::ranges::move(problemsOfRepair(failure), std::back_inserter(found));
    const SchemaSetPtr schemas = m_stages.registry.current();
    for (const auto& [name, version] : *schemas) {
        if (!version.error.isEmpty())
            found.push_back({FailureCode::SchemaBroken, false,
                             "The schema " + version.name + " does not load. " + version.error,
                             version.schema ? "Fix it; the last good one stays in force."
                                            : "Fix it; until then, records of that version are rejected.",
                             Action::ReviewSchemas});
    }
    return found;
}

QString StatusCollector::destinationOf(LaneKind kind) const
{
    if (kind == LaneKind::DlqTable)
        return "the table of dead letters";
    return kind == LaneKind::Main ? m_stages.settings.topic : m_stages.settings.dlqTopic;
}

// A stall is a problem of its own only where no other explains it.
void StatusCollector::addStalls(StatusSnapshot& now, const std::vector<Lane>& lanes) const
{
    const auto add = [&](double seconds, bool isExplained, const QString& what,
                         const std::optional<PersistentFailure>& error) {
        now.stalledSeconds = std::max(now.stalledSeconds, seconds);
        if (!isExplained)
            now.problems.push_back(
                {FailureCode::Stalled, true,
                 what + (error ? " The last error: " + error->message : " No error was reported."),
                 "Fix what the error or the log names, or else restart the gateway. What waits is kept."});
    };
    const bool brokerExplains = now.breaker != BreakerState::Closed || !m_stages.dispatcher.errors().empty() ||
                                std::ranges::any_of(now.broker.problems, &Problem::blocking);
    const StallWatch::Stalls stalls = m_stalls.look(lanes, Steady::now());
    for (const LaneKind kind : {LaneKind::Main, LaneKind::DlqTopic, LaneKind::DlqTable}) {
        const auto [time, records] = stalls.at(size_t(kind));
        const bool toStore = kind == LaneKind::DlqTable;
        if (toSeconds(time) > stallSeconds)
            add(toSeconds(time), toStore ? !now.storeAvailable : brokerExplains,
                "Records for " + destinationOf(kind) + " are not moving: " + formatCount(records) +
                    " wait in the spool.",
                toStore ? m_stages.archiver.persistentFailure() : m_stages.dispatcher.persistentFailure());
    }
    for (const auto& [what, failure] :
         {std::pair{"Jobs are not moving.", m_stages.runner.persistentFailure()},
          std::pair{"Callbacks are not being sent.", m_stages.sender.persistentFailure()}}) {
        if (failure && now.storeAvailable)
            add(toSeconds(failure->duration), false, what, failure);
    }
}

StatusSnapshot StatusCollector::snapshot() const
{
    const std::vector<Lane> lanes = m_stages.spool.lanes();
    const Backlog backlog = backlogOf(lanes, {LaneKind::Main});
    const StoreCounter::Counts counts = m_stages.storeCounter.counts();
    const Offsets lag = m_stages.lagWatcher.lag();

    StatusSnapshot now{.time = wallClock(), .state = state(), .problems = problems()};
    now.ready = now.state == protocol::GatewayState::Running && !m_stages.spool.refusalReason();
    now.queueDepth = m_stages.spool.queueDepth();
    now.spoolRecords = backlog.records;
    now.spoolBytes = backlog.bytes;
    now.spoolOldestAgeSeconds = ageOf(backlog.oldest, now.time);
    now.spoolRoomBytes = std::max<qint64>(
        0, std::min(spoolBound(m_stages.settings, m_stages.spool.shares().accepted).common - backlog.bytes,
                    freeDiskBytes(m_stages.settings.dataDir) - m_stages.settings.diskReserveBytes));
    now.breaker = m_stages.dispatcher.breakerState();
    now.broker = m_stages.broker.health();
    for (const Lane& lane : lanes) {
        if (lane.kind == LaneKind::Main && !lane.retired)
            now.partitions.push_back(
                {lane.records(), ageOf(lane.oldest, now.time),
                 lag.contains(lane.partition) ? std::optional(lag.at(lane.partition)) : std::nullopt});
    }
    now.stores = storeUses(lanes, counts, now.broker);
    now.storeAvailable = !m_stages.store.outage();
    now.deadLetters = counts.deadLetters;
    now.deadLetters.toStore = backlogOf(lanes, {LaneKind::DlqTable}).records;
    now.deadLetters.toMirror = backlogOf(lanes, {LaneKind::DlqTopic}).records;

    now.callbacks = counts.callbacks;
    now.jobs = counts.jobs;
    now.lastRejection = m_stages.archiver.lastRejection();
    now.damage = m_stages.store.damageLog().summaries();
    now.silentSources = m_stages.roster.silent();
    now.culprits = m_stages.sourceStats.culprits();
    now.limitedSources = m_stages.containment.limitedSources();
    now.sampledFingerprints = std::ssize(m_stages.containment.sampling());
    addStalls(now, lanes);
    return now;
}

} // namespace forebay
