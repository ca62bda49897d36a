#pragma once

#include "base/worker.h"
#include "crypto/ids.h"

namespace forebay {

// Finds the most frequent fingerprints of a stream in fixed memory (Misra and Gries). A count is never too high, and
// is too low by at most a seventeenth of the stream.
class HotFingerprints
{
public:
    struct Entry
    {
        QueryHash queryHash;
        qint64 records = 0;
    };

    void add(const QueryHash& queryHash);
    std::vector<Entry> entries() const;

private:
    static constexpr size_t capacity = 16;

    struct Slot
    {
        size_t tag = 0;
        qint64 lead = 0; // a slot with none is free
        qint64 seen = 0; // since it took the slot
    };

    std::array<Slot, capacity> m_slots{};
    std::array<QueryHash, capacity> m_hashes{};
};

// The `count` highest of `entries`, with those of one fingerprint added up.
std::vector<HotFingerprints::Entry> hottestOf(std::vector<HotFingerprints::Entry> entries, size_t count);

// The busiest over the mean; 0 without traffic.
double skewOf(const std::vector<qint64>& volumes);

// What each partition has been given lately. Thread-safe.
class Traffic
{
public:
    static constexpr auto window = 5min;

    struct Partition
    {
        qint64 records = 0;
        std::vector<HotFingerprints::Entry> hottest;
    };

    explicit Traffic(int partitions) : m_buckets(std::vector<std::deque<Bucket>>(size_t(partitions))) {}

    template <typename Hashes>
    void add(int partition, Steady::time_point now, Hashes&& hashes)
    {
        m_buckets.change([&](auto& all) {
            Bucket& bucket = currentBucket(all[size_t(partition)], now);
            for (const QueryHash& queryHash : hashes) {
                ++bucket.records;
                bucket.hot.add(queryHash);
            }
        });
    }

    std::vector<Partition> recent(Steady::time_point now) const;

private:
    struct Bucket
    {
        Steady::time_point start;
        qint64 records = 0;
        HotFingerprints hot;
    };

    static Bucket& currentBucket(std::deque<Bucket>& buckets, Steady::time_point now);

    Guarded<std::vector<std::deque<Bucket>>> m_buckets;
};

} // namespace forebay
