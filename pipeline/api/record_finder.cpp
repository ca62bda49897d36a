#include "api/record_finder.h"

#include "base/bytes.h"
#include "base/date_time.h"
#include "base/limits.h"
#include "broker/broker.h"
#include "deadletters/queries.h"
#include "spool/lane_reader.h"

#include <QUuid>

namespace forebay::api {
namespace {

using protocol::FoundRecord;
using protocol::RecordState;

constexpr auto searchTimePerCall = 1s;
// How long after it was accepted a record is on the topic, outside an outage; and how far clocks may differ.
constexpr auto usualDeliveryTime = 3s;

struct SearchPosition
{
    // LateOnTopic is the rest of each partition, past the time that was asked for, where an outage may have put them.
    enum Stage { InSpool, AmongDeadLetters, OnTopic, LateOnTopic, Done };

    int stage = InSpool;
    // A lane or a partition, and the sequence or offset within it; -1 before the first.
    int part = 0;
    qint64 at = -1;

    static SearchPosition in(const QString& cursor)
    {
        const QStringList numbers = cursor.split('_');
        const SearchPosition read{numbers[0].toInt(), numbers.value(1).toInt(), numbers.value(2).toLongLong()};
        if (read.text() != cursor || read.stage < InSpool || read.stage >= Done || read.part < 0 || read.at < -1)
            throw Failure::invalid("cursor", "cursor must be one that an earlier answer gave.");
        return read;
    }

    QString text() const { return QString("%1_%2_%3").arg(stage).arg(part).arg(at); }
};

QString headerIn(const Message& message, const char* name)
{
    const auto found = std::ranges::find_if(message.headers, [&](const auto& header) { return header.first == name; });
    return found == message.headers.end() ? QString() : QString::fromUtf8(found->second);
}

class RecordFinder
{
public:
    RecordFinder(const Call& call, protocol::RecordSearch search)
        : m_call(call),
          m_search(std::move(search)),
          m_position(m_search.cursor ? SearchPosition::in(*m_search.cursor) : SearchPosition())
    {
    }

    protocol::FoundRecords run()
    {
        try {
            while (m_position.stage != SearchPosition::Done && !isPageComplete())
                step();
        } catch (const Failure&) {
            // What the spool holds is worth telling while Kafka is away. The next call meets the failure again.
            if (m_found.items.empty())
                throw;
        }
        if (m_position.stage != SearchPosition::Done)
            m_found.cursor = m_position.text();
        return std::move(m_found);
    }

private:
    bool isFull() const
    {
        return std::ssize(m_found.items) >=
               std::min<qint64>(m_search.limit.value_or(limits::defaultPageItems), limits::topicPageRecords);
    }

    bool isPageComplete() const { return isFull() || Steady::now() > m_deadline || m_pausesBeforeLate; }

    void step()
    {
        if (m_position.stage == SearchPosition::InSpool)
            stepInSpool();
        else if (m_position.stage == SearchPosition::AmongDeadLetters)
            stepAmongDeadLetters();
        else
            stepOnTopic();
    }

    void nextPart() { m_position = {m_position.stage, m_position.part + 1}; }
    void nextStage() { m_position = {m_position.stage + 1}; }

    bool mayHold(int partition, int partitions) const
    {
        return !m_search.queryHash || partitionOf(view(m_search.queryHash->toLatin1()), partitions) == partition;
    }

    void offer(const FoundRecord& record, const QString& tenant)
    {
        const bool matches = (!m_search.queryHash || record.queryHash == *m_search.queryHash) &&
                             (!m_search.source || record.source == *m_search.source) &&
                             record.recordId == m_search.recordId.value_or(record.recordId) &&
                             record.acceptedAt >= m_search.since.value_or(Timestamp::min()) &&
                             record.acceptedAt < m_search.until.value_or(Timestamp::max()) &&
                             (m_call.namedTenant.empty() || tenant == textOf(m_call.namedTenant));
        if (matches)
            m_found.add(record);
    }

    // A lane is in the order of time, so the start is found by halving.
    Sequence sequenceBeforeSince(LaneReader& reader, const Lane& lane) const
    {
        Sequence before = lane.acknowledged;
        for (Sequence after = m_search.since ? lane.last : before; before < after;) {
            const Sequence middle = before + (after - before) / 2;
            const Slice slice = reader.read(lane, middle, 1);
            if (!slice.records.empty() && slice.records.back().acceptedAt < m_search.since)
                before = slice.last;
            else
                after = middle;
        }
        return before;
    }

    void stepInSpool()
    {
        const std::vector<Lane> lanes = m_call.services.spool.lanes();
        const auto lane = std::ranges::find_if(lanes, [&](const Lane& each) {
            return int(each.id) >= m_position.part && each.records() > 0 && each.kind != LaneKind::DlqTopic &&
                   (each.kind != LaneKind::Main || each.retired || mayHold(each.partition, each.partitionCount));
        });
        if (lane == lanes.end())
            return nextStage();
        LaneReader reader(m_call.services.spool);
        if (int(lane->id) != m_position.part || m_position.at < 0)
            m_position = {m_position.stage, int(lane->id), sequenceBeforeSince(reader, *lane)};
        const Slice slice = reader.read(*lane, m_position.at, MiB);
        for (const Record& record : slice.records) {
            if (isFull())
                return;
            if (record.acceptedAt >= m_search.until.value_or(Timestamp::max()))
                return nextPart();
            const bool hasPartition = lane->kind == LaneKind::Main && !lane->retired;
            offer({record.id.toString(), RecordState::Spooled, protocol::nullIfEmpty(textOf(record.queryHash.text())),
                   textOf(record.origin.source), record.acceptedAt,
                   hasPartition ? std::optional(lane->partition) : std::nullopt},
                  textOf(record.origin.tenant));
            m_position.at = record.sequence;
        }
        m_position.at = slice.last;
        if (slice.last >= lane->last)
            nextPart();
    }

