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
// With fewer than these, chance alone makes a skew, a rate or a trend.
constexpr qint64 recordsForSkew = 100;
constexpr qint64 leastRejections = 10;
constexpr qint64 leastSlowFlushes = 5;
constexpr qint64 leastLag = 100;
constexpr qsizetype namedSilentSources = 3;
// How long after its last event a rate's finding is still shown. A breach outlasts a sender that batches by the minute.
constexpr auto quietEndingPending = 10s;
constexpr auto quietEndingBreach = 70s;

QString quotedName(const QString& source)
{
    return '`' + source + '`';
}

// `sentence` has the source's name as %1.
Finding blaming(const QString& source, const QString& sentence, Finding finding)
{
    if (!source.isEmpty()) {
        finding.source = source;
        finding.cause += ' ' + sentence.arg(quotedName(source));
    }
    return finding;
}

// What holds up delivery, as far as the stages can tell.
Finding withDeliveryCause(const ObjectiveInputs& inputs, const QString& summary)
{
    const StatusSnapshot& now = inputs.snapshot;
    if (const Problem* blocking = now.blockingProblem())
        return {summary,
                blocking->what,
                blocking->remedy,
                blocking->action,
                blocking->source.value_or(""),
                causeKeyOf(*blocking)};
    const auto aftermath = [&](const QString& cause) {
        return Finding{summary, cause, "Wait: delivery resumes by itself.", {}, {}, deliveryCause, true};
    };
    if (now.breaker != BreakerState::Closed)
        return aftermath("Kafka answers again, and has to stay healthy for " +
                         formatDuration(toSeconds(inputs.settings.breakerHealthy)) + " first.");
    if (const auto seconds = Forecast::of(now, inputs.history, inputs.settings.flushInterval).drainedIn)
        return aftermath("The backlog is draining, and will be gone in about " + formatDuration(*seconds) + ".");
    if (const auto away = std::ranges::find(now.problems, FailureCode::StoreUnavailable, &Problem::code);
        away != now.problems.end() && now.spoolOldestAgeSeconds < stallSeconds)
        return {summary, away->what, away->remedy, {}, {}, causeKeyOf(*away)};
    if (!hasBacklog(now, inputs.settings.flushInterval))
        return {
            summary, "Delivery keeps up now.", "See `forebay incidents` for what held it up.", {}, {}, deliveryCause,
            true};
    return {summary,
            "The broker takes records more slowly than they arrive, or has too few replicas in sync.",
            "Check the broker's load and replicas, and the network to it.",
            {},
            {},
            deliveryCause};
}

Finding aboutRejections(const ObjectiveInputs& inputs, const QString& summary, qint64 Sample::* counted)
{
    const QString& latest = inputs.snapshot.lastRejection;
    return blaming(
        inputs.snapshot.culprits.mostRejected, "Most come from %1.",
        {.summary = summary,
         .cause = latest.isEmpty() ? "Agents send envelopes that the gate refuses." : "The latest was " + latest + ".",
         .nextStep = "Group the dead letters by cause, fix the agent or the schema, and replay them.",
         .action = Action::ReviewDeadLetters,
         .causeKey = "rejections",
         .quietFor = inputs.history.sinceLastIncrease(counted)});
}

Result queueSaturation(const ObjectiveInputs& inputs, double threshold)
{
    const double share = double(inputs.history.deepestQueue(scrapeInterval)) / double(inputs.settings.queueCapacity);
    if (share <= threshold && inputs.history.increase(&Sample::throttledRequests, scrapeInterval) <= 0)
        return std::nullopt;
    return blaming(inputs.snapshot.culprits.mostRefused, "%1 is refused most.",
                   {"The intake queue is saturated, and senders are told to retry.",
                    "Records arrive faster than the disk syncs them.",
                    "Limit a source that floods. Else check the latency of the data directory's disk, spread agents "
                    "over more gateways, or raise queue_capacity for bursts.",
                    Action::ReviewSources});
}

