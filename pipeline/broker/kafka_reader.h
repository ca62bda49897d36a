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