    std::vector<protocol::DeadLetter> lettersFrom(qint64 offset) const
    {
        Store& store = m_call.services.store;
        if (!m_search.recordId) {
            const protocol::DeadLetterFilter filter{.queryHash = m_search.queryHash,
                                                    .source = m_search.source,
                                                    .since = m_search.since,
                                                    .until = m_search.until};
            return deadletters::list(store, {.filter = filter, .scope = m_call.scope()},
                                     protocol::PageQuery{.offset = offset}, m_call.request->isAbandoned)
                .items;
        }
        try {
            if (offset == 0)
                return {
                    deadletters::readWithHistory(store, deadletters::seqOf(store, *m_search.recordId, m_call.scope()))};
        } catch (const Failure& failure) {
            if (failure.status() != Status::NotFound)
                throw;
        }
        return {};
    }

    void stepAmongDeadLetters()
    {
        m_position.at = std::max<qint64>(m_position.at, 0);
        const std::vector<protocol::DeadLetter> letters = lettersFrom(m_position.at);
        if (letters.empty())
            return nextStage();
        for (const protocol::DeadLetter& letter : letters) {
            if (isFull())
                return;
            // One that was replayed is found where it has gone.
            if (letter.state != protocol::LetterState::Replayed)
                offer({letter.id, RecordState::DeadLetter, letter.queryHash, letter.source, letter.receivedAt},
                      letter.tenantId);
            ++m_position.at;
        }
    }

    OffsetRange rangeToSearch(int partition)
    {
        Broker& broker = m_call.services.broker;
        const QString& topic = m_call.services.settings.topic;
        constexpr qint64 end = std::numeric_limits<qint64>::max();
        const auto offsetAt = [&](Timestamp time) { return broker.offsetAt(topic, partition, time).value_or(end); };
        const auto usualEnd = [&] { return m_search.until ? offsetAt(*m_search.until + usualDeliveryTime) : end; };
        if (m_position.stage == SearchPosition::LateOnTopic)
            return {m_position.at < 0 ? usualEnd() : m_position.at, end};
        return {m_position.at < 0 && m_search.since ? offsetAt(*m_search.since - usualDeliveryTime)
                                                    : std::max<qint64>(m_position.at, 0),
                usualEnd()};
    }

    void stepOnTopic()
    {
        const Settings& settings = m_call.services.settings;
        const int partition = m_position.part;
        if (partition >= m_call.services.broker.partitionCount(settings.topic)) {
            // The rest may be far longer, and the caller can well be content with what has been found.
            m_pausesBeforeLate = m_search.until && !m_found.items.empty();
            m_position = {m_search.until ? m_position.stage + 1 : SearchPosition::Done};
            return;
        }
        if (!mayHold(partition, settings.partitions))
            return nextPart();
        const auto [first, end] = rangeToSearch(partition);
        if (first >= end)
            return nextPart();
        const MessagePage page =
            m_call.services.broker.read(settings.topic, partition, first, limits::topicPageRecords);
        m_position.at = first;
        for (const Message& message : page.messages) {
            if (isFull())
                return;
            if (message.offset >= end)
                return nextPart();
            offerMessage(message, partition);
            m_position.at = message.offset + 1;
        }
        m_position.at = page.nextOffset;
        if (page.nextOffset <= first)
            nextPart();
    }

    void offerMessage(const Message& message, int partition)
    {
        if (m_search.queryHash && message.key != m_search.queryHash->toLatin1())
            return;
        offer({headerIn(message, "forebay-record-id"), RecordState::Delivered, QString::fromUtf8(message.key),
               protocol::nullIfEmpty(headerIn(message, "forebay-source")),
               parseTime(headerIn(message, "forebay-accepted-at").toStdString(), TimeSyntax::Rfc3339)
                   .value_or(message.timestamp),
               partition, message.offset},
              headerIn(message, "tenant_id"));
    }

    const Call& m_call;
    const protocol::RecordSearch m_search;
    const Steady::time_point m_deadline = Steady::now() + searchTimePerCall;
    SearchPosition m_position;
    protocol::FoundRecords m_found;
    bool m_pausesBeforeLate = false;
};

} // namespace

protocol::FoundRecords findRecords(const Call& call, const protocol::RecordSearch& search)
{
    protocol::RecordSearch tidied = search;
    if (search.queryHash)
        tidied.queryHash = requireQueryHash(search.queryHash->toLower());
    if (search.recordId && QUuid::fromString(*search.recordId).isNull())
        throw Failure::invalid("record_id", "record_id must be a UUID.");
    if (search.recordId)
        tidied.recordId = RecordId::fromString(*search.recordId).toString();
    return RecordFinder(call, tidied).run();
}

} // namespace forebay::api