Result validationFailureRate(const ObjectiveInputs& inputs, double threshold)
{
    const qint64 rejected = inputs.history.increase(&Sample::rejected, rateWindow);
    const qint64 all = rejected + inputs.history.increase(&Sample::accepted, rateWindow);
    if (rejected < leastRejections || double(rejected) <= threshold * double(all))
        return std::nullopt;
    return aboutRejections(
        inputs, formatPercent(double(rejected) / double(all)) + " of the last 2 minutes' records were rejected.",
        &Sample::rejected);
}

Result flushLatency(const ObjectiveInputs& inputs, double threshold)
{
    // The batches that an outage caught are that outage's.
    const Millis window = std::min<Millis>(rateWindow, inputs.history.sinceLastIncrease(&Sample::heldUpSeconds) - 5s);
    const qint64 slow = window > 0s ? inputs.history.increase(&Sample::slowFlushes, window) : 0;
    if (slow < leastSlowFlushes || slow * 100 <= inputs.history.increase(&Sample::flushes, window))
        return std::nullopt;
    return Finding{.summary = "Over 1% of batches take the broker longer than " + formatDuration(threshold) +
                              " to acknowledge.",
                   .cause = "The broker is slow, or has too few replicas in sync.",
                   .nextStep = "Check the broker's load and replicas, and the network to it.",
                   .causeKey = deliveryCause,
                   .quietFor = inputs.history.sinceLastIncrease(&Sample::slowFlushes)};
}

Result storeNearlyFull(const ObjectiveInputs& inputs, double threshold)
{
    const auto fullest = std::ranges::max_element(inputs.snapshot.stores, {}, &StoreUsageWithAdvice::share);
    if (fullest == inputs.snapshot.stores.end() || fullest->share() <= threshold)
        return std::nullopt;
    const QString summary = QString("The store \"%1\" is %2 full: %3 of %4.")
                                .arg(nameOf(fullest->name), formatPercent(fullest->share()),
                                     formatBytes(fullest->bytes), formatBytes(fullest->maxBytes));
    if (fullest->name == protocol::CappedStore::Spool) {
        const Finding named = blaming(fullest->source, "%1 holds most of it.", {});
        Finding finding = withDeliveryCause(inputs, summary + named.cause);
        finding.source = named.source;
        return finding;
    }
    return blaming(fullest->source, "%1 holds most of it.",
                   {summary,
                    "Once it is full, senders are told to retry.",
                    fullest->remedy,
                    fullest->action,
                    {},
                    nameOf(fullest->name)});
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
    if (double(added) <= threshold || added < leastRejections)
        return std::nullopt;
    return aboutRejections(inputs, formatCount(added, "new dead letter") + " in the last 5 minutes.",
                           &Sample::deadLetters);
}

Result partitionSkew(const ObjectiveInputs& inputs, double threshold)
{
    const double skew = skewOf(inputs.traffic);
    const auto busiest = std::ranges::max_element(inputs.traffic, {}, &Traffic::Partition::records);
    if (skew <= threshold || double(busiest->records) * double(inputs.traffic.size()) / skew < recordsForSkew ||
        busiest->hottest.empty())
        return std::nullopt;
    // A flood that has stopped, or is being sampled, would otherwise count for five more minutes.
    double allPerSecond = 0;
    for (const Traffic::Partition& partition : inputs.traffic)
        allPerSecond += partition.recordsPerSecond;
    if (busiest->recordsPerSecond * double(inputs.traffic.size()) <= threshold * allPerSecond ||
        busiest->recordsPerSecond * toSeconds(Traffic::window) < double(busiest->records) / 4)
        return std::nullopt;
    const HotFingerprints::Entry& hottest = busiest->hottest.front();
    const QString hash = textOf(hottest.queryHash.text());
    return blaming(
        textOf(hottest.source), "Most of that comes from %1.",
        {QString("Partition %1 gets %2 times the mean.").arg(busiest - inputs.traffic.begin()).arg(skew, 0, 'f', 1),
         QString("The fingerprint %1 is %2 of it.")
             .arg(hash, formatPercent(double(hottest.records) / double(busiest->records))),
         "Sample that statement at its agents, or for now with `forebay sample set " + hash +
             " --keep 0.01`. More partitions do not help: one fingerprint always stays on one.",
         Action::ReviewPartitions});
}

