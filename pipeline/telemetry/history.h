#pragma once

#include "telemetry/counters.h"
#include "telemetry/status_snapshot.h"

namespace forebay {

// One second of a gateway's life.
struct Sample
{
    Timestamp time;

    // Totals since the start.
    qint64 accepted = 0;
    qint64 rejected = 0;
    qint64 delivered = 0;
    qint64 throttledRequests = 0; // answered with 429, but not under a rate limit
    qint64 refusedRequests = 0;   // those, and those answered with 503

    qint64 deadLetters = 0;
    qint64 evicted = 0;
    qint64 flushes = 0;
    qint64 slowFlushes = 0;

    qint64 heldUpSeconds = 0; // in which a problem or the breaker held up delivery

    qint64 deepestQueue = 0;
    qint64 spoolRecords = 0;
    qint64 spoolBytes = 0;
    double slowestFlushSeconds = 0;
    std::optional<qint64> consumerLag;

    // Resets the counters' peaks.
    static Sample take(Counters& counters, const StatusSnapshot& snapshot);
};

// The last hour.
class History
{
public:
    static constexpr auto span = 1h;
    static constexpr auto partitionStep = 10s;

    void add(Sample sample, const std::vector<Counter>& delivered);

    const Sample& latest() const { return m_samples.back(); }
    // The newest that is at least `age` older than the latest, or else the oldest.
    const Sample& before(Millis age) const;
    qint64 increase(qint64 Sample::* total, Millis age) const { return latest().*total - before(age).*total; }
    double rate(qint64 Sample::* total, Millis age) const;
    qint64 deepestQueue(Millis age) const;
    // An hour if it has not grown.
    Millis sinceLastIncrease(qint64 Sample::* total) const;

    // Only what is later than `start`, so that a console can ask for the rest.
    protocol::StatusHistory since(Timestamp start) const;

private:
    std::deque<Sample> m_samples;
    std::deque<std::pair<Timestamp, std::vector<qint64>>> m_deliveredByPartition;
};

} // namespace forebay
