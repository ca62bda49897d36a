#include "broker/embedded_broker.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/format.h"
#include "broker/embedded_log.h"
#include "broker/embedded_recovery.h"
#include "sql/connection_pool.h"

namespace forebay {
namespace {

class EmbeddedBroker final : public Broker
{
    // Damage that `work` meets is repaired on the spot, so that its caller sees only what was lost.
    template <typename Function>
    auto repairing(Function work)
    {
        try {
            return m_storage.withDamageDetection(work);
        } catch (const Failure& failure) {
            if (!failure.isDamage() || !m_storage.needsRepair())
                throw;
        }
        maintain();
        return m_storage.withDamageDetection(work);
    }

    template <typename Function>
    auto query(Function work)
    {
        return repairing([&] { return m_storage.read(work); });
    }

public:
    EmbeddedBroker(const Settings& settings, Spool& spool, DamageLog& damageLog)
        : m_settings(settings), m_spool(spool), m_damageLog(damageLog)
    {
        m_writer.useSlot([&](std::unique_ptr<Database>& writer) {
            m_storage.start(writer, [&] {
                writer = m_storage.openWriter();
                commitOn(*writer, [&](Database& database) {
                    embedded::ensureTopic(database, settings.topic, settings.partitions);
                    embedded::ensureTopic(database, settings.dlqTopic, settings.dlqTopic.isEmpty() ? 0 : 1);
                });
            });
        });
    }

    ~EmbeddedBroker() override { m_storage.closeReaders(); }
    Q_DISABLE_COPY_MOVE(EmbeddedBroker)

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
                .problems = problemsOfRepair(m_storage.repairFailure()),
                .unreadBytes = m_unreadBytes};
    }

    void maintain() override
    {
        if (!m_storage.needsRepair())
            return;
        m_writer.useSlot([&](std::unique_ptr<Database>& writer) { m_storage.repair(writer); });
        m_writer.use([&](Database& database) { commitOn(database, [](Database&) {}); });
    }

    void reclaimDisk(qint64 bytes) override
    {
        // In steps, between which records are appended.
        constexpr qint64 stepBytes = 8 * MiB;
        for (; bytes > 0 && m_storedBytes > m_unreadBytes; bytes -= stepBytes) {
            change([&](Database& database) { embedded::reclaim(database, m_settings.dlqTopic, stepBytes); });
            shrink();
        }
        shrink();
    }

    int partitionCount(const QString& topic) override { return int(offsets(topic, OffsetBound::End).size()); }

    Offsets offsets(const QString& topic, OffsetBound bound) override
    {
        return query([&](Database& database) { return embedded::offsets(database, topic, bound); });
    }

    std::optional<qint64> offsetAt(const QString& topic, int partition, Timestamp time) override
    {
        return query([&](Database& database) {
            Rows row = database.query("SELECT first_offset FROM batches WHERE topic = ? AND partition_index = ? AND "
                                      "appended_at >= ? ORDER BY end_offset LIMIT 1",
                                      {topic, partition, time});
            return row.next() ? std::optional(row.integer(0)) : std::nullopt;
        });
    }

    MessagePage read(const QString& topic, int partition, qint64 offset, int limit) override
    {
        std::vector<OffsetRange> damaged;
        MessagePage page = query([&](Database& database) {
            damaged.clear();
            return database.snapshot(
                [&] { return embedded::read(database, m_spool.sealer(), topic, partition, offset, limit, damaged); });
        });
        if (!damaged.empty())
            change([&](Database& database) { countAsLost(database, topic, partition, damaged); });
        return page;
    }

    Offsets committed(const QString& topic, const QString& group) override
    {
        return query([&](Database& database) {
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
                throw Failure::notFound("group named " + escapeControls(group) + " on this topic");
        });
    }

    QStringList groups(const QString& topic) override
    {
        return query([&](Database& database) {
            return database.texts("SELECT DISTINCT group_name FROM group_offsets WHERE topic = ?", {topic});
        });
    }

