#pragma once

#include "broker/breaker.h"
#include "broker/broker.h"
#include "spool/lane_reader.h"
#include "telemetry/tracer.h"

namespace forebay {

// Moves records from the spool's lanes to the broker, in order, and releases each only once the broker has acknowledged
// it.
class Dispatcher
{
public:
    Dispatcher(const Settings& settings, Spool& spool, Broker& broker, Counters& counters, Tracer& tracer);
    // Waits a little for what the broker has been handed, so that a clean stop repeats nothing.
    ~Dispatcher();
    Q_DISABLE_COPY_MOVE(Dispatcher)

    // Sends what is waiting for its batch, and waits a moment for that, so that a reader finds what was just accepted.
    void catchUp();
    BreakerState breakerState() const { return m_breakerState; }
    // Why the last hand-over to each topic failed, until one succeeds.
    std::map<TopicRole, QString> errors() const { return m_errors.get(); }
    // What keeps its own work from being done, such as a spool that cannot be read.
    std::optional<PersistentFailure> persistentFailure() const { return m_worker.persistentFailure(); }

private:
    // The records of a slice that go to one partition.
    struct PartitionRun
    {
        std::vector<const Record*> records;
        size_t done = 0;
        Steady::time_point notBefore;
        std::optional<qint64> nextOffset;

        // Of the batch that is out.
        size_t recordsInFlight = 0;
        Steady::time_point sentAt;
        std::optional<Span> span;

        RecordSpan rest() const { return RecordSpan(records).subspan(done); }
    };

    // A slice of a lane on its way. It has one part, unless the lane is retired or the mirror.
    struct InFlightSlice
    {
        Slice slice;
        std::map<Destination, PartitionRun> runs;
        std::vector<Record> refused;
        Steady::time_point startedAt;
    };

    struct LaneCursor
    {
        Lane lane;
        Sequence readUpTo = 0;
        Sequence releasedUpTo = 0;
        Sequence flushUpTo = 0;
        // Its last record at the start, up to which an earlier run may have delivered.
        Sequence lastInDoubt = 0;
        std::optional<InFlightSlice> inFlight;

        bool isIdle() const { return !inFlight && std::max(readUpTo, lane.acknowledged) >= lane.last; }
    };

    void start(Broker& broker);
    void skipWhatBrokerHolds(const ResumePoint& point);
    void noteCommit(const std::vector<Chunk>& chunks);
    void refreshLanes();
    void flush();
    qint64 bytesInFlight() const;
    void releaseUnmirrored();
    void pump();
    void pumpLater();
    void loadNextSlice(LaneCursor& cursor);
    void addBatches(LaneCursor& cursor, InFlightSlice& inFlight, std::vector<ProduceBatch>& batches);
    void onReport(const DeliveryReport& report);
    void onRefusal(InFlightSlice& inFlight, PartitionRun& run, const QString& error);
    void releaseProgress(LaneCursor& cursor, InFlightSlice& inFlight);

    const Settings& m_settings;
    Spool& m_spool;
    Counters& m_counters;
    Tracer& m_tracer;
    std::atomic<BreakerState> m_breakerState = BreakerState::Closed;
    Guarded<std::map<TopicRole, QString>> m_errors;
    std::atomic<qint64> m_waitingBytes = 0;
    std::atomic<quint64> m_flushes = 0;

    // Only the worker's thread uses these.
    Breaker m_breaker;
    std::unique_ptr<LaneReader> m_reader;
    std::unique_ptr<Producer> m_producer;
    std::map<LaneId, LaneCursor> m_cursors;
    std::map<Destination, LaneId> m_batchesInFlight;
    bool m_pumpScheduled = false;
    bool m_stopping = false;

    Worker m_worker{"dispatcher"};
    Wakeup m_pumpSoon{m_worker, [this] { pump(); }};
    Wakeup m_flushSoon{m_worker, [this] { flush(); }};
    std::shared_ptr<void> m_listening;
};

} // namespace forebay
