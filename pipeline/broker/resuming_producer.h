// Keeps a record from reaching its partition twice. Where an earlier run or a failed producer may have delivered it,
// the partition's tail is read first, and the records that are found there are passed over.
//
// - Only a record that was seen is skipped, each by its sequence and its id. So in doubt one is repeated, never lost.
// - A dead producer's batch can still land after the look. So one record goes alone, and what lies before it is read
// too.
#pragma once

#include "broker/broker.h"
#include "telemetry/counters.h"

namespace forebay {

struct TailQuery
{
    Destination destination;
    LaneId lane{};
    Sequence first = 0;
    Sequence last = 0;
    // None of those records lies before either of these.
    Timestamp notBefore;
    std::optional<qint64> fromOffset;
    // Set for the second look, which ends at a record that was just acknowledged, and so need not wait for replicas.
    std::optional<qint64> untilOffset;
};

struct Tail
{
    TailOutcome outcome = TailOutcome::Whole;
    std::map<Sequence, RecordId> found;
    qint64 endOffset = 0;
};

// For the dispatcher's thread.
class ResumingProducer final : public Producer
{
public:
    using MakeProducer = std::function<std::unique_ptr<Producer>(Events)>;
    // Answers later, on the dispatcher's thread.
    using ReadTail = std::function<void(const TailQuery&, std::function<void(Tail)>)>;

    ResumingProducer(Worker& worker, Counters& counters, Events events, const MakeProducer& makeInner,
                     ReadTail readTail);

    int partitions(TopicRole topic) const override { return m_inner->partitions(topic); }
    size_t maxBatchRecords(Destination destination) const override;
    qint64 maxBatchBytes() const override { return m_inner->maxBatchBytes(); }
    void send(const std::vector<ProduceBatch>& batches) override;

private:
    enum class Stage { FirstLook, OneRecord, SecondLook, Settled };

    struct Partition
    {
        // The last that was offered, cut to what was sent of it.
        ProduceBatch batch;
        Stage stage = Stage::FirstLook;
        Sequence lastInDoubt = 0;
        // No record that is still to be reported lies before it.
        std::optional<qint64> safeOffset;
        qint64 readUpTo = 0;
        qint64 afterOneRecord = 0;
        std::map<Sequence, RecordId> found;
        bool isSkipping = false;
        bool wasHeld = false;
    };

    void look(Partition& partition);
    void onTail(Partition& partition, Tail tail);
    // Returns whether the batch is to be sent. Otherwise its report is on its way.
    bool skipOrCut(Partition& partition);
    void onReport(DeliveryReport report);

    Worker& m_worker;
    Counters& m_counters;
    Events m_events;
    ReadTail m_readTail;
    std::map<Destination, Partition> m_partitions;
    std::unique_ptr<Producer> m_inner;
};

} // namespace forebay