    // All of `produceBatches` or none, so that a lane's resume point covers everything before it.
    void append(const std::vector<ProduceBatch>& produceBatches)
    {
        change([&](Database& database) {
            const auto [main, mirror] = sealAll(database, produceBatches);
            makeRoom(database, main);
            for (const embedded::Batch& batch : main)
                embedded::append(database, batch, wallClock());
            // Past the cap, new records of dlq_topic replace its oldest ones, and never those of the main topic.
            for (const embedded::Batch& batch : mirror)
                embedded::append(database, batch, wallClock());
            if (!mirror.empty())
                embedded::reclaim(
                    database, m_settings.dlqTopic,
                    std::min(bytesOf(mirror), embedded::storedBytes(database) - m_settings.embeddedMaxBytes));
            for (const ProduceBatch& produceBatch : produceBatches)
                database.execute("INSERT INTO resume_points VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET sequence = "
                                 "excluded.sequence, record_id = excluded.record_id",
                                 {int(produceBatch.lane), lastOf(produceBatches, produceBatch.lane).sequence,
                                  copyOf(lastOf(produceBatches, produceBatch.lane).id.bytes())});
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

    static const Record& lastOf(const std::vector<ProduceBatch>& produceBatches, LaneId lane)
    {
        return *std::ranges::max_element(produceBatches, {}, [&](const ProduceBatch& produceBatch) {
                    return produceBatch.lane == lane ? produceBatch.records.back()->sequence : 0;
                })->records.back();
    }

    std::pair<Batches, Batches> sealAll(Database& database, const std::vector<ProduceBatch>& produceBatches) const
    {
        std::pair<Batches, Batches> batches;
        std::map<TopicRole, Offsets> ends;
        for (const ProduceBatch& batch : produceBatches) {
            const auto [role, partition] = batch.destination;
            const QString& topic = topicName(m_settings, role);
            if (!ends.contains(role))
                ends[role] = embedded::offsets(database, topic, OffsetBound::End);
            std::ranges::move(
                embedded::sealBatches(m_spool.sealer(), topic, partition, ends[role].at(partition), batch.records),
                std::back_inserter(role == TopicRole::Main ? batches.first : batches.second));
        }
        return batches;
    }

    void makeRoom(Database& database, const Batches& batches)
    {
        if (batches.empty())
            return;
        const qint64 stored = embedded::storedBytes(database);
        const qint64 needed = m_unreadBytes + bytesOf(batches);
        const qint64 freeDisk = freeDiskBytes(m_settings.dataDir);
        std::optional<Failure> full;
        // Delivery may use the disk reserve, except the last part, which the spool needs to record acknowledgements.
        if (freeDisk < std::min(m_settings.diskReserveBytes, 64 * MiB) && needed > stored)
            full = diskFull(m_settings);
        // Like an empty spool, a broker with nothing unread takes anything.
        else if (needed > m_settings.embeddedMaxBytes && m_unreadBytes > 0)
            full = brokerFull();
        m_spool.changeDownstream([&](DownstreamUsage& downstream) { downstream.brokerFull = full; });
        if (full)
            throw Failure(*full);
        const qint64 cap =
            std::min(m_settings.embeddedMaxBytes, diskShortfall(m_settings) > 0 ? stored : m_settings.embeddedMaxBytes);
        embedded::reclaim(database, m_settings.dlqTopic, stored + bytesOf(batches) - cap);
    }

    Failure brokerFull() const
    {
        return {Status::Unavailable, FailureCode::EmbeddedBrokerFull,
                QString("The embedded broker has reached embedded_max_bytes (%1) with records that not every group has "
                        "read, and takes no more. Read them with `forebay consume --group NAME`, forget a group that "
                        "is gone, raise embedded_max_bytes, or set kafka_brokers.")
                    .arg(formatBytes(m_settings.embeddedMaxBytes))};
    }

    void countAsLost(Database& database, const QString& topic, int partition, const std::vector<OffsetRange>& batches)
    {
        Losses losses;
        bool isNew = false;
        for (const OffsetRange& batch : batches) {
            if (!embedded::markLost(database, topic, partition, batch))
                continue;
            isNew = true;
            losses.records +=
                topic == m_settings.dlqTopic ? 0 : embedded::unreadAmong(database, topic, partition, batch);
        }
        if (isNew)
            m_damageLog.report({StoreName::Topics,
                                QString("topics.db: A batch in partition %1 of %2 fails its integrity check.")
                                    .arg(QString::number(partition), topic),
                                losses});
    }

    void shrink()
    {
        while (repairing([&] { return m_writer.use([](Database& database) { return database.shrink(MiB); }); })) {
        }
    }

    void change(const std::function<void(Database&)>& work)
    {
        repairing([&] { m_writer.use([&](Database& database) { commitOn(database, work); }); });
    }

    void commitOn(Database& database, const std::function<void(Database&)>& work)
    {
        const auto [mark, stored, unread] = database.transaction([&] {
            work(database);
            return std::tuple(embedded::countCommit(database), embedded::storedBytes(database),
                              embedded::unreadBytes(database, m_settings.dlqTopic));
        });
        m_storage.setMark(mark);
        m_storedBytes = stored;
        m_unreadBytes = unread;
    }

    const Settings& m_settings;
    Spool& m_spool;
    DamageLog& m_damageLog;
    std::atomic<qint64> m_storedBytes = 0;
    std::atomic<qint64> m_unreadBytes = 0;
    LocalDatabase m_storage{m_settings.dataDir, m_spool.sealer(), m_damageLog,
                            embedded::topicsRecoveryPolicy(m_settings, m_spool.sealer())};
    ConnectionPool m_writer{"topics", 1, [this] { return m_storage.openWriter(); }};
};

class EmbeddedProducer final : public Producer
{
public:
    EmbeddedProducer(EmbeddedBroker& broker, int partitions, Worker& worker, Events events)
        : m_broker(broker), m_partitions(partitions), m_worker(worker), m_events(std::move(events))
    {
    }

    int partitions(TopicRole topic) const override { return topic == TopicRole::Main ? m_partitions : 1; }
    size_t maxBatchRecords(Destination /*destination*/) const override { return SIZE_MAX; }
    qint64 maxBatchBytes() const override { return 0; }

    void send(const std::vector<ProduceBatch>& produceBatches) override
    {
        std::optional<QString> error;
        try {
            m_broker.append(produceBatches);
        } catch (const Failure& failure) {
            error = failure.message();
        }
        std::vector<DeliveryReport> reports;
        for (const ProduceBatch& produceBatch : produceBatches)
            reports.push_back(error
                                  ? DeliveryReport{produceBatch.destination, DeliveryReport::Outcome::Retry, 0, *error}
                                  : DeliveryReport{produceBatch.destination,
                                                   DeliveryReport::Outcome::Delivered,
                                                   produceBatch.records.size(),
                                                   {}});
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

std::unique_ptr<Broker> makeEmbeddedBroker(const Settings& settings, Spool& spool, DamageLog& damageLog)
{
    return std::make_unique<EmbeddedBroker>(settings, spool, damageLog);
}

} // namespace forebay
