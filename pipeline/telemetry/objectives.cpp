#include "telemetry/objectives.h"

#include "base/bytes.h"
#include "base/format.h"

namespace forebay {
namespace {

using protocol::Action;
using Result = std::optional<Finding>;

// A scrape's worth: what Prometheus sees as "now".
constexpr auto moment = 15s;
// The range of the rates in the rules.
constexpr auto lately = 2min;
// With fewer records than this, chance alone makes a skew.
constexpr qint64 recordsForSkew = 100;

// What holds up delivery, as far as the stages can tell.
Finding withDeliveryCause(const ObjectiveInputs& now, const QString& summary)
{
    for (const auto* problems : {&now.snapshot.broker.problems, &now.snapshot.problems}) {
        if (const auto blocking = std::ranges::find_if(*problems, &Problem::blocking); blocking != problems->end())
            return {summary, blocking->what, blocking->remedy, blocking->action};
    }
    if (now.snapshot.breaker != BreakerState::Closed)
        return {summary,
                "Kafka answers again, and has to stay healthy for " +
                    formatDuration(toSeconds(now.settings.breakerHealthy)) + " first.",
                "Nothing: delivery resumes by itself."};
    if (const auto away = std::ranges::find(now.snapshot.problems, FailureCode::StoreUnavailable, &Problem::code);
        away != now.snapshot.problems.end() && now.snapshot.spoolOldestAgeSeconds < stallSeconds)
        return {summary, away->what, away->remedy};
    return {summary, "The broker takes records more slowly than they arrive, or has too few replicas in sync.",
            "Check the broker's load and replicas, and the network to it."};
}

QString latestRejection(const ObjectiveInputs& now)
{
    return now.snapshot.lastRejection.isEmpty() ? "Agents send envelopes that the gate refuses."
                                                : "The latest was " + now.snapshot.lastRejection + ".";
}

constexpr const char* groupDeadLetters =
    "Group the dead letters by cause, fix the agent or the schema, and replay them.";

Result queueSaturation(const ObjectiveInputs& now, double threshold)
{
    const double share = double(now.history.deepestQueue(moment)) / double(now.settings.queueCapacity);
    if (share <= threshold && now.history.increase(&Sample::pushedBack, moment) == 0)
        return std::nullopt;
    return Finding{"The intake queue is saturated, and senders are told to retry.",
                   "Records arrive faster than the disk syncs them.",
                   "Check the latency of the data directory's disk. Spread agents over more gateways, or raise "
                   "queue_capacity if these are bursts."};
}

Result validationFailureRate(const ObjectiveInputs& now, double threshold)
{
    const auto rejected = double(now.history.increase(&Sample::rejected, lately));
    const double share = rejected / std::max(1.0, rejected + double(now.history.increase(&Sample::accepted, lately)));
    if (share <= threshold)
        return std::nullopt;
    return Finding{formatPercent(share) + " of records are being rejected.", latestRejection(now), groupDeadLetters,
                   Action::ReviewDeadLetters};
}

Result flushLatency(const ObjectiveInputs& now, double threshold)
{
    const qint64 slow = now.history.increase(&Sample::slowFlushes, lately);
    if (slow * 100 <= now.history.increase(&Sample::flushes, lately))
        return std::nullopt;
    return withDeliveryCause(now, "Over 1% of batches take the broker longer than " + formatDuration(threshold) +
                                      " to acknowledge.");
}

Result storeNearlyFull(const ObjectiveInputs& now, double threshold)
{
    const auto fullest = std::ranges::max_element(now.snapshot.stores, {}, &StoreUse::share);
    if (fullest == now.snapshot.stores.end() || fullest->share() <= threshold)
        return std::nullopt;
    const QString summary = QString("The store \"%1\" is %2 full: %3 of %4.")
                                .arg(nameOf(fullest->name), formatPercent(fullest->share()),
                                     formatBytes(fullest->bytes), formatBytes(fullest->maxBytes));
    if (fullest->name == protocol::CappedStore::Spool)
        return withDeliveryCause(now, summary);
    return Finding{summary, "Once it is full, senders are told to retry.", fullest->remedy, fullest->action};
}

Result breakerOpen(const ObjectiveInputs& now, double /*threshold*/)
{
    if (now.snapshot.breaker != BreakerState::Open)
        return std::nullopt;
    return withDeliveryCause(now, "The breaker is open: nothing goes to Kafka, and " +
                                      formatCount(now.snapshot.spoolRecords, "record") + " are safe in the spool.");
}

Result oldBacklog(const ObjectiveInputs& now, double threshold)
{
    if (now.snapshot.spoolOldestAgeSeconds <= threshold)
        return std::nullopt;
    return withDeliveryCause(now, "A record has been in the spool for " +
                                      formatDuration(now.snapshot.spoolOldestAgeSeconds) + ".");
}

Result eviction(const ObjectiveInputs& now, double threshold)
{
    const qint64 evicted = now.history.increase(&Sample::evicted, 15min);
    if (double(evicted) <= threshold)
        return std::nullopt;
    return withDeliveryCause(now, formatCount(evicted, "accepted record") +
                                      " were dropped from the full spool in the last 15 minutes.");
}

Result damageAmong(const ObjectiveInputs& now, double threshold, std::initializer_list<StoreName> stores)
{
    Result finding;
    for (const StoreName store : stores) {
        const DamageLog::Summary& damage = now.snapshot.damage.at(size_t(store));
        if (double(damage.openReports) <= threshold)
            continue;
        finding = Finding{(finding ? finding->summary + ' ' : QString()) + damage.what(), damage.cause(),
                          DamageLog::Summary::remedy(), Action::AcknowledgeDamage};
    }
    return finding;
}

Result spoolDamage(const ObjectiveInputs& now, double threshold)
{
    return damageAmong(now, threshold, {StoreName::Spool});
}

Result storeDamage(const ObjectiveInputs& now, double threshold)
{
    return damageAmong(now, threshold, {StoreName::Uploads, StoreName::Topics, StoreName::Store});
}

Result stall(const ObjectiveInputs& now, double threshold)
{
    if (now.snapshot.stalledSeconds <= threshold)
        return std::nullopt;
    return withDeliveryCause(now, "Work is waiting, and has not moved for " +
                                      formatDuration(now.snapshot.stalledSeconds) + ".");
}

Result deadLettersGrowing(const ObjectiveInputs& now, double threshold)
{
    const qint64 added = now.history.increase(&Sample::deadLetters, 5min);
    if (double(added) <= threshold)
        return std::nullopt;
    return Finding{formatCount(added, "new dead letter") + " in the last 5 minutes.", latestRejection(now),
                   groupDeadLetters, Action::ReviewDeadLetters};
}

Result partitionSkew(const ObjectiveInputs& now, double threshold)
{
    const double skew = skewOf(now.traffic);
    const auto busiest = std::ranges::max_element(now.traffic, {}, &Traffic::Partition::records);
    if (skew <= threshold || double(busiest->records) * double(now.traffic.size()) / skew < recordsForSkew ||
        busiest->hottest.empty())
        return std::nullopt;
    const HotFingerprints::Entry& hottest = busiest->hottest.front();
    return Finding{
        QString("Partition %1 gets %2 times the mean.").arg(busiest - now.traffic.begin()).arg(skew, 0, 'f', 1),
        QString("The fingerprint %1 is %2 of it.")
            .arg(textOf(hottest.queryHash.text()), formatPercent(double(hottest.records) / double(busiest->records))),
        "Sample that statement at its agents. More partitions do not help: one fingerprint always stays on one.",
        Action::ReviewPartitions};
}

Result lagGrowing(const ObjectiveInputs& now, double threshold)
{
    const std::optional<qint64> lag = now.history.latest().consumerLag;
    const std::optional<qint64> before = now.history.before(5min).consumerLag;
    if (!lag || double(*lag - before.value_or(*lag)) <= threshold)
        return std::nullopt;
    return Finding{"The group " + now.settings.consumerGroup + " is " + formatCount(*lag, "record") +
                       " behind, and falling further.",
                   "Its consumers are slow, stuck or gone.",
                   "See whether one partition lags or all do; restart or add consumers. Intake is not affected.",
                   Action::ReviewPartitions};
}

Result deadCallback(const ObjectiveInputs& now, double threshold)
{
    const qint64 dead = now.snapshot.callbacks.dead;
    if (double(dead) <= threshold)
        return std::nullopt;
    return Finding{formatCount(dead, "callback") + " failed every attempt.", "A receiver is down, or refuses them.",
                   "See why, fix the receiver, and redeliver.", Action::ReviewCallbacks};
}

} // namespace

const std::vector<Objective>& objectives()
{
    using Name = protocol::ObjectiveName;
    using protocol::Severity;
    static const std::vector<Objective> all = {
        {Name::SpoolDamaged, Severity::Page, 0, 0s, spoolDamage},
        {Name::StoreDamaged, Severity::Page, 0, 0s, storeDamage},
        {Name::SpoolEvicting, Severity::Page, 0, 0s, eviction},
        {Name::BreakerOpen, Severity::Page, 2, 0s, breakerOpen},
        {Name::StoreNearlyFull, Severity::Page, 0.8, 0s, storeNearlyFull},
        {Name::SpoolBacklogOld, Severity::Page, 300, 0s, oldBacklog},
        {Name::PipelineStalled, Severity::Page, 30, 0s, stall},
        {Name::IngestionQueueSaturation, Severity::Page, 0.85, 60s, queueSaturation},
        {Name::IngestionValidationFailureRate, Severity::Page, 0.05, 5min, validationFailureRate},
        {Name::IngestionFlushLatencyP99, Severity::Warn, flushObjectiveSeconds, 5min, flushLatency},
        {Name::DeadLettersGrowing, Severity::Warn, 0, 10min, deadLettersGrowing},
        {Name::PartitionSkew, Severity::Warn, 3, 0s, partitionSkew},
        {Name::ConsumerLagGrowing, Severity::Warn, 0, 10min, lagGrowing},
        {Name::CallbackDead, Severity::Warn, 0, 0s, deadCallback},
    };
    return all;
}

double skewOf(const std::vector<Traffic::Partition>& traffic)
{
    std::vector<qint64> volumes;
    std::ranges::transform(traffic, std::back_inserter(volumes), &Traffic::Partition::records);
    return skewOf(volumes);
}

void ObjectiveWatch::update(const ObjectiveInputs& inputs)
{
    for (const Objective& objective : objectives()) {
        const Result finding = objective.check(inputs, objective.threshold);
        if (!finding) {
            m_misses.erase(&objective);
            continue;
        }
        OpenBreach& miss = m_misses.try_emplace(&objective, OpenBreach{.since = inputs.snapshot.time}).first->second;
        miss.finding = *finding;
        if (inputs.snapshot.time - miss.since >= objective.patience && !std::exchange(miss.breached, true))
            log::warning("objective_breached",
                         {{"objective", nameOf(objective.name)}, {"severity", nameOf(objective.severity)}});
    }
}

std::vector<protocol::Objective> ObjectiveWatch::all() const
{
    using State = protocol::ObjectiveState;
    std::vector<protocol::Objective> states;
    for (const Objective& objective : objectives()) {
        states.push_back(
            {objective.name, objective.severity, objective.threshold, objective.patience.count(), State::Ok});
        const auto found = m_misses.find(&objective);
        if (found == m_misses.end())
            continue;
        const OpenBreach& miss = found->second;
        protocol::Objective& state = states.back();
        state.state = miss.breached ? State::Breached : State::Pending;
        state.since = miss.since;
        state.summary = miss.finding.summary;
        state.cause = miss.finding.cause;
        state.nextStep = miss.finding.nextStep;
        state.action = miss.finding.action;
    }
    return states;
}

} // namespace forebay