Result lagGrowing(const ObjectiveInputs& inputs, double threshold)
{
    const std::optional<qint64> lag = inputs.history.latest().consumerLag;
    const std::optional<qint64> before = inputs.history.before(5min).consumerLag;
    if (!lag || *lag < leastLag || double(*lag - before.value_or(*lag)) <= threshold)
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

Result sourceSilent(const ObjectiveInputs& inputs, double threshold)
{
    std::vector<SilentSource> silent = inputs.snapshot.silentSources;
    std::erase_if(silent, std::not_fn(&SilentSource::isCertain));
    if (double(silent.size()) <= threshold)
        return std::nullopt;
    return Finding{describeSilence(silent, inputs.snapshot.time), "An agent is down, or cannot reach the gateway.",
                   "Check the agent, its token and its network. If it is gone for good, revoke its token.",
                   Action::ReviewSources, silent.front().name};
}

} // namespace

QString describeSilence(std::span<const SilentSource> sources, Timestamp now)
{
    if (sources.size() == 1)
        return QString("The source %1 has sent nothing for %2, and is expected every %3.")
            .arg(quotedName(sources[0].name), formatDuration(toSeconds(now - sources[0].since)),
                 formatDuration(toSeconds(sources[0].expected)));
    QStringList names;
    for (const SilentSource& source : sources.first(std::min(sources.size(), size_t(namedSilentSources))))
        names += quotedName(source.name);
    return formatCount(std::ssize(sources), "source") + " are silent for longer than expected: " + names.join(", ") +
           (std::ssize(sources) > names.size() ? ", and more." : ".");
}

QString causeKeyOf(const Problem& problem)
{
    switch (problem.code) {
    case FailureCode::BrokerUnreachable:
    case FailureCode::DeliveryFailing:
    case FailureCode::PartitionLeaderless:
    case FailureCode::SpoolFull:
    case FailureCode::Stalled:
    case FailureCode::TooFewPartitions:
    case FailureCode::TooFewReplicas:
    case FailureCode::TopicForbidden:
    case FailureCode::TopicMissing:
        return deliveryCause;
    case FailureCode::DiskFull:
        return nameOf(protocol::CappedStore::Disk);
    case FailureCode::EmbeddedBrokerFull:
        return nameOf(protocol::CappedStore::EmbeddedBroker);
    default:
        return nameOf(problem.code);
    }
}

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
        {Name::SourceSilent, Severity::Warn, 0, 0s, sourceSilent},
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
        Miss& miss = m_misses.try_emplace(&objective, Miss{.since = inputs.snapshot.time}).first->second;
        miss.finding = *finding;
        if (inputs.snapshot.time - miss.since >= objective.forDuration && finding->quietFor < quietEndingPending &&
            !std::exchange(miss.breached, true))
            log::warning("objective_breached",
                         {{"objective", nameOf(objective.name)}, {"severity", nameOf(objective.severity)}});
    }
}

protocol::ObjectiveState ObjectiveWatch::Miss::state() const
{
    using State = protocol::ObjectiveState;
    if (finding.quietFor >= (breached ? quietEndingBreach : quietEndingPending))
        return State::Ok;
    return breached ? State::Breached : State::Pending;
}

std::vector<protocol::Objective> ObjectiveWatch::all() const
{
    using State = protocol::ObjectiveState;
    std::vector<protocol::Objective> states;
    for (const ObjectiveRule& objective : objectiveRules()) {
        states.push_back(
            {objective.name, objective.severity, objective.threshold, objective.forDuration.count(), State::Ok});
        const auto found = m_misses.find(&objective);
        if (found == m_misses.end() || found->second.state() == State::Ok)
            continue;
        const Miss& miss = found->second;
        protocol::Objective& state = states.back();
        state.state = miss.state();
        state.since = miss.since;
        state.summary = miss.finding.summary;
        state.cause = miss.finding.cause;
        state.nextStep = miss.finding.nextStep;
        state.action = miss.finding.action;
        state.source = protocol::nullIfEmpty(miss.finding.source);
    }
    return states;
}

} // namespace forebay
