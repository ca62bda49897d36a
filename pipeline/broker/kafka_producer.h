#pragma once

#include "broker/kafka_cluster.h"

namespace forebay::kafka {

// Hands each window to librdkafka as exactly one Kafka batch, without copying it.
class KafkaProducer final : public Producer
{
public:
    KafkaProducer(const Settings& settings, Worker& worker, Events events, std::function<void()> onEnd);
    ~KafkaProducer() override;
    Q_DISABLE_COPY_MOVE(KafkaProducer)

    int partitions(TopicRole topic) const override;
    size_t windowLimit(Destination destination) const override;
    qint64 windowBytes() const override;
    void send(const std::vector<Window>& windows) override;

    // Called after each probe.
    void update(const ClusterState& cluster);

private:
    struct Connection;

    struct Partition
    {
        // Windows that must hold one record: the first, those after an error, and those that find a refused record.
        size_t singles = 1;
        size_t limit = SIZE_MAX;
        Steady::time_point lastSent;

        // Of the window that is out.
        size_t size = 0;
        size_t unreported = 0;
        size_t delivered = 0;
        bool failedInKafka = false; // rather than on the way into librdkafka, which comes later in the window
        rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
    };

    void produce(const Window& window, Partition& partition);
    void collectReports();
    void finishWindows();
    void reconnect(const QString& why);

    const Settings& m_settings;
    Events m_events;
    std::function<void()> m_onEnd;
    Wakeup m_collectSoon;
    ClusterState m_cluster;
    std::map<Destination, Partition> m_partitions;
    std::unique_ptr<Connection> m_connection;
};

} // namespace forebay::kafka
