#include "telemetry/traffic.h"

#include <numeric>

namespace forebay {
namespace {

constexpr auto bucketLength = 30s;
constexpr size_t hottestShown = 5;

void vote(HotFingerprints::Entry& entry, std::string_view source, qint64 votes)
{
    entry.sourceLead += entry.source == source ? votes : -votes;
    if (entry.sourceLead < 0) {
        entry.source = source;
        entry.sourceLead = -entry.sourceLead;
    }
}

} // namespace

void HotFingerprints::add(const QueryHash& queryHash, std::string_view source)
{
    const size_t tag = qHash(QByteArrayView(queryHash.text().data(), qsizetype(queryHash.text().size())));
    auto* slot = std::ranges::find(m_slots, tag, &Slot::tag);
    if (slot == m_slots.end()) {
        slot = std::ranges::find(m_slots, 0, &Slot::lead);
        if (slot == m_slots.end()) {
            for (Slot& each : m_slots)
                --each.lead;
            return;
        }
        *slot = {.tag = tag};
        m_entries[size_t(slot - m_slots.begin())] = {queryHash};
    }
    ++slot->lead;
    Entry& entry = m_entries[size_t(slot - m_slots.begin())];
    ++entry.records;
    vote(entry, source, 1);
}

void HotFingerprints::halve()
{
    for (size_t i = 0; i < capacity; ++i) {
        m_slots[i].lead /= 2;
        m_entries[i].records /= 2;
    }
}

std::vector<HotFingerprints::Entry> HotFingerprints::entries() const
{
    std::vector<Entry> found;
    std::ranges::copy_if(m_entries, std::back_inserter(found), [](const Entry& entry) { return entry.records > 0; });
    return found;
}

const HotFingerprints::Entry* HotFingerprints::hottest() const
{
    const auto* found = std::ranges::max_element(m_entries, {}, &Entry::records);
    return found->records > 0 ? found : nullptr;
}

const HotFingerprints::Entry* HotFingerprints::find(const QueryHash& queryHash) const
{
    const auto* found = std::ranges::find(m_entries, queryHash, &Entry::queryHash);
    return found != m_entries.end() && found->records > 0 ? found : nullptr;
}

std::vector<HotFingerprints::Entry> hottestOf(std::vector<HotFingerprints::Entry> entries, size_t count)
{
    using Entry = HotFingerprints::Entry;
    std::ranges::sort(entries, {}, [](const Entry& entry) { return entry.queryHash.text(); });
    std::vector<Entry> summed;
    for (const Entry& entry : entries) {
        if (summed.empty() || summed.back().queryHash != entry.queryHash)
            summed.push_back({entry.queryHash, 0});
        summed.back().records += entry.records;
        vote(summed.back(), entry.source, entry.sourceLead);
    }
    std::ranges::sort(summed, std::greater(), &Entry::records);
    summed.resize(std::min(summed.size(), count));
    return summed;
}

double skewOf(const std::vector<qint64>& volumes)
{
    const qint64 total = std::reduce(volumes.begin(), volumes.end());
    return total == 0 ? 0 : double(std::ranges::max(volumes)) * double(volumes.size()) / double(total);
}

Traffic::Bucket& Traffic::currentBucket(std::deque<Bucket>& buckets, Steady::time_point now)
{
    while (!buckets.empty() && now - buckets.front().start >= window)
        buckets.pop_front();
    if (buckets.empty() || now - buckets.back().start >= bucketLength)
        buckets.push_back({.start = now});
    return buckets.back();
}

std::vector<Traffic::Partition> Traffic::recent(Steady::time_point now) const
{
    std::vector<Partition> partitions;
    m_partitions.with([&](const std::vector<Counts>& all) {
        for (const Counts& counts : all) {
            Partition& partition = partitions.emplace_back(Partition{.recordsPerSecond = counts.lately.perSecond(now)});
            for (const Bucket& bucket : counts.buckets) {
                if (now - bucket.start >= window)
                    continue;
                partition.records += bucket.records;
                std::ranges::copy(bucket.hot.entries(), std::back_inserter(partition.hottest));
            }
        }
    });
    for (Partition& partition : partitions)
        partition.hottest = hottestOf(std::move(partition.hottest), hottestShown);
    return partitions;
}

} // namespace forebay
