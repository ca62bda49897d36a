#include "broker/embedded_broker.h"

#include "broker/embedded_log.h"
#include "core/bytes.h"
#include "core/connection_pool.h"
#include "core/files.h"
#include "core/format.h"
#include "core/migrations.h"

namespace forebay {
namespace {

class EmbeddedBroker final : public Broker
{
public:
    EmbeddedBroker(const Settings& settings, Spool& spool) : m_settings(settings), m_spool(spool)
    {
        m_writer.use([&](Database& database) {
            migrate(database, "topics", spool.sealer().keyFingerprint());
            database.transaction([&] {
                embedded::ensureTopic(database, settings.topic, settings.partitions);
                embedded::ensureTopic(database, settings.dlqTopic, 1);
            });
            measure(database);
        });
    }

    std::unique_ptr<Producer> makeProducer(Worker& worker, Producer::Events events) override;

    std::vector<ResumePoint> resumePoints() override
    {
        return m_writer.use([](Database& database) {
            std::vector<ResumePoint> points;
            for (Rows rows = database.query("SELECT lane, sequence, record_id FROM resume_points"); rows.next();)
                points.push_back({LaneId(rows.integer(0)), rows.integer(1), RecordId::fromBytes(view(rows.bytes(2)))});
            return points;
        });
    }

    BrokerHealth health() const override
    {
        return {.reachable = true,
                .leaders = std::vector<std::optional<int>>(size_t(m_settings.partitions), 0),
                .unreadBytes = m_unreadBytes};
    }

    int partitionCount(const QString& topic) override { return int(offsets(topic, Edge::End).size()); }

    Offsets offsets(const QString& topic, Edge edge) override
    {
        return m_readers.use([&](Database& database) { return embedded::offsets(database, topic, edge); });
    }

    MessagePage read(const QString& topic, int partition, qint64 offset, int limit) override
    {
        return m_readers.use([&](Database& database) {
            return embedded::read(database, m_spool.sealer(), topic, partition, offset, limit);
        });
    }

    Offsets committed(const QString& topic, const QString& group) override
    {
        return m_readers.use([&](Database& database) {
            Offsets found;
            for (Rows rows = database.query(
                     "SELECT partition_index, next_offset FROM group_offsets WHERE topic = ? AND group_name = ?",
                     {topic, group});
                 rows.next();)
                found[int(rows.integer(0))] = rows.integer(1);
            return found;
        });
    }

    void commit(const QString& topic, const QString& group, const Offsets& offsets) override
    {
        change([&](Database& database) {
            for (const auto& [partition, offset] : offsets)
                database.execute("INSERT OR REPLACE INTO group_offsets VALUES (?, ?, ?, ?)",
                                 {topic, group, partition, offset});
        });
    }

    void forgetGroup(const QString& topic, const QString& group) override
    {
        change([&](Database& database) {
            if (database.execute("DELETE FROM group_offsets WHERE topic = ? AND group_name = ?", {topic, group}) == 0)
                throw Failure::notFound("group named " + harmless(group) + " on this topic");
        });
    }

    QStringList groups(const QString& topic) override
    {
        return m_readers.use([&](Database& database) {
            return database.texts("SELECT DISTINCT group_name FROM group_offsets WHERE topic = ?", {topic});
        });
    }

    // All of `windows` or none, so that a lane's resume point covers everything before it.
    void append(const std::vector<Window>& windows)
    {
        change([&](Database& database) {
            const auto [main, mirror] = sealAll(database, windows);
            makeRoom(database, main);
            for (const embedded::Batch& batch : main)
                embedded::append(database, batch, wallClock());
            // Past the cap, the mirror gives way to itself.
            for (const embedded::Batch& batch : mirror)
                embedded::append(database, batch, wallClock());
            if (!mirror.empty())
                embedded::reclaim(
                    database, m_settings.dlqTopic,
                    std::min(bytesOf(mirror), embedded::storedBytes(database) - m_settings.embeddedMaxBytes));
            for (const Window& window : windows)
                database.execute("INSERT INTO resume_points VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET sequence = "
                                 "excluded.sequence, record_id = excluded.record_id",
                                 {int(window.lane), lastOf(windows, window.lane).sequence,
                                  copyOf(lastOf(windows, window.lane).id.bytes())});
        });
    }

private:
    using Batches = std::vector<embedded::Batch>;

    static qint64 bytesOf(const Batches& batches)
    {
        qint64 bytes = 0;
        for (const embedded::Batch& batch : batches)
            bytes += batch.sealed.size();
        return bytes;
    }

    static const Record& lastOf(const std::vector<Window>& windows, LaneId lane)
    {
        return *std::ranges::max_element(windows, {}, [&](const Window& window) {
                    return window.lane == lane ? window.records.back()->sequence : 0;
                })->records.back();
    }

