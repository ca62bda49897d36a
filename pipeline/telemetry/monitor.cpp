#include "telemetry/monitor.h"

#include "base/bytes.h"

#include <QSysInfo>

namespace forebay {
namespace {

constexpr auto rateSpan = 5s;
// Beyond the flush interval.
constexpr double stalledAfterSeconds = 10;

protocol::DamageStatus damageStatus(const DamageLog::Summaries& summaries)
{
    protocol::DamageStatus damage;
    for (const DamageLog::Summary& summary : summaries) {
        damage.openReports += summary.openReports;
        damage.lostRecordsTotal += summary.totals.lostRecords;
        if (summary.openReports > 0)
            damage.newestOpenId = std::max(damage.newestOpenId.value_or(0), summary.newest.id);
    }
    return damage;
}

} // namespace

Monitor::Monitor(const Settings& settings, Counters& counters, const QString& gatewayId, Hooks hooks)
    : m_settings(settings),
      m_counters(counters),
      m_identity{gatewayId, QSysInfo::machineHostName(), FOREBAY_VERSION, wallClock()},
      m_hooks(std::move(hooks))
{
    sample();
    m_worker.every(1s, [this] { sample(); });
}

void Monitor::sample()
{
    const StatusSnapshot now = m_hooks.gather();
    const std::vector<Traffic::Partition> traffic = m_counters.traffic.recent(Steady::now());
    m_hooks.onObserved(m_state.change([&](State& state) {
        state.history.add(Sample::take(m_counters, now), m_counters.delivered);
        const ObjectiveInputs inputs{m_settings, now, state.history, traffic};
        state.watch.update(inputs);
        return Observation::of(inputs, state.watch);
    }));
}

protocol::IntakeStatus Monitor::intakeStatus(const ObjectiveInputs& now) const
{
    return {.acceptedTotal = m_counters.accepted,
            .rejectedTotal = m_counters.rejected,
            .acceptedPerS = now.history.rate(&Sample::accepted, rateSpan),
            .rejectedPerS = now.history.rate(&Sample::rejected, rateSpan),
            .queueDepth = now.snapshot.queueDepth,
            .queueCapacity = m_settings.queueCapacity,
            .queueHighWatermark = m_settings.queueHighWatermark,
            .refusedTotal = m_counters.refusedRequests()};
}

protocol::SpoolStatus Monitor::spoolStatus(const StatusSnapshot& now) const
{
    return {.records = now.spoolRecords,
            .bytes = now.spoolBytes,
            .maxBytes = m_settings.spoolMaxBytes,
            .oldestAgeS = now.spoolOldestAgeSeconds,
            .evictedTotal = m_counters.evicted,
            .damagedTotal = now.damage[size_t(StoreName::Spool)].totals.reports};
}

protocol::BrokerStatus Monitor::brokerStatus(const ObjectiveInputs& now) const
{
    return {.kind = m_settings.usesKafka() ? protocol::BrokerKind::Kafka : protocol::BrokerKind::Embedded,
            .address = m_settings.usesKafka() ? std::optional(m_settings.kafkaBrokers) : std::nullopt,
            .reachable = now.snapshot.broker.reachable,
            .breaker = now.snapshot.breaker,
            .topic = m_settings.topic,
            .dlqTopic = m_settings.dlqTopic,
            .consumerGroup = m_settings.consumerGroup,
            .consumerLag = now.history.latest().consumerLag,
            .deliveredPerS = now.history.rate(&Sample::delivered, rateSpan),
            .flushObjectiveMs = flushObjectiveSeconds * 1000};
}

protocol::PartitionStatus Monitor::partitionStatus(const ObjectiveInputs& now, size_t index) const
{
    const StatusSnapshot::Partition& lane = now.snapshot.partitions[index];
    const Traffic::Partition& traffic = now.traffic[index];
    const std::vector<std::optional<int>>& leaders = now.snapshot.broker.leaders;
    protocol::PartitionStatus status{.partition = int(index),
                                     .deliveredTotal = m_counters.delivered[index],
                                     .volume_5m = traffic.records,
                                     .backlog = lane.backlog,
                                     .oldestAgeS = lane.oldestAgeSeconds,
                                     .stalled = lane.oldestAgeSeconds >
                                                stalledAfterSeconds + toSeconds(m_settings.flushInterval),
                                     .leader = index < leaders.size() ? leaders[index] : std::nullopt,
                                     .consumerLag = lane.consumerLag};
    for (const HotFingerprints::Entry& hot : traffic.hottest)
        status.hotFingerprints.push_back({textOf(hot.queryHash.text()), hot.records,
                                          double(hot.records) / double(traffic.records),
                                          protocol::nullIfEmpty(textOf(hot.source))});
    return status;
}

protocol::GatewayStatus Monitor::status(Timestamp historySince)
{
    const StatusSnapshot now = m_hooks.gather();
    const std::vector<Traffic::Partition> traffic = m_counters.traffic.recent(Steady::now());
    protocol::GatewayStatus status{
        .time = now.time,
        .gateway = m_identity,
        .problems = now.broker.problems,
        .spool = spoolStatus(now),
        .containment = {now.limitedSources, now.sampledFingerprints, m_counters.limitedRequests, m_counters.sampledOut},
        .damage = damageStatus(now.damage),
        .skew = skewOf(traffic),
        .store = {m_settings.usesPostgres() ? protocol::StoreKind::Postgresql : protocol::StoreKind::Sqlite,
                  now.storeAvailable},
        .stores = {now.stores.begin(), now.stores.end()},
        .deadLetters = now.deadLetters,
        .jobs = now.jobs,
        .callbacks = now.callbacks};
    status.gateway.state = now.state;
    status.gateway.ready = now.ready;
    std::ranges::copy(now.problems, std::back_inserter(status.problems));

    m_state.change([&](State& state) {
        const ObjectiveInputs inputs{m_settings, now, state.history, traffic};
        state.watch.update(inputs);
        status.objectives = state.watch.all();
        const auto forecast = Forecast::of(now, state.history, m_settings.flushInterval);
        status.fullInS = forecast.fullIn;
        status.drainedInS = forecast.drainedIn;
        status.intake = intakeStatus(inputs);
        status.broker = brokerStatus(inputs);
        for (size_t index = 0; index < now.partitions.size(); ++index)
            status.partitions.push_back(partitionStatus(inputs, index));
        status.history = state.history.since(historySince);
    });
    for (const protocol::Objective& objective : status.objectives) {
        if (objective.state == protocol::ObjectiveState::Breached)
            status.breaches.push_back(objective);
    }
    return status;
}

} // namespace forebay
