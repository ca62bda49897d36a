#include "api/route.h"
#include "base/format.h"
#include "broker/dispatcher.h"
#include "crypto/ids.h"

namespace forebay::api {
namespace {

QJsonValue offsetOrNull(const Offsets& offsets, int partition)
{
    return offsets.contains(partition) ? QJsonValue(offsets.at(partition)) : QJsonValue();
}

int partitionNamed(const QString& text)
{
    bool isNumber = false;
    const int partition = text.toInt(&isNumber);
    if (!isNumber || partition < 0)
        throw Failure::notFound("partition " + escapeControls(elided(text, 20)));
    return partition;
}

http::Response describeTopic(const Call& call)
{
    Broker& broker = call.services.broker;
    const QString& topic = call.parameters[0];
    call.services.dispatcher.catchUp();
    const Offsets firsts = broker.offsets(topic, Edge::First);
    const Offsets ends = broker.offsets(topic, Edge::End);
    QJsonArray partitions;
    for (int partition = 0, count = broker.partitionCount(topic); partition < count; ++partition)
        partitions.append(QJsonObject{{"partition", partition},
                                      {"first_offset", offsetOrNull(firsts, partition)},
                                      {"end_offset", offsetOrNull(ends, partition)}});
    return jsonResponse(
        {{"topic", topic}, {"partitions", partitions}, {"groups", QJsonArray::fromStringList(broker.groups(topic))}});
}

http::Response readRecords(const Call& call)
{
    const qint64 offset = call.queryNumber("offset", 0, 0);
    const auto limit =
        int(std::min<qint64>(call.queryNumber("limit", limits::defaultPageItems, 1), limits::topicPageRecords));
    const qint64 valueBytes = call.queryNumber("value_bytes", limits::requestBytes, 0);
    const MessagePage page =
        call.services.broker.read(call.parameters[0], partitionNamed(call.parameters[1]), offset, limit);

    // The values go in as text, because QJsonDocument would copy each of them three times.
    QByteArray body = R"({"items":[)";
    body.reserve(page.bytes * 4 / 3 + std::ssize(page.messages) * 512);
    for (const Message& message : page.messages) {
        QJsonObject headers;
        for (const auto& [name, value] : message.headers)
            headers[QString::fromUtf8(name)] = QString::fromUtf8(value);
        body += toJsonText(QJsonObject{{"offset", message.offset},
                                       {"timestamp", formatTime(message.timestamp)},
                                       {"key", QString::fromUtf8(message.key)},
                                       {"headers", headers},
                                       {"size", message.value.size()}})
                    .chopped(1);
        body.append(R"(,"value_base64":")")
            .append(message.value.left(valueBytes).toBase64())
            .append(&message == &page.messages.back() ? "\"}" : "\"},");
    }
    const QJsonArray missing = toJsonArray(page.missing, [](const OffsetRange& range) {
        return QJsonObject{{"first_offset", range.first}, {"end_offset", range.end}};
    });
    return {.body = body.append(R"(],"missing":)" + toJsonText(missing) + R"(,"next_offset":)" +
                                QByteArray::number(page.nextOffset) + "}\n")};
}

http::Response readGroup(const Call& call)
{
    QJsonObject offsets;
    for (const auto& [partition, offset] :
         call.services.broker.committed(call.parameters[0], requireSlug("group", call.parameters[1])))
        offsets[QString::number(partition)] = offset;
    return jsonResponse({{"topic", call.parameters[0]}, {"group", call.parameters[1]}, {"offsets", offsets}});
}

http::Response commitGroup(const Call& call)
{
    Broker& broker = call.services.broker;
    const QJsonObject given = JsonFields(call.json(), {"offsets"}).object("offsets");
    const Offsets ends = broker.offsets(call.parameters[0], Edge::End);
    Offsets offsets;
    for (const QString& name : given.keys()) {
        const int partition = partitionNamed(name);
        if (!ends.contains(partition))
            throw Failure::notFound("partition " + name + " that can be reached");
        // An offset past the end would count records as read before they come, and the embedded broker would drop them.
        offsets[partition] = JsonFields(given).integer(name, 0, ends.at(partition)).value_or(0);
    }
    if (!offsets.empty())
        broker.commit(call.parameters[0], requireSlug("group", call.parameters[1]), offsets);
    return noContent();
}

http::Response forgetGroup(const Call& call)
{
    call.services.broker.forgetGroup(call.parameters[0], call.parameters[1]);
    return noContent();
}

} // namespace

Routes topicRoutes()
{
    return {
        {"GET", "/api/v1/topics/{topic}", Audience::Readers, Scope::Gateway, describeTopic},
        {"GET", "/api/v1/topics/{topic}/partitions/{partition}/records", Audience::Operators, Scope::Gateway,
         readRecords},
        {"GET", "/api/v1/topics/{topic}/groups/{group}", Audience::Readers, Scope::Gateway, readGroup},
        {"PUT", "/api/v1/topics/{topic}/groups/{group}", Audience::Operators, Scope::Gateway, commitGroup},
        {"DELETE", "/api/v1/topics/{topic}/groups/{group}", Audience::Operators, Scope::Gateway, forgetGroup},
    };
}

} // namespace forebay::api
