#include "api/record_finder.h"
#include "api/route.h"
#include "base/format.h"
#include "broker/dispatcher.h"
#include "broker/stranded_records.h"
#include "crypto/ids.h"
#include "protocol/topics.h"

namespace forebay::api {
namespace {

std::optional<qint64> offsetOrNull(const Offsets& offsets, int partition)
{
    return offsets.contains(partition) ? std::optional(offsets.at(partition)) : std::nullopt;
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
    const Offsets firsts = broker.offsets(topic, OffsetBound::First);
    const Offsets ends = broker.offsets(topic, OffsetBound::End);
    protocol::Topic described{.topic = topic, .groups = broker.groups(topic)};
    for (int partition = 0, count = broker.partitionCount(topic); partition < count; ++partition)
        described.partitions.push_back({partition, offsetOrNull(firsts, partition), offsetOrNull(ends, partition)});
    return jsonResponse(described);
}

protocol::TopicRecord topicRecord(const Message& message, qint64 valueBytes)
{
    protocol::TopicRecord record{.offset = message.offset,
                                 .timestamp = message.timestamp,
                                 .key = QString::fromUtf8(message.key),
                                 .size = message.value.size(),
                                 .valueBase64 = {message.value.left(valueBytes)}};
    for (const auto& [name, value] : message.headers)
        record.headers[QString::fromUtf8(name)] = QString::fromUtf8(value);
    return record;
}

http::Response readRecords(const Call& call)
{
    const auto query = call.query<protocol::RecordQuery>();
    const auto limit = int(std::min<qint64>(query.limit.value_or(limits::defaultPageItems), limits::topicPageRecords));
    const int partition = partitionNamed(call.parameters[1]);
    const MessagePage read = call.services.broker.read(call.parameters[0], partition, query.offset.value_or(0), limit);

    protocol::RecordPage page{.nextOffset = read.nextOffset};
    for (const Message& message : read.messages)
        page.items.push_back(topicRecord(message, query.valueBytes.value_or(limits::requestBytes)));
    for (const OffsetRange& range : read.missing)
        page.missing.push_back({range.first, range.end});
    return jsonResponse(page);
}

http::Response searchRecords(const Call& call)
{
    call.refuseUnknownParameters<protocol::RecordSearch>();
    const auto search = call.query<protocol::RecordSearch>();
    if (!search.cursor)
        call.services.dispatcher.catchUp(); // or what waits for its batch would count as spooled
    return jsonResponse(findRecords(call, search));
}

http::Response readGroup(const Call& call)
{
    protocol::ConsumerGroup group{call.parameters[0], requireSlug("group", call.parameters[1])};
    for (const auto& [partition, offset] : call.services.broker.committed(group.topic, group.group))
        group.offsets[QString::number(partition)] = offset;
    return jsonResponse(group);
}

http::Response commitGroup(const Call& call)
{
    Broker& broker = call.services.broker;
    const auto request = call.body<protocol::CommitRequest>();
    const Offsets ends = broker.offsets(call.parameters[0], OffsetBound::End);
    Offsets offsets;
    for (const auto& [name, offset] : request.offsets) {
        const int partition = partitionNamed(name);
        if (!ends.contains(partition))
            throw Failure::notFound("partition " + name + " that can be reached");
        // An offset past the end would count records as read before they come, and the embedded broker would drop them.
        if (offset < 0 || offset > ends.at(partition))
            throw Failure::invalid(name,
                                   name + QString(" must be a whole number from 0 to %1.").arg(ends.at(partition)));
        offsets[partition] = offset;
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

template <StrandedRecords::Fate Fate>
http::Response takeStranded(const Call& call)
{
    StrandedRecords& stranded = call.services.stranded;
    const auto deadline = Steady::now() + 5s;
    qint64 records = stranded.step(Fate);
    while (stranded.count() > 0 && Steady::now() < deadline && !call.services.lifecycle.stopping)
        records += stranded.step(Fate);
    if (records > 0)
        call.auditIfPossible(Fate == StrandedRecords::Fate::Forward ? "forward_embedded" : "discard_embedded",
                             {{"count", records}, {"gateway_id", call.services.location.gatewayId}});
    return jsonResponse(protocol::StrandedStep{records, stranded.count()});
}

} // namespace

Routes topicRoutes()
{
    return {
        {"GET", "/api/v1/records", Audience::Operators, Scope::Gateway, searchRecords},
        {"GET", "/api/v1/topics/{topic}", Audience::Readers, Scope::Gateway, describeTopic},
        {"GET", "/api/v1/topics/{topic}/partitions/{partition}/records", Audience::Operators, Scope::Gateway,
         readRecords},
        {"GET", "/api/v1/topics/{topic}/groups/{group}", Audience::Readers, Scope::Gateway, readGroup},
        {"PUT", "/api/v1/topics/{topic}/groups/{group}", Audience::Operators, Scope::Gateway, commitGroup},
        {"DELETE", "/api/v1/topics/{topic}/groups/{group}", Audience::Operators, Scope::Gateway, forgetGroup},
        {"POST", "/api/v1/embedded:forward", Audience::Operators, Scope::Gateway,
         takeStranded<StrandedRecords::Fate::Forward>},
        {"POST", "/api/v1/embedded:discard", Audience::Operators, Scope::Gateway,
         takeStranded<StrandedRecords::Fate::Discard>},
    };
}

} // namespace forebay::api
