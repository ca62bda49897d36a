#include "broker/kafka_producer.h"

#include "base/limits.h"
#include "broker/kafka_tails.h"

namespace forebay::kafka {
namespace {

// A broker that has forgotten a producer takes any sequence from it, and so could not tell a gap.
constexpr auto longIdle = 5min;
// librdkafka retries for ever, also where only a new client would succeed.
constexpr auto ackTimeout = 90s;
// librdkafka would wait a minute for a leader that froze with the batch, though another has taken its place.
constexpr auto formerLeaderTimeout = 5s;
constexpr std::array codecs = {"zstd", "lz4", "gzip", "none"};

bool isTheCodecsFault(rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE ||
           error == RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT;
}

bool isTheRecordsFault(rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
           error == RD_KAFKA_RESP_ERR_INVALID_RECORD;
}

QString describe(rd_kafka_resp_err_t error, bool isFromKafka)
{
    if (error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE && !isFromKafka)
        return "the record is larger than the kafka_option message.max.bytes";
    if (error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        return "the record is larger than the topic's max.message.bytes";
    return rd_kafka_err2str(error);
}

} // namespace

struct KafkaProducer::Connection
{
    Connection(const Settings& settings, const char* codec, Wakeup& onReports)
        : client(settings, Client::Role::Producer, {{"compression.type", codec}}),
          topics{client.topic(settings.topic), client.topic(settings.dlqTopic)},
          reports(rd_kafka_queue_get_main(client.handle()))
    {
        rd_kafka_queue_cb_event_enable(
            reports.get(), [](rd_kafka_t*, void* wakeup) { (*static_cast<Wakeup*>(wakeup))(); }, &onReports);
        // That fires only when the queue was empty, and a request for a token may be in it already.
        onReports();
    }

