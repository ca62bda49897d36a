#include "pages/send/arrival_watch.h"

#include "crypto/ids.h"

namespace forebay::ui {
namespace {

QString mainTopicOf(const Session& session)
{
    return session.identity() ? session.identity()->topic : QString();
}

} // namespace

ArrivalWatch::ArrivalWatch(Session& session) : m_session(session), m_request(session)
{
    m_timer.setSingleShot(true);
    QObject::connect(&m_timer, &QTimer::timeout, [this] { poll(); });
}

void ArrivalWatch::stop()
{
    m_timer.stop();
    m_request.abandon();
}

void ArrivalWatch::prepare(const std::function<void(const QByteArray&)>& send)
{
    stop();
    m_offsets.clear();
    m_traceId = newUuid().remove('-');
    const QByteArray traceparent = ("00-" + m_traceId + '-' + m_traceId.right(16) + "-01").toLatin1();
    if (!m_session.denialReason(Permission::OperateGateway).isEmpty()) {
        send(traceparent);
        return;
    }
    m_request.send(client::readTopic(mainTopicOf(m_session)), [this, send, traceparent](const auto& reply) {
        for (const protocol::TopicPartition& partition : reply.value.partitions) {
            if (partition.endOffset)
                m_offsets[partition.partition] = *partition.endOffset;
        }
        send(traceparent);
    });
}

void ArrivalWatch::follow(const QMap<int, qint64>& expectedByPartition, std::function<void(int, qint64)> onArrival)
{
    m_expected = expectedByPartition;
    m_onArrival = std::move(onArrival);
    poll();
}

void ArrivalWatch::poll()
{
    m_expected.removeIf([&](const auto& entry) { return entry.value() <= 0 || !m_offsets.contains(entry.key()); });
    if (m_expected.isEmpty())
        return;
    const auto next = m_expected.upperBound(m_lastPolled);
    const int partition = m_lastPolled = next == m_expected.end() ? m_expected.firstKey() : next.key();
    const protocol::RecordQuery query{.offset = m_offsets[partition], .limit = 500, .valueBytes = 0};
    m_request.send(client::readRecords(mainTopicOf(m_session), partition, query), [this, partition](const auto& reply) {
        for (const protocol::TopicRecord& record : reply.value.items) {
            const auto trace = record.headers.find("traceparent");
            if (trace != record.headers.end() && trace->second.contains(m_traceId) && m_expected[partition]-- > 0)
                m_onArrival(partition, record.offset);
        }
        if (!reply.failure)
            m_offsets[partition] = reply.value.nextOffset;
        m_timer.start(reply.value.items.empty() ? 200ms : 0ms);
    });
}

} // namespace forebay::ui
