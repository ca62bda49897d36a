#include "telemetry/monitor.h"

#include "base/bytes.h"
#include "base/json.h"

namespace forebay {
namespace {

constexpr auto rateSpan = 5s;
// Beyond the flush interval.
constexpr double stalledAfterSeconds = 10;

QJsonObject tallyJson(const Tally& tally)
{
    QJsonObject object;
    for (const auto& [name, count] : tally)
        object[name.toLower()] = count;
    return object;
}

QJsonObject damageJson(const DamageLog::Summaries& summaries)
{
    qint64 open = 0;
    qint64 newestId = 0;
    qint64 lost = 0;
    for (const DamageLog::Summary& summary : summaries) {
        open += summary.openReports;
        newestId = std::max(newestId, summary.newest.id);
        lost += summary.totals.lostRecords;
    }
    return {
        {"open_reports", open}, {"newest_open_id", open > 0 ? newestId : QJsonValue()}, {"lost_records_total", lost}};
}

} // namespace

Monitor::Monitor(const Settings& settings, Counters& counters, QJsonObject identity,
                 std::function<StatusSnapshot()> gather)
    : m_settings(settings), m_counters(counters), m_identity(std::move(identity)), m_gather(std::move(gather))
{
    sample();
    m_worker.every(1s, [this] { sample(); });
}

void Monitor::sample()
{
    const StatusSnapshot now = m_gather();
    const std::vector<Traffic::Partition> traffic = m_counters.traffic.recent(Steady::now());
    m_memory.change([&](Memory& memory) {
        memory.history.add(Sample::take(m_counters, now), m_counters.delivered);
        memory.watch.update({m_settings, now, memory.history, traffic});
    });
}

QJsonArray Monitor::partitionsJson(const ObjectiveInputs& now) const
{
    QJsonArray partitions;
    for (size_t i = 0; i < now.snapshot.partitions.size(); ++i) {
        const StatusSnapshot::Partition& partition = now.snapshot.partitions[i];
        const Traffic::Partition& traffic = now.traffic[i];
        const std::vector<std::optional<int>>& leaders = now.snapshot.broker.leaders;
        partitions.append(QJsonObject{
            {"partition", qint64(i)},
            {"delivered_total", m_counters.delivered[i].load()},
            {"volume_5m", traffic.records},
            {"backlog", partition.backlog},
            {"oldest_age_s", partition.oldestAgeSeconds},
            {"stalled", partition.oldestAgeSeconds > stalledAfterSeconds + toSeconds(m_settings.flushInterval)},
            {"leader", numberOrNull(i < leaders.size() ? leaders[i] : std::nullopt)},
            {"consumer_lag", numberOrNull(partition.consumerLag)},
            {"hot_fingerprints", toJsonArray(traffic.hottest, [&](const HotFingerprints::Entry& hot) {
                 return QJsonObject{{"query_hash", textOf(hot.queryHash.text())},
                                    {"records", hot.records},
                                    {"share", double(hot.records) / double(traffic.records)}};
             })}});
    }
    return partitions;
}

QJsonObject Monitor::status(Timestamp historySince)
{
    const StatusSnapshot now = m_gather();
    const std::vector<Traffic::Partition> traffic = m_counters.traffic.recent(Steady::now());
    std::vector<Problem> problems = now.broker.problems;
    std::ranges::copy(now.problems, std::back_inserter(problems));

    return m_memory.change([&](Memory& memory) {
        const History& history = memory.history;
        const ObjectiveInputs inputs{m_settings, now, history, traffic};
        memory.watch.update(inputs);
        const QJsonArray all = memory.watch.all();
        QJsonArray breaches;
        std::ranges::copy_if(all, std::back_inserter(breaches),
                             [](const QJsonValue& objective) { return objective["state"] == "breached"; });

        return QJsonObject{
            {"time", formatTime(now.time)},
            {"gateway", merged(m_identity, {{"state", now.state}, {"ready", now.ready}})},
            {"breaches", breaches},
            {"objectives", all},
            {"problems", toJsonArray(problems, &Problem::toJson)},
            {"intake", QJsonObject{{"accepted_total", m_counters.accepted.load()},
                                   {"rejected_total", m_counters.rejected.load()},
                                   {"accepted_per_s", history.rate(&Sample::accepted, rateSpan)},
                                   {"rejected_per_s", history.rate(&Sample::rejected, rateSpan)},
                                   {"queue_depth", now.queueDepth},
                                   {"queue_capacity", m_settings.queueCapacity},
                                   {"queue_high_watermark", m_settings.queueHighWatermark}}},
            {"spool", QJsonObject{{"records", now.spoolRecords},
                                  {"bytes", now.spoolBytes},
                                  {"max_bytes", m_settings.spoolMaxBytes},
                                  {"oldest_age_s", now.spoolOldestAgeSeconds},
                                  {"evicted_total", m_counters.evicted.load()},
                                  {"damaged_total", now.damage[size_t(StoreName::Spool)].totals.reports}}},
            {"damage", damageJson(now.damage)},
            {"broker",
             QJsonObject{{"kind", m_settings.usesKafka() ? "kafka" : "embedded"},
                         {"address", textOrNull(m_settings.usesKafka() ? m_settings.kafkaBrokers : QString())},
                         {"reachable", now.broker.reachable},
                         {"breaker", nameOf(now.breaker)},
                         {"topic", m_settings.topic},
                         {"dlq_topic", m_settings.dlqTopic},
                         {"consumer_group", m_settings.consumerGroup},
                         {"consumer_lag", numberOrNull(history.latest().consumerLag)},
                         {"delivered_per_s", history.rate(&Sample::delivered, rateSpan)},
                         {"flush_objective_ms", flushObjectiveSeconds * 1000}}},
            {"partitions", partitionsJson(inputs)},
            {"skew", skewOf(traffic)},
            {"store", QJsonObject{{"kind", m_settings.usesPostgres() ? "postgresql" : "sqlite"},
                                  {"available", now.storeAvailable}}},
            {"stores", toJsonArray(now.stores,
                                   [](const StoreUse& use) {
                                       return QJsonObject{
                                           {"name", use.name}, {"bytes", use.bytes}, {"max_bytes", use.maxBytes}};
                                   })},
            {"dead_letters", merged(tallyJson(now.deadLetters),
                                    {{"to_store", now.deadLettersToStore}, {"to_mirror", now.deadLettersToMirror}})},
            {"jobs", tallyJson(now.jobs)},
            {"callbacks", tallyJson(now.callbacks)},
            {"history", history.toJson(historySince)},
        };
    });
}

} // namespace forebay
