#include "broker/dispatcher.h"

#include "base/bytes.h"
#include "base/invariant.h"
#include "base/limits.h"
#include "scan/scanner.h"
#include "telemetry/counters.h"

namespace forebay {
namespace {

constexpr auto retryDelay = 250ms;
constexpr auto stopTimeout = 2s;
// A slice that has been in flight this long waits for a partition that is down, and no longer counts against the
// others' memory.
constexpr auto stuckAfter = 5s;
constexpr size_t linkedTraces = 32;

TopicRole topicOf(const Lane& lane)
{
    return lane.kind == LaneKind::Main ? TopicRole::Main : TopicRole::DeadLetters;
}

std::optional<Span> beginFlushSpan(const Tracer& tracer, RecordSpan records)
{
    if (!tracer.isOn())
        return std::nullopt;
    std::vector<std::string_view> traces;
    for (const Record* record : records) {
        const std::string_view trace = record->origin.traceparent;
        if (trace.ends_with("-01") && traces.size() <= linkedTraces && (traces.empty() || traces.back() != trace))
            traces.push_back(trace);
    }
    std::optional<Span> span = tracer.begin(traces.empty() ? "" : traces[0]);
    for (size_t i = 1; span && i < traces.size(); ++i)
        span->links.push_back(TraceContext::parse(traces[i]).value_or(span->context));
    return span;
}

} // namespace

Dispatcher::Dispatcher(const Settings& settings, Spool& spool, Broker& broker, Counters& counters, Tracer& tracer)
    : m_settings(settings),
      m_spool(spool),
      m_counters(counters),
      m_tracer(tracer),
      m_breaker(settings.breakerFailures, settings.breakerHealthy)
{
    m_worker.call([&] { start(broker); });
    m_listening = spool.listen([this](const std::vector<Chunk>& chunks) { noteCommit(chunks); });
    m_flushSoon();
}

Dispatcher::~Dispatcher()
{
    m_listening.reset();
    // Two timed passes: flush what is waiting; then start nothing new, and wait for what is in flight.
    for (const bool lastCall : {false, true}) {
        m_worker.waitUntil(stopTimeout, [&] {
            m_stopping = lastCall;
            flush();
            return m_breaker.state() == BreakerState::Open || m_batchesInFlight.empty();
        });
    }
    m_worker.stop([this] {
        m_producer.reset();
        m_reader.reset();
    });
}

void Dispatcher::catchUp()
{
    const std::vector<Lane> wanted = m_spool.lanes();
    m_flushSoon();
    m_worker.waitUntil(500ms, [&] {
        return m_breaker.state() != BreakerState::Closed || std::ranges::all_of(wanted, [&](const Lane& lane) {
                   const auto cursor = m_cursors.find(lane.id);
                   return cursor == m_cursors.end() ||
                          std::max(cursor->second.releasedUpTo, lane.acknowledged) >= lane.last;
               });
    });
}

void Dispatcher::start(Broker& broker)
{
    m_producer = broker.makeProducer(m_worker, {.onReport = [this](const DeliveryReport& report) { onReport(report); },
                                                .onProbe =
                                                    [this](bool answered) {
                                                        m_breaker.probed(answered, Steady::now());
                                                        m_breakerState = m_breaker.state();
                                                        m_pumpSoon();
                                                    }});
    m_reader = std::make_unique<LaneReader>(m_spool);
    refreshLanes();
    for (auto& [id, cursor] : m_cursors)
        cursor.lastInDoubt = cursor.lane.last;
    for (const ResumePoint& point : broker.resumePoints())
        skipWhatBrokerHolds(point);
}

void Dispatcher::skipWhatBrokerHolds(const ResumePoint& point)
{
    const auto found = m_cursors.find(point.lane);
    if (found == m_cursors.end() || point.sequence <= found->second.lane.acknowledged)
        return;
    // The id is compared because a spool restored from a backup uses its sequences a second time.
    Slice slice;
    try {
        slice = m_reader->read(found->second.lane, point.sequence - 1, 1);
    } catch (const Failure& failure) { // in doubt, they are sent again
        log::error("spool_read_failed", {{"lane", int(point.lane)}, {"error", failure.message()}});
    }
    if (!slice.records.empty() && slice.records[0].id == point.recordId) {
        found->second.readUpTo = point.sequence;
        m_spool.acknowledge(point.lane, point.sequence);
    }
}

// On the spool's thread.
void Dispatcher::noteCommit(const std::vector<Chunk>& chunks)
{
    qint64 bytes = 0;
    for (const Chunk& chunk : chunks)
        bytes += chunk.plain.isEmpty() ? limits::chunkBytes : chunk.plain.size();
    if (bytes == 0)
        return;
    const qint64 before = m_waitingBytes.fetch_add(bytes);
    if (before + bytes >= std::min(m_settings.batchMaxBytes, limits::chunkCacheBytes / 2)) {
        m_flushSoon();
    } else if (before == 0) {
        // The timer is ignored if a flush has happened since it was set.
        m_worker.after(m_settings.flushInterval, [this, flushes = m_flushes.load()] {
            if (m_flushes == flushes)
                flush();
        });
    }
}

void Dispatcher::refreshLanes()
{
    for (const Lane& lane : m_spool.lanes()) {
        if (lane.kind != LaneKind::DlqTable)
            m_cursors[lane.id].lane = lane;
    }
}

void Dispatcher::flush()
{
    ++m_flushes;
    m_waitingBytes = 0;
    refreshLanes();
    for (auto& [id, cursor] : m_cursors)
        cursor.flushUpTo = cursor.lane.last;
    pump();
}

void Dispatcher::pumpLater()
{
    if (std::exchange(m_pumpScheduled, true))
        return;
    m_worker.after(retryDelay, [this] {
        m_pumpScheduled = false;
        pump();
    });
}

// Without the slices that are stuck, which must not hold up the other partitions.
qint64 Dispatcher::bytesInFlight() const
{
    const auto now = Steady::now();
    qint64 bytes = 0;
    for (const auto& [id, cursor] : m_cursors) {
        if (cursor.inFlight && now - cursor.inFlight->startedAt < stuckAfter)
            bytes += cursor.inFlight->slice.bytes;
    }
    return bytes;
}

// Without a mirror, its lane only lets go of what the store's lane has read too.
void Dispatcher::releaseUnmirrored()
{
    for (auto& [id, cursor] : m_cursors) {
        if (cursor.lane.kind == LaneKind::DlqTopic && cursor.readUpTo < cursor.lane.last) {
            cursor.readUpTo = cursor.releasedUpTo = cursor.lane.last;
            m_spool.acknowledge(id, cursor.lane.last);
        }
    }
}

void Dispatcher::pump()
{
    refreshLanes();
    if (m_settings.dlqTopic.isEmpty())
        releaseUnmirrored();
    if (m_breaker.state() == BreakerState::Open)
        return;
    qint64 inFlightBytes = bytesInFlight();
    std::vector<ProduceBatch> batches;
    bool behindRetiredLane = false;
    for (auto& [id, cursor] : m_cursors) {
        // A retired lane may hold earlier records of any partition, so it drains alone.
        if (cursor.lane.kind == LaneKind::Main && behindRetiredLane)
            break;
        if (!cursor.inFlight && !m_stopping && cursor.readUpTo < cursor.flushUpTo &&
            inFlightBytes < limits::inFlightBytes) {
            loadNextSlice(cursor);
            inFlightBytes += cursor.inFlight ? cursor.inFlight->slice.bytes : 0;
        }
        if (cursor.inFlight)
            addBatches(cursor, *cursor.inFlight, batches);
        else if (cursor.readUpTo < cursor.flushUpTo)
            pumpLater();
        behindRetiredLane = cursor.lane.retired && !cursor.isIdle();
    }
    if (!batches.empty())
        m_producer->send(batches);
}

void Dispatcher::loadNextSlice(LaneCursor& cursor)
{
    const TopicRole topic = topicOf(cursor.lane);
    const int partitions = m_producer->partitions(topic);
    const bool onePartition = topic == TopicRole::Main && !cursor.lane.retired;
    if (partitions == 0 || (onePartition && m_producer->maxBatchRecords({topic, cursor.lane.partition}) == 0))
        return;

    const qint64 share =
        std::min(limits::inFlightBytes / (m_settings.partitions + 1), limits::produceBatchBytes - limits::chunkBytes);
    Slice slice;
    try {
        slice = m_reader->read(cursor.lane, cursor.readUpTo, std::min(share, m_settings.batchMaxBytes));
    } catch (const Failure& failure) {
        log::error("spool_read_failed", {{"lane", int(cursor.lane.id)}, {"error", failure.message()}});
        m_worker.noteFailure(failure.message());
        return;
    }
    cursor.readUpTo = slice.last;
    InFlightSlice& inFlight =
        cursor.inFlight.emplace(InFlightSlice{.slice = std::move(slice), .startedAt = Steady::now()});
    for (Record& record : inFlight.slice.records) {
        if (std::ssize(record.value) > limits::recordBytes) // a dead letter that no topic would take
            record = record.withoutValue();
        const int partition = onePartition ? cursor.lane.partition : partitionOf(record.queryHash.text(), partitions);
        inFlight.runs[{topic, partition}].records.push_back(&record);
    }
    if (inFlight.runs.empty())
        releaseProgress(cursor, inFlight);
}

void Dispatcher::addBatches(LaneCursor& cursor, InFlightSlice& inFlight, std::vector<ProduceBatch>& batches)
{
    const auto now = Steady::now();
    for (auto& [destination, run] : inFlight.runs) {
        if (run.recordsInFlight > 0 || run.rest().empty())
            continue;
        const size_t limit =
            std::min({run.rest().size(), m_producer->maxBatchRecords(destination), m_breaker.permits(now)});
        if (limit == 0 || now < run.notBefore) {
            pumpLater();
            continue;
        }
        RecordSpan records = run.rest().first(limit);
        if (const qint64 bytes = m_producer->maxBatchBytes(); bytes > 0)
            records = leadingRecords(records, bytes);
        run.recordsInFlight = records.size();
        run.sentAt = now;
        run.span = beginFlushSpan(m_tracer, records);
        m_breaker.consume(records.size());
        m_batchesInFlight[destination] = cursor.lane.id;
        batches.push_back({destination, cursor.lane.id, records, cursor.lastInDoubt,
                           destination.partition == cursor.lane.partition ? cursor.lane.brokerOffset : std::nullopt});
    }
}

void Dispatcher::onReport(const DeliveryReport& report)
{
    requireInvariant(m_batchesInFlight.contains(report.destination),
                     "The producer reported on a batch that is not out.");
    LaneCursor& cursor = m_cursors.at(m_batchesInFlight.extract(report.destination).mapped());
    InFlightSlice& inFlight = cursor.inFlight.value(); // NOLINT(bugprone-unchecked-optional-access): it has a batch out
    PartitionRun& run = inFlight.runs.at(report.destination);
    const TopicRole topic = report.destination.topic;
    const size_t recordsInFlight = std::exchange(run.recordsInFlight, 0);
    requireInvariant(report.delivered <= recordsInFlight, "The producer delivered more than it was given.");

    qint64 bytes = 0;
    for (const Record* record : run.rest().first(report.delivered))
        bytes += qint64(record->value.size());
    run.done += report.delivered;
    if (report.nextOffset)
        run.nextOffset = report.nextOffset;
    if (topic == TopicRole::Main && report.delivered > 0) {
        m_counters.delivered[size_t(report.destination.partition)] += qint64(report.delivered);
        if (!report.wasHeld)
            m_counters.countFlush(bytes, toSeconds(Steady::now() - run.sentAt));
    }
    m_tracer.end(run.span, "ingest_flush", Span::Kind::Producer, report.outcome != DeliveryReport::Outcome::Delivered,
                 {{"messaging.destination.name", view(topicName(m_settings, topic).toUtf8())},
                  {"messaging.destination.partition.id", std::to_string(report.destination.partition)},
                  {"messaging.batch.message_count", qint64(recordsInFlight)}});

    if (report.outcome == DeliveryReport::Outcome::Retry) {
        run.notBefore = Steady::now() + retryDelay;
        if (m_errors.change([&](auto& errors) { return std::exchange(errors[topic], report.error); }) != report.error)
            log::warning("delivery_delayed", {{"partition", report.destination.partition}, {"error", report.error}});
    } else {
        m_errors.change([&](auto& errors) { errors.erase(topic); });
    }
    if (report.outcome == DeliveryReport::Outcome::Refused && recordsInFlight == 1)
        onRefusal(inFlight, run, report.error);
    releaseProgress(cursor, inFlight);
    m_pumpSoon();
}

void Dispatcher::onRefusal(InFlightSlice& inFlight, PartitionRun& run, const QString& error)
{
    Record& record = inFlight.slice.records[size_t(run.rest()[0] - inFlight.slice.records.data())];
    if (!record.rejection) {
        Scanner scanner;
        scanner.scanFirst(record.value);
        inFlight.refused.emplace_back(record).rejection =
            std::make_shared<Rejection>(Rejection{Reason::BrokerDispatchFailed, error.toStdString(), 0,
                                                  redactedName(scanner.topLevelString("plan_version"))});
    } else if (!record.valueOmitted) {
        record = record.withoutValue();
        return;
    } else {
        log::warning("dead_letter_not_mirrored", {{"dead_letter_id", record.id.toString()}, {"error", error}});
    }
    ++run.done;
}

void Dispatcher::releaseProgress(LaneCursor& cursor, InFlightSlice& inFlight)
{
    Sequence upTo = inFlight.slice.last;
    for (const auto& [destination, run] : inFlight.runs) {
        if (!run.rest().empty())
            upTo = std::min(upTo, run.rest()[0]->sequence - 1);
    }
    // Until the slice is done, one partition's records can be ahead of what is released.
    const auto own = inFlight.runs.find({topicOf(cursor.lane), cursor.lane.partition});
    const bool hasOffset = own != inFlight.runs.end() && (upTo == inFlight.slice.last || inFlight.runs.size() == 1);
    if (upTo > cursor.lane.acknowledged || !inFlight.refused.empty())
        m_spool.acknowledge(cursor.lane.id, upTo, std::exchange(inFlight.refused, {}),
                            hasOffset ? own->second.nextOffset : std::nullopt);
    cursor.releasedUpTo = upTo;
    if (upTo == inFlight.slice.last)
        cursor.inFlight.reset();
}

} // namespace forebay
