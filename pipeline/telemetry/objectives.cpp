#include "telemetry/objectives.h"

#include "base/bytes.h"
#include "base/format.h"

namespace forebay {
namespace {

using protocol::Action;
using Result = std::optional<Finding>;

// A scrape's worth: what Prometheus sees as "now".
constexpr auto scrapeInterval = 15s;
// The range of the rates in the rules.
constexpr auto rateWindow = 2min;
// With fewer records than this, chance alone makes a skew.
constexpr qint64 recordsForSkew = 100;

// What holds up delivery, as far as the stages can tell.
Finding withDeliveryCause(const ObjectiveInputs& inputs, const QString& summary)
{
    for (const auto* problems : {&inputs.snapshot.broker.problems, &inputs.snapshot.problems}) {
        if (const auto blocking = std::ranges::find_if(*problems, &Problem::blocking); blocking != problems->end())
            return {summary, blocking->what, blocking->remedy, blocking->action};
    }
    if (inputs.snapshot.breaker != BreakerState::Closed)
        return {summary,
                "Kafka answers again, and has to stay healthy for " +
                    formatDuration(toSeconds(inputs.settings.breakerHealthy)) + " first.",
                "Nothing: delivery resumes by itself."};
    if (const auto away = std::ranges::find(inputs.snapshot.problems, FailureCode::StoreUnavailable, &Problem::code);
        away != inputs.snapshot.problems.end() && inputs.snapshot.spoolOldestAgeSeconds < stallSeconds)
        return {summary, away->what, away->remedy};
    return {summary, "The broker takes records more slowly than they arrive, or has too few replicas in sync.",
            "Check the broker's load and replicas, and the network to it."};
}

QString latestRejection(const ObjectiveInputs& inputs)
{
    return inputs.snapshot.lastRejection.isEmpty() ? "Agents send envelopes that the gate refuses."
                                                   : "The latest was " + inputs.snapshot.lastRejection + ".";
}

constexpr const char* groupDeadLetters =
    "Group the dead letters by cause, fix the agent or the schema, and replay them.";

Result queueSaturation(const ObjectiveInputs& inputs, double threshold)
{
    const double share = double(inputs.history.deepestQueue(scrapeInterval)) / double(inputs.settings.queueCapacity);
    if (share <= threshold && inputs.history.increase(&Sample::throttledRequests, scrapeInterval) == 0)
        return std::nullopt;
    return Finding{"The intake queue is saturated, and senders are told to retry.",
                   "Records arrive faster than the disk syncs them.",
                   "Check the latency of the data directory's disk. Spread agents over more gateways, or raise "
                   "queue_capacity if these are bursts."};
}

Result validationFailureRate(const ObjectiveInputs& inputs, double threshold)
{
    const auto rejected = double(inputs.history.increase(&Sample::rejected, rateWindow));
    const double share =
        rejected / std::max(1.0, rejected + double(inputs.history.increase(&Sample::accepted, rateWindow)));
    if (share <= threshold)
        return std::nullopt;
    return Finding{formatPercent(share) + " of records are being rejected.", latestRejection(inputs), groupDeadLetters,
                   Action::ReviewDeadLetters};
}

Result flushLatency(const ObjectiveInputs& inputs, double threshold)
{
    const qint64 slow = inputs.history.increase(&Sample::slowFlushes, rateWindow);
    if (slow * 100 <= inputs.history.increase(&Sample::flushes, rateWindow))
        return std::nullopt;
    return withDeliveryCause(inputs, "Over 1% of batches take the broker longer than " + formatDuration(threshold) +
                                         " to acknowledge.");
}

Result storeNearlyFull(const ObjectiveInputs& inputs, double threshold)
{
    const auto fullest = std::ranges::max_element(inputs.snapshot.stores, {}, &StoreUsageWithAdvice::share);
    if (fullest == inputs.snapshot.stores.end() || fullest->share() <= threshold)
        return std::nullopt;
    const QString summary = QString("The store \"%1\" is %2 full: %3 of %4.")
                                .arg(nameOf(fullest->name), formatPercent(fullest->share()),
                                     formatBytes(fullest->bytes), formatBytes(fullest->maxBytes));
    if (fullest->name == protocol::CappedStore::Spool)
        return withDeliveryCause(inputs, summary);
    return Finding{summary, "Once it is full, senders are told to retry.", fullest->remedy, fullest->action};
}

Result breakerOpen(const ObjectiveInputs& inputs, double /*threshold*/)
{
    if (inputs.snapshot.breaker != BreakerState::Open)
        return std::nullopt;
    return withDeliveryCause(inputs, "The breaker is open: nothing goes to Kafka, and " +
                                         formatCount(inputs.snapshot.spoolRecords, "record") +
                                         " are safe in the spool.");
}

Result oldBacklog(const ObjectiveInputs& inputs, double threshold)
{
    if (inputs.snapshot.spoolOldestAgeSeconds <= threshold)
        return std::nullopt;
    return withDeliveryCause(inputs, "A record has been in the spool for " +
                                         formatDuration(inputs.snapshot.spoolOldestAgeSeconds) + ".");
}

Result eviction(const ObjectiveInputs& inputs, double threshold)
{
    const qint64 evicted = inputs.history.increase(&Sample::evicted, 15min);
    if (double(evicted) <= threshold)
        return std::nullopt;
    return withDeliveryCause(inputs, formatCount(evicted, "accepted record") +
                                         " were dropped from the full spool in the last 15 minutes.");
}

Result damageAmong(const ObjectiveInputs& inputs, double threshold, std::initializer_list<StoreName> stores)
{
    Result finding;
    for (const StoreName store : stores) {
        const DamageLog::Summary& damage = inputs.snapshot.damage.at(size_t(store));
        if (double(damage.openReports) <= threshold)
            continue;
        finding = Finding{(finding ? finding->summary + ' ' : QString()) + damage.what(), damage.cause(),
                          DamageLog::Summary::remedy(), Action::AcknowledgeDamage};
    }
    return finding;
}

Result spoolDamage(const ObjectiveInputs& inputs, double threshold)
{
    return damageAmong(inputs, threshold, {StoreName::Spool});
}

Result storeDamage(const ObjectiveInputs& inputs, double threshold)
{
    return damageAmong(inputs, threshold, {StoreName::Uploads, StoreName::Topics, StoreName::Store});
}

Result stall(const ObjectiveInputs& inputs, double threshold)
{
    if (inputs.snapshot.stalledSeconds <= threshold)
        return std::nullopt;
    return withDeliveryCause(inputs, "Work is waiting, and has not moved for " +
                                         formatDuration(inputs.snapshot.stalledSeconds) + ".");
}

Result deadLettersGrowing(const ObjectiveInputs& inputs, double threshold)
{
    const qint64 added = inputs.history.increase(&Sample::deadLetters, 5min);
    if (double(added) <= threshold)
        return std::nullopt;
    return Finding{formatCount(added, "new dead letter") + " in the last 5 minutes.", latestRejection(inputs),
                   groupDeadLetters, Action::ReviewDeadLetters};
}

Result partitionSkew(const ObjectiveInputs& inputs, double threshold)
{
    const double skew = skewOf(inputs.traffic);
    const auto busiest = std::ranges::max_element(inputs.traffic, {}, &Traffic::Partition::records);
    if (skew <= threshold || double(busiest->records) * double(inputs.traffic.size()) / skew < recordsForSkew ||
        busiest->hottest.empty())
        return std::nullopt;
    const HotFingerprints::Entry& hottest = busiest->hottest.front();
    return Finding{
        QString("Partition %1 gets %2 times the mean.").arg(busiest - inputs.traffic.begin()).arg(skew, 0, 'f', 1),
        QString("The fingerprint %1 is %2 of it.")
            .arg(textOf(hottest.queryHash.text()), formatPercent(double(hottest.records) / double(busiest->records))),
        "Sample that statement at its agents. More partitions do not help: one fingerprint always stays on one.",
        Action::ReviewPartitions};
}

Result lagGrowing(const ObjectiveInputs& inputs, double threshold)
{
    const std::optional<qint64> lag = inputs.history.latest().consumerLag;
    const std::optional<qint64> before = inputs.history.before(5min).consumerLag;
    if (!lag || double(*lag - before.value_or(*lag)) <= threshold)
        return std::nullopt;
    return Finding{"The group " + inputs.settings.consumerGroup + " is " + formatCount(*lag, "record") +
                       " behind, and falling further.",
                   "Its consumers are slow, stuck or gone.",
                   "See whether one partition lags or all do; restart or add consumers. Intake is not affected.",
                   Action::ReviewPartitions};
}

Result deadCallback(const ObjectiveInputs& inputs, double threshold)
{
    const qint64 dead = inputs.snapshot.callbacks.dead;
    if (double(dead) <= threshold)
        return std::nullopt;
    return Finding{formatCount(dead, "callback") + " failed every attempt.", "A receiver is down, or refuses them.",
                   "See why, fix the receiver, and redeliver.", Action::ReviewCallbacks};
}

} // namespace

const std::vector<ObjectiveRule>& objectiveRules()
{
    using Name = protocol::ObjectiveName;
    using protocol::Severity;
    static const std::vector<ObjectiveRule> all = {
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
    for (const ObjectiveRule& objective : objectiveRules()) {
        const Result finding = objective.check(inputs, objective.threshold);
        if (!finding) {
            m_misses.erase(&objective);
            continue;
        }
        OpenBreach& miss = m_misses.try_emplace(&objective, OpenBreach{.since = inputs.snapshot.time}).first->second;
        miss.finding = *finding;
        if (inputs.snapshot.time - miss.since >= objective.forDuration && !std::exchange(miss.breached, true))
            log::warning("objective_breached",
                         {{"objective", nameOf(objective.name)}, {"severity", nameOf(objective.severity)}});
    }
}

std::vector<protocol::Objective> ObjectiveWatch::all() const
{
    using State = protocol::ObjectiveState;
    std::vector<protocol::Objective> states;
    for (const ObjectiveRule& objective : objectiveRules()) {
        states.push_back(
            {objective.name, objective.severity, objective.threshold, objective.forDuration.count(), State::Ok});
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
