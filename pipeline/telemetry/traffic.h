#pragma once

#include "base/worker.h"
#include "crypto/ids.h"
#include "telemetry/recent_count.h"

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
        // If one source sent most of them, it is this one (Boyer and Moore), and it leads the rest by so many.
        std::string source;
        qint64 sourceLead = 0;
    };

    void add(const QueryHash& queryHash, std::string_view source = {});
    // So that what is old fades.
    void halve();
    std::vector<Entry> entries() const;
    // Null if there is none.
    const Entry* hottest() const;
    const Entry* find(const QueryHash& queryHash) const;

private:
    static constexpr size_t capacity = 16;

    struct Slot
    {
        size_t tag = 0;
        qint64 lead = 0; // a slot with none is free
    };

    std::array<Slot, capacity> m_slots{};
    // Each counts since it took its slot.
    std::array<Entry, capacity> m_entries{};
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
        // In the last seconds.
        double recordsPerSecond = 0;
    };

    explicit Traffic(int partitions) : m_partitions(std::vector<Counts>(size_t(partitions))) {}

    template <typename RecordPointers>
    void add(int partition, Steady::time_point now, const RecordPointers& records)
    {
        m_partitions.change([&](std::vector<Counts>& all) {
            Counts& counts = all[size_t(partition)];
            Bucket& bucket = currentBucket(counts.buckets, now);
            counts.lately.add(std::ssize(records), now);
            bucket.records += std::ssize(records);
            for (const auto* record : records)
                bucket.hot.add(record->queryHash, record->origin.source);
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

    struct Counts
    {
        std::deque<Bucket> buckets;
        RecentCount<10> lately;
    };

    static Bucket& currentBucket(std::deque<Bucket>& buckets, Steady::time_point now);

    Guarded<std::vector<Counts>> m_partitions;
};

} // namespace forebay
