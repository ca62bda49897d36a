#include "broker/resuming_producer.h"

namespace forebay {

ResumingProducer::ResumingProducer(Worker& worker, Counters& counters, Events events, const MakeProducer& makeInner,
                                   ReadTail readTail)
    : m_worker(worker),
      m_counters(counters),
      m_events(std::move(events)),
      m_readTail(std::move(readTail)),
      m_inner(makeInner({[this](const DeliveryReport& report) { onReport(report); }, m_events.onProbe}))
{
}

size_t ResumingProducer::maxBatchRecords(Destination destination) const
{
    const size_t most = m_inner->maxBatchRecords(destination);
    const auto partition = m_partitions.find(destination);
    return most > 0 && partition != m_partitions.end() && partition->second.isSkipping ? SIZE_MAX : most;
}

void ResumingProducer::send(const std::vector<ProduceBatch>& batches)
{
    std::vector<ProduceBatch> going;
    for (const ProduceBatch& batch : batches) {
        Partition& partition = m_partitions[batch.destination];
        if (partition.batch.lane != batch.lane)
            partition = {.lastInDoubt = batch.lastInDoubt, .safeOffset = batch.offsetInDoubt};
        partition.batch = batch;
        if (batch.records[0]->sequence > partition.lastInDoubt)
            partition.stage = Stage::Settled;
        partition.wasHeld = partition.stage == Stage::FirstLook || partition.stage == Stage::SecondLook;
        if (partition.wasHeld)
            look(partition);
        else if (skipOrCut(partition))
            going.push_back(partition.batch);
    }
    if (!going.empty())
        m_inner->send(going);
}

void ResumingProducer::look(Partition& partition)
{
    const Record& first = *partition.batch.records[0];
    TailQuery query{partition.batch.destination, partition.batch.lane, first.sequence,
                    partition.lastInDoubt,       first.acceptedAt,     partition.safeOffset};
    if (partition.stage == Stage::SecondLook) {
        query.fromOffset = partition.readUpTo;
        query.untilOffset = partition.afterOneRecord;
    }
    m_readTail(query, [this, &partition](Tail tail) { onTail(partition, std::move(tail)); });
}

void ResumingProducer::onTail(Partition& partition, Tail tail)
{
    ++m_counters.tailReads[size_t(tail.outcome)];
    const bool isFirst = partition.stage == Stage::FirstLook;
    if (isFirst)
        partition.found.clear();
    partition.found.merge(tail.found);
    partition.readUpTo = tail.endOffset;
    partition.stage = isFirst && tail.outcome != TailOutcome::Unreadable ? Stage::OneRecord : Stage::Settled;
    if (skipOrCut(partition))
        m_inner->send({partition.batch});
}

bool ResumingProducer::skipOrCut(Partition& partition)
{
    RecordSpan& records = partition.batch.records;
    std::map<Sequence, RecordId>& found = partition.found;
    found.erase(found.begin(), found.lower_bound(records[0]->sequence));
    // The id is compared because a spool restored from a backup uses its sequences a second time.
    const auto isFound = [&](const Record* record) {
        const auto entry = found.find(record->sequence);
        return entry != found.end() && entry->second == record->id;
    };
    const auto skipped = size_t(std::ranges::find_if_not(records, isFound) - records.begin());
    const size_t most = m_inner->maxBatchRecords(partition.batch.destination);
    partition.isSkipping = skipped > 0;
    if (skipped > 0 || most == 0) {
        m_counters.repeatsAvoided += qint64(skipped);
        m_worker.post([this, destination = partition.batch.destination, skipped] {
            m_events.onReport({.destination = destination, .delivered = skipped, .wasHeld = true});
        });
        return false;
    }
    records = records.first(std::min(records.size(), partition.stage == Stage::OneRecord ? 1 : most));
    if (!found.empty())
        records = records.first(size_t(std::ranges::find_if(records, isFound) - records.begin()));
    return true;
}

void ResumingProducer::onReport(DeliveryReport report)
{
    Partition& partition = m_partitions.at(report.destination);
    if (report.mayBeStored) {
        partition.lastInDoubt = std::max(partition.lastInDoubt, partition.batch.records.back()->sequence);
        partition.stage = Stage::FirstLook;
    } else if (partition.stage == Stage::OneRecord && report.nextOffset) {
        partition.afterOneRecord = *report.nextOffset;
        partition.stage = *report.nextOffset == partition.readUpTo + 1 ? Stage::Settled : Stage::SecondLook;
    }
    if (report.nextOffset && partition.stage == Stage::Settled && partition.found.empty())
        partition.safeOffset = report.nextOffset;
    else
        report.nextOffset.reset();
    report.wasHeld = partition.wasHeld;
    m_events.onReport(report);
}

} // namespace forebay
