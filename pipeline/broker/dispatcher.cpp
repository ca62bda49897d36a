#include "broker/dispatcher.h"

#include "base/bytes.h"
#include "base/invariant.h"
#include "base/limits.h"
#include "scan/scanner.h"
#include "telemetry/counters.h"

namespace forebay {
namespace {

constexpr auto retryDelay = 250ms;
constexpr auto stopPatience = 2s;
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
    // First what is still waiting gets its chance; then no new slice is sent, and those in flight get theirs.
    for (const bool lastCall : {false, true}) {
        m_worker.waitUntil(stopPatience, [&] {
            m_stopping = lastCall;
            flush();
            return m_breaker.state() == BreakerState::Open || m_windowsOut.empty();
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
                   const auto channel = m_channels.find(lane.id);
                   return channel == m_channels.end() ||
                          std::max(channel->second.released, lane.acknowledged) >= lane.last;
               });
    });
}

void Dispatcher::start(Broker& broker)
{
    m_producer = broker.makeProducer(m_worker, {.onReport = [this](const Report& report) { onReport(report); },
                                                .onProbe =
                                                    [this](bool answered) {
                                                        m_breaker.probed(answered, Steady::now());
                                                        m_breakerState = m_breaker.state();
                                                        m_pumpSoon();
                                                    }});
    m_reader = std::make_unique<LaneReader>(m_spool);
    refreshLanes();
    for (const ResumePoint& point : broker.resumePoints())
        skipWhatBrokerHolds(point);
}

