#include "telemetry/traffic.h"

#include <numeric>

namespace forebay {
namespace {

constexpr auto bucketLength = 30s;
constexpr size_t hottestShown = 5;

} // namespace

void HotFingerprints::add(const QueryHash& queryHash)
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
        m_hashes[size_t(slot - m_slots.begin())] = queryHash;
    }
    ++slot->lead;
    ++slot->seen;
}

std::vector<HotFingerprints::Entry> HotFingerprints::entries() const
{
    std::vector<Entry> found;
    for (size_t i = 0; i < capacity; ++i) {
        if (m_slots[i].seen > 0)
            found.push_back({m_hashes[i], m_slots[i].seen});
    }
    return found;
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
    m_buckets.with([&](const auto& all) {
        for (const std::deque<Bucket>& buckets : all) {
            Partition& partition = partitions.emplace_back();
            for (const Bucket& bucket : buckets) {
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
