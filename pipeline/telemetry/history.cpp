#include "telemetry/history.h"

#include "base/json.h"

#include <numeric>
#include <ranges>

namespace forebay {
namespace {

template <typename Range>
qint64 sumOf(const Range& counters)
{
    return std::accumulate(counters.begin(), counters.end(), qint64(0));
}

double perSecond(qint64 increase, Millis elapsed)
{
    return elapsed > 0ms ? std::round(double(increase) / toSeconds(elapsed) * 10) / 10 : 0;
}

} // namespace

Sample Sample::take(Counters& counters, const StatusSnapshot& snapshot)
{
    Sample sample{snapshot.time,
                  counters.accepted,
                  counters.rejected,
                  sumOf(counters.delivered),
                  counters.refusedWith(429),
                  sumOf(counters.deadLetters),
                  counters.evicted,
                  counters.flushes,
                  counters.slowFlushes,
                  std::max(counters.deepestQueue.exchange(0), snapshot.queueDepth),
                  snapshot.spoolRecords,
                  snapshot.spoolBytes,
                  counters.slowestFlush.set(0)};
    for (const StatusSnapshot::Partition& partition : snapshot.partitions) {
        if (partition.consumerLag)
            sample.consumerLag = sample.consumerLag.value_or(0) + *partition.consumerLag;
    }
    return sample;
}

void History::add(const Sample& sample, const std::vector<Counter>& delivered)
{
    // After the clock was set back, what seems to lie ahead is dropped.
    std::erase_if(m_deliveredByPartition, [&](const auto& entry) {
        return entry.first > sample.time || sample.time - entry.first > span + partitionStep;
    });
    while (!m_samples.empty() && m_samples.back().time >= sample.time)
        m_samples.pop_back();
    m_samples.push_back(sample);
    while (sample.time - m_samples.front().time > span + 1s)
        m_samples.pop_front();
    if (m_deliveredByPartition.empty() || sample.time - m_deliveredByPartition.back().first >= partitionStep - 500ms)
        m_deliveredByPartition.emplace_back(sample.time, std::vector<qint64>(delivered.begin(), delivered.end()));
}

const Sample& History::before(Millis age) const
{
    // Half a step of slack, or a timer's jitter would add a whole second.
    const auto later = std::ranges::upper_bound(m_samples, latest().time - age + 500ms, {}, &Sample::time);
    return later == m_samples.begin() ? *later : *std::prev(later);
}

double History::rate(qint64 Sample::* total, Millis age) const
{
    return perSecond(increase(total, age), latest().time - before(age).time);
}

qint64 History::deepestQueue(Millis age) const
{
    qint64 deepest = 0;
    for (auto sample = m_samples.rbegin(); sample != m_samples.rend() && latest().time - sample->time < age; ++sample)
        deepest = std::max(deepest, sample->deepestQueue);
    return deepest;
}

QJsonObject History::toJson(Timestamp since) const
{
    const auto first =
        size_t(std::max<qint64>(1, std::ranges::upper_bound(m_samples, since, {}, &Sample::time) - m_samples.begin()));
    const auto series = [&](const std::function<QJsonValue(const Sample&, const Sample&)>& valueOf) {
        QJsonArray values;
        for (size_t i = first; i < m_samples.size(); ++i)
            values.append(valueOf(m_samples[i], m_samples[i - 1]));
        return values;
    };
    const auto rates = [&](qint64 Sample::* total) {
        return series([&](const Sample& now, const Sample& previous) {
            return perSecond(now.*total - previous.*total, now.time - previous.time);
        });
    };
    const auto levels = [&](qint64 Sample::* level) {
        return series([&](const Sample& now, const Sample&) { return now.*level; });
    };

    QJsonArray partitionTimes;
    QJsonArray partitionCounts;
    for (size_t i = 1; i < m_deliveredByPartition.size(); ++i) {
        const auto& [time, totals] = m_deliveredByPartition[i];
        if (time <= since)
            continue;
        QJsonArray counts;
        for (size_t partition = 0; partition < totals.size(); ++partition)
            counts.append(totals[partition] - m_deliveredByPartition[i - 1].second[partition]);
        partitionTimes.append(epochMillis(time));
        partitionCounts.append(counts);
    }

    return {{"time_ms", series([](const Sample& now, const Sample&) { return epochMillis(now.time); })},
            {"accepted_per_s", rates(&Sample::accepted)},
            {"rejected_per_s", rates(&Sample::rejected)},
            {"delivered_per_s", rates(&Sample::delivered)},
            {"queue_depth", levels(&Sample::deepestQueue)},
            {"spool_records", levels(&Sample::spoolRecords)},
            {"spool_bytes", levels(&Sample::spoolBytes)},
            {"slowest_flush_ms", series([](const Sample& now, const Sample& previous) {
                 return now.flushes > previous.flushes ? QJsonValue(std::round(now.slowestFlushSeconds * 10'000) / 10)
                                                       : QJsonValue();
             })},
            {"partition_time_ms", partitionTimes},
            {"partition_records", partitionCounts}};
}

} // namespace forebay
