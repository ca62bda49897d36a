#include "pages/send/arrival_watch.h"

#include "crypto/ids.h"

namespace forebay::ui {
namespace {

QString topicPathOf(const Session& session)
{
    return "topics/" + client::segment(session.identity()["topic"].toString());
}

} // namespace

ArrivalWatch::ArrivalWatch(Session& session) : m_session(session), m_request(session)
{
    m_timer.setSingleShot(true);
    QObject::connect(&m_timer, &QTimer::timeout, [this] { look(); });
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
    if (!m_session.forbids(Permission::OperateGateway).isEmpty()) {
        send(traceparent);
        return;
    }
    m_request.ask(client::Request::get(topicPathOf(m_session)), [this, send, traceparent](const client::Reply& reply) {
        for (const QJsonValue partition : reply.json().value("partitions").toArray()) {
            if (partition["end_offset"].isDouble())
                m_offsets[partition["partition"].toInt()] = partition["end_offset"].toInteger();
        }
        send(traceparent);
    });
}

void ArrivalWatch::follow(const QMap<int, qint64>& expectedByPartition, std::function<void(int, qint64)> onArrival)
{
    m_expected = expectedByPartition;
    m_onArrival = std::move(onArrival);
    look();
}

void ArrivalWatch::look()
{
    m_expected.removeIf([&](const auto& entry) { return entry.value() <= 0 || !m_offsets.contains(entry.key()); });
    if (m_expected.isEmpty())
        return;
    const auto next = m_expected.upperBound(m_lastLookedAt);
    const int partition = m_lastLookedAt = next == m_expected.end() ? m_expected.firstKey() : next.key();
    const client::Query query = {
        {"offset", QString::number(m_offsets[partition])}, {"limit", "500"}, {"value_bytes", "0"}};
    m_request.ask(
        client::Request::get(topicPathOf(m_session) + "/partitions/" + QString::number(partition) + "/records", query),
        [this, partition](const client::Reply& reply) {
            const QJsonObject page = reply.json();
            for (const QJsonValue record : page["items"].toArray()) {
                if (record["headers"]["traceparent"].toString().contains(m_traceId) && m_expected[partition]-- > 0)
                    m_onArrival(partition, record["offset"].toInteger());
            }
            m_offsets[partition] = page["next_offset"].toInteger(m_offsets[partition]);
            m_timer.start(page["items"].toArray().isEmpty() ? 200ms : 0ms);
        });
}

} // namespace forebay::ui