void Dispatcher::skipWhatBrokerHolds(const ResumePoint& point)
{
    const auto found = m_channels.find(point.lane);
    if (found == m_channels.end() || point.sequence <= found->second.lane.acknowledged)
        return;
    // The id is compared because a spool restored from a backup uses its sequences a second time.
    Slice slice;
    try {
        slice = m_reader->read(found->second.lane, point.sequence - 1, 1);
    } catch (const Failure& failure) { // in doubt, they are sent again
        log::error("spool_read_failed", {{"lane", int(point.lane)}, {"error", failure.message()}});
    }
    if (!slice.records.empty() && slice.records[0].id == point.recordId) {
        found->second.read = point.sequence;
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
    if (before + bytes >= std::min(m_settings.batchMaxBytes, limits::tailBytes / 2)) {
        m_flushSoon();
    } else if (before == 0) {
        // A timer is void once a flush has taken the records that started it.
        m_worker.after(m_settings.flushInterval, [this, flushes = m_flushes.load()] {
            if (m_flushes == flushes)
                flush();
        });
    }
}

void Dispatcher::refreshLanes()
{
    for (const Lane& lane : m_spool.lanes()) {
        if (lane.kind != LaneKind::Store)
            m_channels[lane.id].lane = lane;
    }
}

void Dispatcher::flush()
{
    ++m_flushes;
    m_waitingBytes = 0;
    refreshLanes();
    for (auto& [id, channel] : m_channels)
        channel.due = channel.lane.last;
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
    for (const auto& [id, channel] : m_channels) {
        if (channel.inFlight && now - channel.inFlight->startedAt < stuckAfter)
            bytes += channel.inFlight->slice.bytes;
    }
    return bytes;
}

void Dispatcher::pump()
{
    if (m_breaker.state() == BreakerState::Open)
        return;
    refreshLanes();
    qint64 inFlightBytes = bytesInFlight();
    std::vector<Window> windows;
    bool behindRetiredLane = false;
    for (auto& [id, channel] : m_channels) {
        // A retired lane may hold earlier records of any partition, so it drains alone.
        if (channel.lane.kind == LaneKind::Main && behindRetiredLane)
            break;
        if (!channel.inFlight && !m_stopping && channel.read < channel.due && inFlightBytes < limits::windowsBytes) {
            sendSlice(channel);
            inFlightBytes += channel.inFlight ? channel.inFlight->slice.bytes : 0;
        }
        if (channel.inFlight)
            openWindows(channel, *channel.inFlight, windows);
        else if (channel.read < channel.due)
            pumpLater();
        behindRetiredLane = channel.lane.retired && !channel.isIdle();
    }
    if (!windows.empty())
        m_producer->send(windows);
}

void Dispatcher::sendSlice(Channel& channel)
{
    const TopicRole topic = topicOf(channel.lane);
    const int partitions = m_producer->partitions(topic);
    const bool onePartition = topic == TopicRole::Main && !channel.lane.retired;
    if (partitions == 0 || (onePartition && m_producer->windowLimit({topic, channel.lane.partition}) == 0))
        return;

    const qint64 share =
        std::min(limits::windowsBytes / (m_settings.partitions + 1), limits::windowBytes - limits::chunkBytes);
    Slice slice;
    try {
        slice = m_reader->read(channel.lane, channel.read, std::min(share, m_settings.batchMaxBytes));
    } catch (const Failure& failure) {
        log::error("spool_read_failed", {{"lane", int(channel.lane.id)}, {"error", failure.message()}});
        m_worker.noteFailure(failure.message());
        return;
    }
    channel.read = slice.last;
    InFlightSlice& inFlight =
        channel.inFlight.emplace(InFlightSlice{.slice = std::move(slice), .startedAt = Steady::now()});
    for (Record& record : inFlight.slice.records) {
        if (std::ssize(record.value) > limits::recordBytes) // a dead letter that no topic would take
            record = record.withoutValue();
        const int partition = onePartition ? channel.lane.partition : partitionOf(record.queryHash.text(), partitions);
        inFlight.parts[{topic, partition}].records.push_back(&record);
    }
    if (inFlight.parts.empty())
        releaseProgress(channel, inFlight);
}

void Dispatcher::openWindows(Channel& channel, InFlightSlice& inFlight, std::vector<Window>& windows)
{
    const auto now = Steady::now();
    for (auto& [destination, part] : inFlight.parts) {
        if (part.handedOver > 0 || part.rest().empty())
            continue;
        const size_t limit =
            std::min({part.rest().size(), m_producer->windowLimit(destination), m_breaker.allowance(now)});
        if (limit == 0 || now < part.notBefore) {
            pumpLater();
            continue;
        }
        RecordSpan records = part.rest().first(limit);
        if (const qint64 bytes = m_producer->windowBytes(); bytes > 0)
            records = leadingRecords(records, bytes);
        part.handedOver = records.size();
        part.handedOverAt = now;
        part.span = beginFlushSpan(m_tracer, records);
        m_breaker.spend(records.size());
        m_windowsOut[destination] = channel.lane.id;
        windows.push_back({destination, channel.lane.id, records});
    }
}

void Dispatcher::onReport(const Report& report)
{
    requireInvariant(m_windowsOut.contains(report.destination), "The producer reported on a window that is not out.");
    Channel& channel = m_channels.at(m_windowsOut.extract(report.destination).mapped());
    InFlightSlice& inFlight =
        channel.inFlight.value(); // NOLINT(bugprone-unchecked-optional-access): it has a window out
    Part& part = inFlight.parts.at(report.destination);
    const TopicRole topic = report.destination.topic;
    const size_t handedOver = std::exchange(part.handedOver, 0);
    requireInvariant(report.delivered <= handedOver, "The producer delivered more than it was given.");

    qint64 bytes = 0;
    for (const Record* record : part.rest().first(report.delivered))
        bytes += qint64(record->value.size());
    part.done += report.delivered;
    if (topic == TopicRole::Main && report.delivered > 0) {
        m_counters.delivered[size_t(report.destination.partition)] += qint64(report.delivered);
        m_counters.countFlush(bytes, toSeconds(Steady::now() - part.handedOverAt));
    }
    m_tracer.end(part.span, "ingest_flush", Span::Kind::Producer, report.outcome != Report::Outcome::Delivered,
                 {{"messaging.destination.name",
                   view((topic == TopicRole::Main ? m_settings.topic : m_settings.dlqTopic).toUtf8())},
                  {"messaging.destination.partition.id", std::to_string(report.destination.partition)},
                  {"messaging.batch.message_count", qint64(handedOver)}});

    if (report.outcome == Report::Outcome::Retry) {
        part.notBefore = Steady::now() + retryDelay;
        if (m_errors.change([&](auto& errors) { return std::exchange(errors[topic], report.error); }) != report.error)
            log::warning("delivery_delayed", {{"partition", report.destination.partition}, {"error", report.error}});
    } else {
        m_errors.change([&](auto& errors) { errors.erase(topic); });
    }
    if (report.outcome == Report::Outcome::Refused && handedOver == 1)
        onRefusal(inFlight, part, report.error);
    releaseProgress(channel, inFlight);
    m_pumpSoon();
}

void Dispatcher::onRefusal(InFlightSlice& inFlight, Part& part, const QString& error)
{
    Record& record = inFlight.slice.records[size_t(part.rest()[0] - inFlight.slice.records.data())];
    if (!record.rejection) {
        Scanner scanner;
        scanner.scanFirst(record.value);
        inFlight.refused.emplace_back(record).rejection = std::make_shared<Rejection>(Rejection{
            Reason::BrokerDispatchFailed, error.toStdString(), 0, quotable(scanner.envelopeText("plan_version"))});
    } else if (!record.valueOmitted) {
        record = record.withoutValue();
        return;
    } else {
        log::warning("dead_letter_not_mirrored", {{"dead_letter_id", record.id.toString()}, {"error", error}});
    }
    ++part.done;
}

void Dispatcher::releaseProgress(Channel& channel, InFlightSlice& inFlight)
{
    Sequence upTo = inFlight.slice.last;
    for (const auto& [destination, part] : inFlight.parts) {
        if (!part.rest().empty())
            upTo = std::min(upTo, part.rest()[0]->sequence - 1);
    }
    if (upTo > channel.lane.acknowledged || !inFlight.refused.empty())
        m_spool.acknowledge(channel.lane.id, upTo, std::exchange(inFlight.refused, {}));
    channel.released = upTo;
    if (upTo == inFlight.slice.last)
        channel.inFlight.reset();
}

} // namespace forebay
