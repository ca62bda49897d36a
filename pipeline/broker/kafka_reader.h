#pragma once

#include "broker/broker.h"
#include "broker/kafka_client.h"

namespace forebay::kafka {

// Reads records and offsets without ever joining a group. Its clients start when first needed. Thread-safe.
class Reader
{
public:
    explicit Reader(const Settings& settings) : m_settings(settings) {}

    Offsets offsets(const QString& topic, const std::vector<int>& partitions, OffsetBound bound);
    // Of the first record that is not older; nothing if there is none.
    std::optional<qint64> offsetAt(const QString& topic, int partition, Timestamp time);
    OffsetRange extent(const QString& topic, int partition);
    // Calls `visit` with the records of `range`, until it returns false. Returns the offset at which to go on. Throws a
    // Failure with the code TopicUnreadable without the right to read.
    qint64 fetch(const QString& topic, int partition, OffsetRange range,
                 const std::function<bool(const rd_kafka_message_t&)>& visit);
    MessagePage read(const QString& topic, int partition, qint64 offset, int limit);
    Offsets committed(const QString& topic, int partitions, const QString& group);
    void commit(const QString& topic, const QString& group, const Offsets& offsets);

private:
    // With no group, the one that fetches records.
    std::shared_ptr<Client> clientFor(const QString& group);

    const Settings& m_settings;
    Guarded<std::map<QString, std::shared_ptr<Client>>> m_clients;
    std::mutex m_fetching; // a partition can be fetched from one place at a time
};

} // namespace forebay::kafka