    ~Connection()
    {
        rd_kafka_queue_cb_event_enable(reports.get(), nullptr, nullptr);
        rd_kafka_purge(client.handle(),
                       RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
    }
    Q_DISABLE_COPY_MOVE(Connection)

    rd_kafka_topic_t* topic(TopicRole role) const { return topics.at(size_t(role)).get(); }

    Client client;
    std::array<TopicPtr, 2> topics;
    QueuePtr reports;
};

KafkaProducer::KafkaProducer(const Settings& settings, QString spoolId, Worker& worker, Events events,
                             std::function<void()> onEnd)
    : m_settings(settings),
      m_spoolId(std::move(spoolId)),
      m_events(std::move(events)),
      m_onEnd(std::move(onEnd)),
      m_collectSoon(worker, [this] { collectReports(); })
{
}

KafkaProducer::~KafkaProducer()
{
    m_onEnd();
}

int KafkaProducer::partitions(TopicRole topic) const
{
    const auto count = int(m_cluster[topic].leaders.size());
    if (topic == TopicRole::DeadLetters)
        return count;
    return count >= m_settings.partitions ? m_settings.partitions : 0;
}

size_t KafkaProducer::maxBatchRecords(Destination destination) const
{
    if (destination.partition >= partitions(destination.topic) ||
        !m_cluster[destination.topic].leaders[size_t(destination.partition)])
        return 0;
    const auto found = m_partitions.find(destination);
    const bool cautious = found == m_partitions.end() || found->second.singleRecordBatchesLeft > 0 ||
                          Steady::now() - found->second.lastSent > longIdle;
    return cautious ? 1 : found->second.limit;
}

qint64 KafkaProducer::maxBatchBytes() const
{
    // With room for headers that a record's weight leaves out.
    return std::min({limits::produceBatchBytes, m_settings.batchMaxBytes, messageLimit(m_settings) * 3 / 4});
}

void KafkaProducer::update(const ClusterState& cluster)
{
    const bool topicIsNew =
        !std::ranges::equal(cluster.topics, m_cluster.topics, {}, &TopicState::generation, &TopicState::generation);
    m_cluster = cluster;
    QString why = topicIsNew ? "the topic was recreated" : "";
    for (auto& [destination, partition] : m_partitions) {
        if (partition.size == 0)
            continue;
        // Time without a broker or a leader does not count.
        if (cluster.reachable != true || maxBatchRecords(destination) == 0)
            partition.lastSent = Steady::now();
        else if (Steady::now() - partition.lastSent > ackTimeout)
            why = "Kafka has not acknowledged a batch for 90 s; it may have too few replicas in sync";
        else if (Steady::now() - partition.lastSent > formerLeaderTimeout &&
                 partition.leader != cluster[destination.topic].leaders[size_t(destination.partition)])
            why = "a partition's former leader has not answered";
    }
    if (m_connection && !why.isEmpty())
        reconnect(why);
    m_events.onProbe(cluster.reachable == true);
}

void KafkaProducer::send(const std::vector<ProduceBatch>& batches)
{
    if (!m_connection)
        m_connection = std::make_unique<Connection>(m_settings, codecs.at(m_codec), m_collectSoon);
    rd_kafka_t* handle = m_connection->client.handle();

    // Paused, a partition cannot send the start of a batch as a batch of its own, which could fail while the rest
    // passes. (rd_kafka_produce_batch would be one call, but takes no headers.)
    const PartitionListPtr paused(rd_kafka_topic_partition_list_new(int(batches.size())));
    for (const ProduceBatch& batch : batches) {
        if (batch.records.size() > 1)
            rd_kafka_topic_partition_list_add(paused.get(),
                                              rd_kafka_topic_name(m_connection->topic(batch.destination.topic)),
                                              batch.destination.partition);
    }
    if (paused->cnt > 0)
        rd_kafka_pause_partitions(handle, paused.get());
    for (const ProduceBatch& batch : batches)
        produce(batch, m_partitions[batch.destination]);
    if (paused->cnt > 0) {
        rd_kafka_resume_partitions(handle, paused.get());
        rd_kafka_flush(handle, 0); // only to wake the connections' threads
    }
}

void KafkaProducer::produce(const ProduceBatch& batch, Partition& partition)
{
    partition = {partition.singleRecordBatchesLeft, partition.limit, Steady::now(), batch.records.size(),
                 m_cluster[batch.destination.topic].leaders.at(size_t(batch.destination.partition))};
    PositionStamp stamp(m_spoolId, batch.lane);
    for (const Record* record : batch.records) {
        rd_kafka_headers_t* headers = rd_kafka_headers_new(8);
        const auto addHeader = [&](std::string_view name, std::string_view value) {
            rd_kafka_header_add(headers, name.data(), ssize_t(name.size()), value.data(), ssize_t(value.size()));
        };
        forEachHeader(*record, addHeader);
        addHeader(PositionStamp::header, stamp.of(record->sequence));
        // No timestamp is given, so it is now: retention would delete an old backlog as it arrives. An empty value is
        // not null, which would be a tombstone.
        const std::string_view key = keyOf(*record);
        const std::string_view value = record->value.empty() ? "" : record->value;
        const rd_kafka_resp_err_t error = rd_kafka_producev( // NOLINT(*-vararg)
            m_connection->client.handle(), RD_KAFKA_VTYPE_RKT, m_connection->topic(batch.destination.topic),
            RD_KAFKA_VTYPE_PARTITION, int32_t(batch.destination.partition), RD_KAFKA_VTYPE_KEY, key.data(), key.size(),
            RD_KAFKA_VTYPE_VALUE, value.data(), value.size(), RD_KAFKA_VTYPE_HEADERS, headers, RD_KAFKA_VTYPE_OPAQUE,
            &partition, RD_KAFKA_VTYPE_END);
        if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
            rd_kafka_headers_destroy(headers);
            partition.error = error;
            m_collectSoon();
            return;
        }
        ++partition.unreported;
    }
}

void KafkaProducer::collectReports()
{
    if (!m_connection)
        return;
    while (const EventPtr event{rd_kafka_queue_poll(m_connection->reports.get(), 0)}) {
        while (const rd_kafka_message_t* message = rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_DR
                                                       ? rd_kafka_event_message_next(event.get())
                                                       : nullptr) {
            Partition& partition = *static_cast<Partition*>(message->_private);
            --partition.unreported;
            if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR && !partition.failedInKafka) {
                ++partition.delivered;
                // The answer to a retry that the broker had stored already may have no offset.
                partition.nextOffset = message->offset < 0 ? std::nullopt : std::optional<qint64>(message->offset + 1);
                continue;
            }
            partition.mayBeStored =
                partition.mayBeStored || rd_kafka_message_status(message) != RD_KAFKA_MSG_STATUS_NOT_PERSISTED;
            if (!std::exchange(partition.failedInKafka, true))
                partition.error = message->err;
        }
    }
    std::array<char, 512> fatal{};
    if (rd_kafka_fatal_error(m_connection->client.handle(), fatal.data(), fatal.size()) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return reconnect(fatal.data());
    const auto refusesCodec = [](const auto& each) {
        return each.second.size > 0 && isTheCodecsFault(each.second.error);
    };
    if (m_codec + 1 < codecs.size() && std::ranges::any_of(m_partitions, refusesCodec))
        return reconnect(QString("Kafka does not take %1").arg(codecs.at(m_codec++)));
    finishBatches();
}

void KafkaProducer::finishBatches()
{
    std::vector<DeliveryReport> reports;
    for (auto& [destination, partition] : m_partitions) {
        if (partition.size == 0 || partition.unreported > 0)
            continue;
        const size_t size = std::exchange(partition.size, 0);
        DeliveryReport& report = reports.emplace_back(DeliveryReport{destination,
                                                                     DeliveryReport::Outcome::Delivered,
                                                                     partition.delivered,
                                                                     {},
                                                                     partition.nextOffset,
                                                                     partition.mayBeStored});
        partition.singleRecordBatchesLeft -= std::min<size_t>(partition.singleRecordBatchesLeft, 1);
        if (partition.delivered == size) {
            if (size == partition.limit)
                partition.limit += size / 8 + 1;
            continue;
        }
        report.error = describe(partition.error, partition.failedInKafka);
        report.outcome =
            isTheRecordsFault(partition.error) ? DeliveryReport::Outcome::Refused : DeliveryReport::Outcome::Retry;
        partition.singleRecordBatchesLeft = std::max<size_t>(partition.singleRecordBatchesLeft, 1);
        if (report.outcome == DeliveryReport::Outcome::Refused && size > 1) {
            partition.singleRecordBatchesLeft = size;
            partition.limit = size / 2 + 1; // in case it is the batch that was too large
        }
    }
    std::ranges::for_each(reports, m_events.onReport);
}

void KafkaProducer::reconnect(const QString& why)
{
    log::warning("kafka_producer_restarted", {{"error", why}});
    // Destroyed first: until then it points into the batches' records.
    m_connection.reset();
    for (const auto& [destination, partition] : std::exchange(m_partitions, {})) {
        if (partition.size > 0)
            m_events.onReport({destination,
                               partition.delivered == partition.size ? DeliveryReport::Outcome::Delivered
                                                                     : DeliveryReport::Outcome::Retry,
                               partition.delivered, why, partition.nextOffset, partition.delivered < partition.size});
    }
}

} // namespace forebay::kafka
