// What the stages count as they work. Any thread may add.
#pragma once

#include "base/failure.h"
#include "base/rejection.h"
#include "telemetry/source_stats.h"

#include <prometheus/histogram.h>

#include <atomic>

namespace forebay {

using Counter = std::atomic<qint64>;

constexpr double flushObjectiveSeconds = 0.15;
constexpr std::array refusalStatuses = {400, 401, 403, 408, 409, 413, 415, 429, 503};

BOOST_DEFINE_ENUM_CLASS(CallbackOutcome, Delivered, Failed, Dead)

// How far the look at a partition's tail, for records that may be there already, has got.
BOOST_DEFINE_ENUM_CLASS(TailOutcome, Whole, CutShort, Unreadable)

struct Counters
{
    explicit Counters(int partitions) : delivered(size_t(partitions)), traffic(partitions) {}

    // `source` is empty if the token was not known.
    void countRefusal(const QByteArray& source, const Failure& failure);
    void countFlush(qint64 bytes, double seconds);
    qint64 refusedWith(int status) const;
    // For lack of room.
    qint64 throttledRequests() const { return std::max<qint64>(0, -limitedRequests + refusedWith(429)); }
    qint64 refusedRequests() const { return throttledRequests() + refusedWith(503); }

    Counter accepted = 0;
    Counter rejected = 0;
    Counter evicted = 0;
    Counter sampledOut = 0;
    // Of the refusals with 429, those under a source's rate limit.
    Counter limitedRequests = 0;
    std::array<Counter, enumeratorCount<Reason>> deadLetters{};
    std::array<Counter, refusalStatuses.size()> refusals{};
    std::array<Counter, enumeratorCount<CallbackOutcome>> callbackAttempts{};
    std::vector<Counter> delivered; // by partition
    Counter repeatsAvoided = 0;
    std::array<Counter, enumeratorCount<TailOutcome>> tailReads{};
    Traffic traffic;
    SourceStats sources;

    prometheus::Histogram batchBytes{{1024, 4096, 16'384, 65'536, 262'144, 1'048'576, 5'242'880, 16'777'216}};
    prometheus::Histogram flushSeconds{
        {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, flushObjectiveSeconds, 0.25, 0.5, 1, 2.5, 10, 60}};
    Counter flushes = 0;
    Counter slowFlushes = 0;

    // Highest since the last sample, which takes them: a sample a second would miss every peak.
    Guarded<double> slowestFlush;
    Counter deepestQueue = 0;
};

} // namespace forebay
