#include "telemetry/history.h"

#include <cmath>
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
                  counters.throttledRequests(),
                  counters.refusedRequests(),
                  sumOf(counters.deadLetters),
                  counters.evicted,
                  counters.flushes,
                  counters.slowFlushes,
                  snapshot.blockingProblem() || snapshot.breaker != BreakerState::Closed ? 1 : 0,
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

void History::add(Sample sample, const std::vector<Counter>& delivered)
{
    // After the clock was set back, what seems to lie ahead is dropped.
    std::erase_if(m_deliveredByPartition, [&](const auto& entry) {
        return entry.first > sample.time || sample.time - entry.first > span + partitionStep;
    });
    while (!m_samples.empty() && m_samples.back().time >= sample.time)
        m_samples.pop_back();
    sample.heldUpSeconds += m_samples.empty() ? 0 : m_samples.back().heldUpSeconds;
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

Millis History::sinceLastIncrease(qint64 Sample::* total) const
{
    const auto reached = std::ranges::lower_bound(m_samples, latest().*total, {}, total);
    return reached == m_samples.begin() ? Millis(span) : latest().time - reached->time;
}

protocol::StatusHistory History::since(Timestamp start) const
{
    protocol::StatusHistory history;
    for (size_t i = 1; i < m_samples.size(); ++i) {
        const Sample& sample = m_samples[i];
        const Sample& previous = m_samples[i - 1];
        if (sample.time <= start)
            continue;
        const Millis elapsed = sample.time - previous.time;
        history.timeMs.push_back(epochMillis(sample.time));
        history.acceptedPerS.push_back(perSecond(sample.accepted - previous.accepted, elapsed));
        history.rejectedPerS.push_back(perSecond(sample.rejected - previous.rejected, elapsed));
        history.deliveredPerS.push_back(perSecond(sample.delivered - previous.delivered, elapsed));
        history.refusedPerS.push_back(perSecond(sample.refusedRequests - previous.refusedRequests, elapsed));
        history.queueDepth.push_back(sample.deepestQueue);
        history.spoolRecords.push_back(sample.spoolRecords);
        history.spoolBytes.push_back(sample.spoolBytes);
        history.slowestFlushMs.emplace_back();
        if (sample.flushes > previous.flushes)
            history.slowestFlushMs.back() = std::round(sample.slowestFlushSeconds * 10'000) / 10;
    }
    for (size_t i = 1; i < m_deliveredByPartition.size(); ++i) {
        const auto& [time, totals] = m_deliveredByPartition[i];
        if (time <= start)
            continue;
        history.partitionTimeMs.push_back(epochMillis(time));
        std::ranges::transform(totals, m_deliveredByPartition[i - 1].second,
                               std::back_inserter(history.partitionRecords.emplace_back()), std::minus());
    }
    return history;
}

} // namespace forebay
