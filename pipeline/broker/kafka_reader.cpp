#include "broker/kafka_reader.h"

#include "base/bytes.h"
#include "base/failure.h"

#include <QScopeGuard>

namespace forebay::kafka {
namespace {

constexpr int readTimeoutMs = 3000;
constexpr size_t keptClients = 4;

void requireSuccess(rd_kafka_resp_err_t error, const QString& doing)
{
    if (error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        throw Failure(Status::Unavailable, FailureCode::TopicUnreadable,
                      "Kafka does not let this client read the topic.");
    if (error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED)
        throw Failure(Status::Unavailable, FailureCode::GroupForbidden,
                      "Kafka does not let this client use the group.");
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR)
        throw Failure(Status::Unavailable, FailureCode::BrokerUnavailable,
                      QString("Kafka failed to %1: %2.").arg(doing, rd_kafka_err2str(error)));
}

PartitionListPtr listOf(const QString& topic, const Offsets& offsets)
{
    PartitionListPtr list(rd_kafka_topic_partition_list_new(int(offsets.size())));
    for (const auto& [partition, offset] : offsets)
        rd_kafka_topic_partition_list_add(list.get(), topic.toUtf8(), partition)->offset = offset;
    return list;
}

Offsets knownOffsets(const PartitionListPtr& list)
{
    Offsets offsets;
    for (const rd_kafka_topic_partition_t& entry : std::span(list->elems, size_t(list->cnt))) {
        if (entry.err == RD_KAFKA_RESP_ERR_NO_ERROR && entry.offset >= 0)
            offsets[entry.partition] = entry.offset;
    }
    return offsets;
}

// Returns whether Kafka has denied the group. librdkafka tells of that only here, and lets the request time out.
bool takeGroupErrors(const Client& client)
{
    bool isDenied = false;
    while (const MessagePtr error{rd_kafka_consumer_poll(client.handle(), 0)})
        isDenied = isDenied || error->err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED;
    return isDenied;
}

QByteArray bytesAt(const void* data, size_t size)
{
    return copyOf({static_cast<const char*>(data), size});
}

Message messageOf(const rd_kafka_message_t& fetched)
{
    Message message{fetched.offset,
                    fromEpochMillis(rd_kafka_message_timestamp(&fetched, nullptr)),
                    bytesAt(fetched.key, fetched.key_len),
                    {},
                    bytesAt(fetched.payload, fetched.len)};
    rd_kafka_headers_t* headers = nullptr;
    if (rd_kafka_message_headers(&fetched, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return message;
    const char* name = nullptr;
    const void* value = nullptr;
    size_t size = 0;
    for (size_t i = 0; rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR; ++i)
        message.headers.emplace_back(name, bytesAt(value, size));
    return message;
}

} // namespace

std::shared_ptr<Client> Reader::clientFor(const QString& group)
{
    std::shared_ptr<Client> client = m_clients.change([&](auto& clients) {
        if (!clients.contains(group) && clients.size() >= keptClients)
            std::erase_if(clients, [&](const auto& kept) {
                return !kept.first.isEmpty() && kept.first != m_settings.consumerGroup;
            });
        std::shared_ptr<Client>& kept = clients[group];
        if (!kept)
            kept = std::make_shared<Client>(m_settings, Client::Role::Consumer,
                                            group.isEmpty() ? Client::Options() : Client::Options{{"group.id", group}});
        return kept;
    });
    // Errors pile up in its queues otherwise.
    rd_kafka_poll(client->handle(), 0);
    if (!group.isEmpty())
        takeGroupErrors(*client);
    return client;
}

Offsets Reader::offsets(const QString& topic, const std::vector<int>& partitions, OffsetBound bound)
{
    Offsets wanted;
    for (const int partition : partitions)
        wanted[partition] = bound == OffsetBound::First ? RD_KAFKA_OFFSET_BEGINNING : RD_KAFKA_OFFSET_END;
    if (wanted.empty())
        return {};
    const PartitionListPtr list = listOf(topic, wanted);
    requireSuccess(rd_kafka_offsets_for_times(clientFor({})->handle(), list.get(), readTimeoutMs), "list offsets");
    return knownOffsets(list);
}

std::optional<qint64> Reader::offsetAt(const QString& topic, int partition, Timestamp time)
{
    const PartitionListPtr list = listOf(topic, {{partition, std::max<qint64>(0, epochMillis(time))}});
    requireSuccess(rd_kafka_offsets_for_times(clientFor({})->handle(), list.get(), readTimeoutMs), "list offsets");
    requireSuccess(list->elems->err, "list offsets");
    return list->elems->offset < 0 ? std::nullopt : std::optional<qint64>(list->elems->offset);
}

OffsetRange Reader::extent(const QString& topic, int partition)
{
    int64_t first = 0;
    int64_t end = 0;
    requireSuccess(rd_kafka_query_watermark_offsets(clientFor({})->handle(), topic.toUtf8(), partition, &first, &end,
                                                    readTimeoutMs),
                   "list offsets");
    return {first, std::max(first, end)};
}

qint64 Reader::fetch(const QString& topic, int partition, OffsetRange range,
                     const std::function<bool(const rd_kafka_message_t&)>& visit)
{
    if (range.first >= range.end)
        return range.first;
    const std::shared_ptr<Client> client = clientFor({});
    const std::scoped_lock lock(m_fetching);
    const TopicPtr handle = client->topic(topic);
    if (rd_kafka_consume_start(handle.get(), partition, range.first) != 0)
        requireSuccess(rd_kafka_last_error(), "start reading");
    const auto stop = qScopeGuard([&] { rd_kafka_consume_stop(handle.get(), partition); });
    for (qint64 next = range.first;;) {
        const MessagePtr fetched(rd_kafka_consume(handle.get(), partition, readTimeoutMs));
        if (fetched && fetched->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
            return std::max<qint64>(next, fetched->offset);
        requireSuccess(fetched ? fetched->err : RD_KAFKA_RESP_ERR__TIMED_OUT, "fetch records");
        next = fetched->offset + 1;
        if (!visit(*fetched) || next >= range.end)
            return next;
    }
}

MessagePage Reader::read(const QString& topic, int partition, qint64 offset, int limit)
{
    const auto [first, end] = extent(topic, partition);
    MessagePage page;
    page.nextOffset = fetch(topic, partition, {std::clamp(offset, first, end), end},
                            [&](const rd_kafka_message_t& fetched) { return page.add(messageOf(fetched), limit); });
    return page;
}

Offsets Reader::committed(const QString& topic, int partitions, const QString& group)
{
    Offsets wanted;
    for (int partition = 0; partition < partitions; ++partition)
        wanted[partition] = RD_KAFKA_OFFSET_INVALID;
    const PartitionListPtr list = listOf(topic, wanted);
    const std::shared_ptr<Client> client = clientFor(group);
    const rd_kafka_resp_err_t error = rd_kafka_committed(client->handle(), list.get(), readTimeoutMs);
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR && takeGroupErrors(*client)) {
        // It tells of it only once, so the next call needs a new client.
        m_clients.change([&](auto& clients) { clients.erase(group); });
        requireSuccess(RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED, {});
    }
    requireSuccess(error, "read the group's offsets");
    return knownOffsets(list);
}

void Reader::commit(const QString& topic, const QString& group, const Offsets& offsets)
{
    const std::shared_ptr<Client> client = clientFor(group);
    const QueuePtr queue(rd_kafka_queue_new(client->handle()));
    requireSuccess(rd_kafka_commit_queue(client->handle(), listOf(topic, offsets).get(), queue.get(), nullptr, nullptr),
                   "commit offsets");
    const EventPtr event(rd_kafka_queue_poll(queue.get(), readTimeoutMs));
    const rd_kafka_resp_err_t error = event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID)
        throw Failure(Status::Conflict, FailureCode::GroupActive,
                      "The group " + group + " has live members in Kafka, and only they may commit for it.");
    requireSuccess(error, "commit offsets");
}

} // namespace forebay::kafka
