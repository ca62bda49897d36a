#include "base/format.h"
#include "base/limits.h"
#include "commands/command.h"
#include "commands/stop_signals.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

constexpr auto tailInterval = 200ms;

// A line of `consume --json`.
struct PrintedRecord : protocol::TopicRecord
{
    int partition = 0;
};
BOOST_DESCRIBE_STRUCT(PrintedRecord, (protocol::TopicRecord), (partition))

class Consumer

{
public:
    explicit Consumer(Invocation& invocation)
        : m_api(invocation.api()),
          m_asJson(invocation.wantsJson()),
          m_left(invocation.option<protocol::Bounded<1>>("limit").value_or(std::numeric_limits<qint64>::max())),
          m_topic(invocation.has("topic") ? invocation.value("topic") : m_api.call(client::whoAmI()).value.topic),
          m_group(invocation.option("group"))
    {
        if (!m_group)
            return;
        const protocol::ConsumerGroup group = m_api.call(client::readGroup(m_topic, *m_group)).value;
        for (const auto& [partition, offset] : group.offsets)
            m_positions[partition.toInt()] = offset;
    }

    bool isDone() const { return m_left == 0 || StopSignals::received(); }

    // Throws a Failure if it has passed over lost records.
    Exit finish() const
    {
        if (m_missing > 0)
            throw Failure::damaged(formatCount(m_missing, "record") +
                                   " could not be read. `forebay damage` has the report.");
        return Exit::Done;
    }

    // Reads each partition to where it ends now, and returns how many of them could not be reached.
    int catchUp()
    {
        int unreachable = 0;
        const protocol::Topic topic = m_api.call(client::readTopic(m_topic)).value;
        for (const auto& [partition, firstOffset, endOffset] : topic.partitions) {
            unreachable += endOffset ? 0 : 1;
            // Also for an empty partition, so that the group has an offset, and a lag, in each.
            if (!m_positions.contains(partition) && firstOffset)
                moveTo(partition, *firstOffset);
            while (!isDone() && m_positions.value(partition) < endOffset.value_or(0))
                readPage(partition);
        }
        return unreachable;
    }

private:
    void readPage(int partition)
    {
        const protocol::RecordQuery query{m_positions.value(partition),
                                          std::min<qint64>(m_left, limits::topicPageRecords)};
        const protocol::RecordPage page = m_api.call(client::readRecords(m_topic, partition, query)).value;
        for (const protocol::TopicRecord& record : page.items) {
            printBytes((m_asJson ? protocol::encode(PrintedRecord{record, partition}) : record.valueBase64.bytes) +
                       '\n');
            --m_left;
        }
        for (const auto& [first, end] : page.missing) {
            m_missing += end - first;
            tell(QString("Partition %1 lacks %2 from offset %3: they were lost to damage on the gateway's disk.")
                     .arg(QString::number(partition), formatCount(end - first, "record"), QString::number(first)));
        }
        flushOutput(); // before the commit, so that nothing counts as read that was not written
        moveTo(partition, page.nextOffset);
    }

    void moveTo(int partition, qint64 offset)
    {
        m_positions[partition] = offset;
        if (m_group)
            m_api.call(client::commitGroup(m_topic, *m_group, {.offsets = {{QString::number(partition), offset}}}));
    }

    client::ApiClient& m_api;
    const bool m_asJson;
    qint64 m_left;
    qint64 m_missing = 0;
    const QString m_topic;
    const std::optional<QString> m_group;
    QMap<int, qint64> m_positions;
};

Exit consume(Invocation& invocation)
{
    Consumer consumer(invocation);
    if (!invocation.has("follow")) {
        if (const int unreachable = consumer.catchUp(); unreachable > 0)
            throw Failure(Status::Unavailable, FailureCode::PartitionLeaderless,
                          QString("%1 of the partitions have no leader, and were not read.").arg(unreachable));
        return consumer.finish();
    }
    for (bool waiting = false; !consumer.isDone(); StopSignals::sleep(tailInterval)) {
        try {
            consumer.catchUp();
            waiting = false;
        } catch (const Failure& failure) {
            if (!failure.worthRetrying() || std::ferror(stdout) != 0)
                throw;
            if (!std::exchange(waiting, true))
                tell("Waiting to retry. " + failure.message());
        }
    }
    return consumer.finish();
}

} // namespace

Commands consumeCommands()
{
    return {{"consume",
             "",
             "Prints the records on a topic, one a line, from either broker",
             [](Invocation& invocation) {
                 // Stopped between pages, so that what was printed is also committed.
                 const std::unique_ptr<StopSignals> stopSignals =
                     invocation.has("follow") ? std::make_unique<StopSignals>(StopSignals::Effect::OnlyNote) : nullptr;
                 return consume(invocation);
             },
             {{"topic", "TOPIC", "By default the gateway's main topic"},
              {"group", "GROUP", "Start where this group stopped, and commit what is printed"},
              {"follow", "", "Keep waiting for more"},
              {"limit", "N", "Stop after this many"}}}};
}

} // namespace forebay::commands