    std::pair<Batches, Batches> sealAll(Database& database, const std::vector<Window>& windows) const
    {
        std::pair<Batches, Batches> batches;
        const Offsets mainEnds = embedded::offsets(database, m_settings.topic, Edge::End);
        const Offsets mirrorEnds = embedded::offsets(database, m_settings.dlqTopic, Edge::End);
        for (const auto& [destination, lane, records] : windows) {
            const bool isMain = destination.topic == TopicRole::Main;
            std::ranges::move(embedded::sealBatches(m_spool.sealer(), isMain ? m_settings.topic : m_settings.dlqTopic,
                                                    destination.partition,
                                                    (isMain ? mainEnds : mirrorEnds).at(destination.partition),
                                                    records),
                              std::back_inserter(isMain ? batches.first : batches.second));
        }
        return batches;
    }

    void makeRoom(Database& database, const Batches& batches)
    {
        if (batches.empty())
            return;
        const qint64 stored = embedded::storedBytes(database);
        const qint64 needed = m_unreadBytes + bytesOf(batches);
        const qint64 freeDisk = freeDiskBytes(m_path);
        std::optional<Failure> full;
        // The reserve is there to drain into, but for a rest in which the spool can note what it has passed on.
        if (freeDisk < std::min(m_settings.diskReserveBytes, 64 * MiB) && needed > stored)
            full = diskFull(m_settings);
        // Like an empty spool, a broker with nothing unread takes anything.
        else if (needed > m_settings.embeddedMaxBytes && m_unreadBytes > 0)
            full = brokerFull();
        m_spool.changeDownstream([&](Downstream& downstream) { downstream.brokerFull = full; });
        if (full)
            throw Failure(*full);
        const qint64 cap = std::min(m_settings.embeddedMaxBytes,
                                    freeDisk < m_settings.diskReserveBytes ? stored : m_settings.embeddedMaxBytes);
        embedded::reclaim(database, m_settings.dlqTopic, stored + bytesOf(batches) - cap);
    }

    Failure brokerFull() const
    {
        return {Status::Unavailable, "embedded_broker_full",
                QString("The embedded broker has reached embedded_max_bytes (%1) with records that not every group has "
                        "read, and takes no more. Read them with `forebay consume --group NAME`, forget a group that "
                        "is gone, raise embedded_max_bytes, or set kafka_brokers.")
                    .arg(formatBytes(m_settings.embeddedMaxBytes))};
    }

    void change(const std::function<void(Database&)>& work)
    {
        m_writer.use([&](Database& database) {
            m_unreadBytes = database.transaction([&] {
                work(database);
                return embedded::unreadBytes(database, m_settings.dlqTopic);
            });
        });
    }

    void measure(Database& database) { m_unreadBytes = embedded::unreadBytes(database, m_settings.dlqTopic); }

    const Settings& m_settings;
    Spool& m_spool;
    const QString m_path = m_settings.dataDir + "/topics.db";
    std::atomic<qint64> m_unreadBytes = 0;
    ConnectionPool m_writer{"topics", 1, [this] { return Database::openSqlite(m_path, Database::Access::Write); }};
    ConnectionPool m_readers{"topics-read", 2, [this] { return Database::openSqlite(m_path, Database::Access::Read); }};
};

class EmbeddedProducer final : public Producer
{
public:
    EmbeddedProducer(EmbeddedBroker& broker, int partitions, Worker& worker, Events events)
        : m_broker(broker), m_partitions(partitions), m_worker(worker), m_events(std::move(events))
    {
    }

    int partitions(TopicRole topic) const override { return topic == TopicRole::Main ? m_partitions : 1; }
    size_t windowLimit(Destination /*destination*/) const override { return SIZE_MAX; }
    qint64 windowBytes() const override { return 0; }

    void send(const std::vector<Window>& windows) override
    {
        std::optional<QString> error;
        try {
            m_broker.append(windows);
        } catch (const Failure& failure) {
            error = failure.message();
        }
        std::vector<Report> reports;
        for (const Window& window : windows)
            reports.push_back(error
                                  ? Report{window.destination, Report::Outcome::Retry, 0, *error}
                                  : Report{window.destination, Report::Outcome::Delivered, window.records.size(), {}});
        m_worker.post([this, reports] { std::ranges::for_each(reports, m_events.onReport); });
    }

private:
    EmbeddedBroker& m_broker;
    int m_partitions;
    Worker& m_worker;
    Events m_events;
};

std::unique_ptr<Producer> EmbeddedBroker::makeProducer(Worker& worker, Producer::Events events)
{
    return std::make_unique<EmbeddedProducer>(*this, m_settings.partitions, worker, std::move(events));
}

} // namespace

std::unique_ptr<Broker> makeEmbeddedBroker(const Settings& settings, Spool& spool)
{
    return std::make_unique<EmbeddedBroker>(settings, spool);
}

} // namespace forebay
