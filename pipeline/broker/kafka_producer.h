#pragma once

#include "broker/kafka_cluster.h"

namespace forebay::kafka {

// Hands each batch to librdkafka as exactly one Kafka batch, without copying it.
class KafkaProducer final : public Producer
{
public:
    KafkaProducer(const Settings& settings, QString spoolId, Worker& worker, Events events,
                  std::function<void()> onEnd);
    ~KafkaProducer() override;
    Q_DISABLE_COPY_MOVE(KafkaProducer)

    int partitions(TopicRole topic) const override;
    size_t maxBatchRecords(Destination destination) const override;
    qint64 maxBatchBytes() const override;
    void send(const std::vector<ProduceBatch>& batches) override;

    // Called after each probe.
    void update(const ClusterState& cluster);

private:
    struct Connection;

    struct Partition
    {
        // How many of the next batches must hold one record: at the start, after an error, and to isolate a record that
        // Kafka refused.
        size_t singleRecordBatchesLeft = 1;
        size_t limit = SIZE_MAX;
        Steady::time_point lastSent;

        // Of the batch that is out.
        size_t size = 0;
        std::optional<int> leader;
        std::optional<qint64> nextOffset;
        bool mayBeStored = false;
        size_t unreported = 0;
        size_t delivered = 0;
        bool failedInKafka =
            false; // `error` is from a delivery report, which overrides one from producev() about a later record
        rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
    };

    void produce(const ProduceBatch& batch, Partition& partition);
    void collectReports();
    void finishBatches();
    void reconnect(const QString& why);

    const Settings& m_settings;
    const QString m_spoolId;
    // Goes up when the broker refuses one.
    size_t m_codec = 0;
    Events m_events;
    std::function<void()> m_onEnd;
    Wakeup m_collectSoon;
    ClusterState m_cluster;
    std::map<Destination, Partition> m_partitions;
    std::unique_ptr<Connection> m_connection;
};

} // namespace forebay::kafka
