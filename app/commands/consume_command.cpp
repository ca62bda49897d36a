#include "base/format.h"
#include "base/limits.h"
#include "commands/command.h"
#include "commands/stop_signals.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using client::Request;

constexpr auto tailInterval = 200ms;

class Consumer
{
public:
    explicit Consumer(Invocation& invocation)
        : m_api(invocation.api()),
          m_asJson(invocation.wantsJson()),
          m_left(invocation.number("limit", 1).value_or(std::numeric_limits<qint64>::max()))
    {
        const QString topic = invocation.has("topic") ? invocation.value("topic")
                                                      : m_api.json(Request::get("whoami")).value("topic").toString();
        m_topicPath = "topics/" + client::segment(topic);
        if (invocation.has("group")) {
            m_groupPath = m_topicPath + "/groups/" + client::segment(invocation.value("group"));
            m_positions = m_api.json(Request::get(m_groupPath)).value("offsets").toObject();
        }
    }

    bool isSated() const { return m_left == 0 || StopSignals::received(); }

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
        for (const QJsonValue partition : m_api.json(Request::get(m_topicPath)).value("partitions").toArray()) {
            const QString index = QString::number(partition["partition"].toInt());
            unreachable += partition["end_offset"].isNull() ? 1 : 0;
            // Also for an empty partition, so that the group has a place, and a lag, in each.
            if (!m_positions.contains(index) && !partition["first_offset"].isNull())
                moveTo(index, partition["first_offset"].toInteger());
            while (!isSated() && m_positions.value(index).toInteger() < partition["end_offset"].toInteger())
                readPage(index);
        }
        return unreachable;
    }

private:
    void readPage(const QString& partition)
    {
        const QJsonObject page =
            m_api.json(Request::get(m_topicPath + "/partitions/" + partition + "/records",
                                    {{"offset", QString::number(m_positions.value(partition).toInteger())},
                                     {"limit", QString::number(std::min<qint64>(m_left, limits::topicPageRecords))}}));
        for (const QJsonValue item : page["items"].toArray()) {
            if (m_asJson)
                printJson(merged(item.toObject(), {{"partition", partition.toInt()}}));
            else
                printBytes(QByteArray::fromBase64(item["value_base64"].toString().toLatin1()) + '\n');
            --m_left;
        }
        for (const QJsonValue range : page["missing"].toArray()) {
            const qint64 first = range["first_offset"].toInteger();
            const qint64 count = range["end_offset"].toInteger() - first;
            m_missing += count;
            tell(QString("Partition %1 lacks %2 from offset %3: they were lost to damage on the gateway's disk.")
                     .arg(partition, formatCount(count, "record"), QString::number(first)));
        }
        flushOutput(); // before the commit, so that nothing counts as read that was not written
        moveTo(partition, page["next_offset"].toInteger());
    }

    void moveTo(const QString& partition, qint64 offset)
    {
        m_positions[partition] = offset;
        if (!m_groupPath.isEmpty())
            m_api.json(
                {"PUT", m_groupPath, {}, toJsonText(QJsonObject{{"offsets", QJsonObject{{partition, offset}}}})});
    }

    client::ApiClient& m_api;
    const bool m_asJson;
    qint64 m_left;
    qint64 m_missing = 0;
    QString m_topicPath;
    QString m_groupPath;
    QJsonObject m_positions;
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
    for (bool waiting = false; !consumer.isSated(); StopSignals::sleep(tailInterval)) {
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
