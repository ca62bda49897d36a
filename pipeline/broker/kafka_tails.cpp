#include "broker/kafka_tails.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/limits.h"
#include "base/log.h"

#include <charconv>

namespace forebay::kafka {
namespace {

constexpr auto roundInterval = 50ms;
constexpr auto clientsKeptFor = 10s;
// A broker that has just thawed needs a moment to append what a dead producer left in its socket, and to replicate it.
constexpr auto settleTime = 400ms;
// Kafka takes a silent replica out of the in-sync set after 30 s.
constexpr auto longestWaitForReplicas = 45s;
constexpr int readAttempts = 3;
// For brokers that put their own time on records, and for other gateways' clocks.
constexpr auto clockMargin = 2s;
constexpr auto longestScan = 20s;
// What is read of others' records, in all partitions together, past the time of our last one.
constexpr qint64 othersBytes = 128 * MiB;
constexpr qint64 bytesPerMessage = 1024; // for the work on each, whatever its size

std::string_view headerOf(const rd_kafka_message_t& message, const char* name)
{
    rd_kafka_headers_t* headers = nullptr;
    const void* value = nullptr;
    size_t size = 0;
    if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
        rd_kafka_header_get_last(headers, name, &value, &size) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return {};
    return {static_cast<const char*>(value), size};
}

} // namespace

PositionStamp::PositionStamp(const QString& spoolId, LaneId lane)
    : m_text(spoolId.left(8).toStdString() + '-' + std::to_string(int(lane)) + '-'), m_prefixBytes(m_text.size())
{
    m_text.resize(m_prefixBytes + std::numeric_limits<Sequence>::digits10 + 1);
}

std::string_view PositionStamp::of(Sequence sequence)
{
    return {m_text.data(), std::to_chars(&m_text[m_prefixBytes], m_text.data() + m_text.size(), sequence).ptr};
}

std::optional<Sequence> PositionStamp::sequenceIn(std::string_view value) const
{
    if (!value.starts_with(std::string_view(m_text).substr(0, m_prefixBytes)))
        return std::nullopt;
    return borrowed(value.substr(m_prefixBytes)).toLongLong();
}

TailReader::~TailReader()
{
    m_stopping = true;
    m_worker.stop([this] { m_clients.reset(); });
}

void TailReader::read(const TailQuery& query, std::function<void(Tail)> done)
{
    m_worker.post([this, query, done = std::move(done)] {
        m_wanted.push_back({query, done});
        if (m_clients)
            return;
        m_clients = std::make_unique<Clients>(m_settings);
        m_worker.post([this] { runRound(); });
    });
}

// The in-sync ones. Empty while the partition has no leader.
std::vector<int> TailReader::replicasOf(Destination destination) const
{
    const ClusterState& state = m_clients->cluster.state();
    const auto& replicas = state[destination.topic].replicasInSync;
    return state.reachable == true && destination.partition < std::ssize(replicas)
               ? replicas[size_t(destination.partition)]
               : std::vector<int>();
}

void TailReader::runRound()
{
    if (m_wanted.empty() && Steady::now() - m_lastUsed > clientsKeptFor) {
        m_clients.reset();
        return;
    }
    m_worker.after(roundInterval, [this] { runRound(); });
    if (m_wanted.empty() || m_stopping)
        return;

    m_clients->cluster.probe();
    std::set<int> brokers;
    for (const Wanted& wanted : m_wanted)
        std::ranges::copy(replicasOf(wanted.query.destination), std::inserter(brokers, brokers.end()));
    const std::set<int> answering = m_clients->cluster.answering(brokers);
    // All are judged before any is read, since reading takes time.
    std::vector<std::list<Wanted>::iterator> settled;
    for (auto wanted = m_wanted.begin(); wanted != m_wanted.end(); ++wanted) {
        if (hasSettled(*wanted, answering))
            settled.push_back(wanted);
    }
    for (const auto& wanted : settled) {
        if (std::optional<Tail> tail = m_stopping ? std::nullopt : tryToRead(*wanted)) {
            wanted->done(std::move(*tail));
            m_wanted.erase(wanted);
        }
    }
    m_lastUsed = Steady::now();
}

// A record cannot be read until each in-sync replica has it, so all of them must have been answering for a while.
bool TailReader::hasSettled(Wanted& wanted, const std::set<int>& answering) const
{
    const auto now = Steady::now();
    const std::vector<int> replicas = replicasOf(wanted.query.destination);
    const auto answers = [&](int broker) { return answering.contains(broker); };
    const bool allAnswer = !replicas.empty() && std::ranges::all_of(replicas, answers);
    wanted.ledSince = replicas.empty() ? std::nullopt : std::optional(wanted.ledSince.value_or(now));
    wanted.answeringSince = allAnswer ? std::optional(wanted.answeringSince.value_or(now)) : std::nullopt;
    return (allAnswer && wanted.query.untilOffset) || now - wanted.answeringSince.value_or(now) >= settleTime ||
           now - wanted.ledSince.value_or(now) >= longestWaitForReplicas;
}

std::optional<Tail> TailReader::tryToRead(Wanted& wanted)
{
    try {
        return scan(wanted.query);
    } catch (const Failure& failure) {
        wanted.answeringSince.reset();
        if (failure.code() != FailureCode::TopicUnreadable && ++wanted.failures < readAttempts)
            return std::nullopt;
        log::warning("duplicates_possible", {{"topic", topicName(m_settings, wanted.query.destination.topic)},
                                             {"partition", wanted.query.destination.partition},
                                             {"error", failure.message()}});
        return Tail{TailOutcome::Unreadable};
    }
}

Tail TailReader::scan(const TailQuery& query)
{
    Reader& reader = m_clients->reader;
    const QString& topic = topicName(m_settings, query.destination.topic);
    const int partition = query.destination.partition;
    OffsetRange range = reader.extent(topic, partition);
    Tail tail{.endOffset = range.end};
    // An offset past the end is of another cluster, or of a topic that has been made anew.
    if (query.fromOffset && *query.fromOffset <= range.end)
        range.first = std::max(range.first, *query.fromOffset);
    range.end = std::min(range.end, query.untilOffset.value_or(range.end));
    // In a lane that was idle, the offset is old, and others may have written much since.
    if (range.first < range.end)
        range.first =
            std::max(range.first, reader.offsetAt(topic, partition, query.notBefore - clockMargin).value_or(range.end));

    const PositionStamp stamp(m_spoolId, query.lane);
    const auto deadline = Steady::now() + longestScan;
    const qint64 allowance = std::max(2 * MiB, othersBytes / m_settings.partitions);
    qint64 othersSince = 0;
    Timestamp lastOwn = query.notBefore;
    reader.fetch(topic, partition, range, [&](const rd_kafka_message_t& message) {
        const Timestamp time = fromEpochMillis(rd_kafka_message_timestamp(&message, nullptr));
        if (const std::optional<Sequence> sequence = stamp.sequenceIn(headerOf(message, PositionStamp::header))) {
            if (*sequence >= query.first && *sequence <= query.last)
                tail.found[*sequence] = RecordId::fromString(textOf(headerOf(message, "forebay-record-id")));
            if (*sequence == query.last)
                return false;
            lastOwn = time;
            othersSince = 0;
        } else if (time > lastOwn + clockMargin) {
            othersSince += qint64(message.len) + bytesPerMessage;
        }
        if (othersSince > allowance || Steady::now() > deadline || m_stopping)
            tail.outcome = TailOutcome::CutShort;
        return tail.outcome == TailOutcome::Whole;
    });
    return tail;
}

} // namespace forebay::kafka
