// A batch opens only at its own partition and offset, so one that opens is right wherever it was found. The high-water
// mark holds all else that matters: each partition's offsets, and each group's.
#include "broker/embedded_recovery.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "broker/embedded_log.h"
#include "spool/admission.h"

#include <QFileInfo>

namespace forebay::embedded {
namespace {

using PartitionKey = std::pair<QString, int>;

struct TopicsState
{
    qint64 commits = 0;
    // The first and the end offset.
    QMap<PartitionKey, std::pair<qint64, qint64>> partitions;
    QMap<std::pair<PartitionKey, QString>, qint64> groupOffsets;

    static TopicsState readFrom(Database& database)
    {
        TopicsState state;
        for (Rows rows = database.query("SELECT topic, partition_index, first_offset, end_offset FROM partitions");
             rows.next();)
            state.partitions[{rows.text(0), rows.integer(1)}] = {rows.integer(2), rows.integer(3)};
        for (Rows rows = database.query("SELECT topic, partition_index, group_name, next_offset FROM group_offsets");
             rows.next();)
            state.groupOffsets[{{rows.text(0), rows.integer(1)}, rows.text(2)}] = rows.integer(3);
        return state;
    }

    static TopicsState in(const QByteArray& mark)
    {
        TopicsState state;
        unpackFields(mark, state.commits, state.partitions, state.groupOffsets);
        return state;
    }

    QByteArray toMark() const { return packFields(commits, partitions, groupOffsets); }
};

void checkPartitionEnds(Database& database)
{
    const qint64 wrong = database.integer(R"(
        SELECT count(*) FROM partitions p
        WHERE first_offset <> coalesce((SELECT first_offset FROM batches WHERE topic = p.topic
                                        AND partition_index = p.partition_index ORDER BY end_offset LIMIT 1), end_offset)
           OR end_offset <> coalesce((SELECT max(end_offset) FROM batches WHERE topic = p.topic
                                      AND partition_index = p.partition_index), first_offset)
           OR bytes_written - bytes_reclaimed NOT BETWEEN 0 AND ?)",
                                          {database.integer("PRAGMA page_count") * sqlitePageBytes});
    requireIntact(wrong == 0, "A partition does not match its batches.");
}

void checkAllBatches(Database& database, const Sealer& sealer, const TopicsState& state)
{
    for (auto partition = state.partitions.cbegin(); partition != state.partitions.cend(); ++partition) {
        const auto& [topic, index] = partition.key();
        for (qint64 at = partition->first; at < partition->second;) {
            std::vector<OffsetRange> damaged;
            at = read(database, sealer, topic, index, at, limits::topicPageRecords, damaged).nextOffset;
            requireIntact(damaged.empty(), "A batch fails its integrity check.");
        }
    }
}

void checkTopics(Database& database, const Sealer& sealer, const HighWaterMark& mark, CheckDepth depth)
{
    TopicsState state = TopicsState::readFrom(database);
    if (mark) {
        state.commits = database.integer("SELECT total FROM commits");
        const qint64 markedCommits = TopicsState::in(*mark).commits;
        requireIntact(state.commits >= markedCommits, "It ends before its high-water mark.");
        requireIntact(state.commits > markedCommits || state.toMark() == *mark,
                      "Its offsets are not those that were written.");
    }
    checkPartitionEnds(database);
    requireIntegrity(database, "resume_points");
    if (depth == CheckDepth::Full) {
        requireIntegrity(database);
        checkAllBatches(database, sealer, state);
    }
}

class TopicsSalvage
{
public:
    TopicsSalvage(Database& fresh, PageScanner& damaged, const Settings& settings, const Sealer& sealer)
        : m_fresh(fresh),
          m_damaged(damaged),
          m_settings(settings),
          m_sealer(sealer),
          m_hasRoomForAll(diskShortfall(settings) + QFileInfo(settings.dataDir + "/topics.db").size() <= 0)
    {
    }

    Losses run(const HighWaterMark& mark)
    {
        m_fresh.execute(
            "CREATE TABLE found (topic TEXT, partition_index INTEGER, first_offset INTEGER, end_offset "
            "INTEGER, location INTEGER, is_live INTEGER, PRIMARY KEY (topic, partition_index, first_offset))");
        scan();
        TopicsState state = mark ? TopicsState::in(*mark) : TopicsState::readFrom(m_fresh);
        extendToLiveBatches(state);
        m_fresh.execute("DELETE FROM partitions");
        m_fresh.execute("DELETE FROM group_offsets");
        m_fresh.execute("UPDATE commits SET total = ?", {state.commits + 1});
        for (auto group = state.groupOffsets.cbegin(); group != state.groupOffsets.cend(); ++group) {
            const auto& [partition, name] = group.key();
            m_fresh.execute("INSERT INTO group_offsets VALUES (?, ?, ?, ?)",
                            {partition.first, name, partition.second, *group});
        }
        for (auto partition = state.partitions.cbegin(); partition != state.partitions.cend(); ++partition) {
            ensureTopic(m_fresh, partition.key().first, std::min(partition.key().second + 1, limits::partitions));
            copyBatches(partition.key().first, partition.key().second, {partition->first, partition->second});
        }
        m_fresh.execute("DROP TABLE found");
        return m_losses;
    }

private:
    void scan()
    {
        const TableShape batches(m_fresh, "batches");
        const std::array others = {TableShape(m_fresh, "partitions"), TableShape(m_fresh, "group_offsets"),
                                   TableShape(m_fresh, "resume_points")};
        m_damaged.forEachRow([&](const RawRow& row) {
            if (batches.matches(row))
                noteBatch(row);
            for (const TableShape& table : others) {
                if (!row.isOnFreePage && table.matches(row))
                    table.insert(m_fresh, row);
            }
        });
    }

    static Batch batchIn(const RawRow& row)
    {
        return {row.text(1), int(row.integer(2)), row.integer(3), row.integer(4), row.bytes(7)};
    }

    static Timestamp timeIn(const RawRow& row) { return fromEpochMillis(row.integer(6)); }

    void noteBatch(const RawRow& row)
    {
        Batch batch = batchIn(row);
        const QByteArray plain =
            m_sealer.open(view(batch.sealed), batchContext(batch.topic, batch.partition, batch.firstOffset))
                .value_or(QByteArray());
        const qint64 records = std::ssize(decodeRecords(view(plain), 0).value_or(std::vector<Record>()));
        if (records == 0 && timeIn(row) != lostBatchTime)
            return;
        m_fresh.execute("INSERT INTO found VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET is_live = is_live OR "
                        "excluded.is_live",
                        {batch.topic, batch.partition, batch.firstOffset,
                         records > 0 ? batch.firstOffset + records : batch.endOffset, row.location,
                         int(records > 0 && !row.isOnFreePage)});
    }

    // The mark may be behind, or missing.
    void extendToLiveBatches(TopicsState& state)
    {
        for (Rows rows = m_fresh.query("SELECT topic, partition_index, min(first_offset), max(end_offset) FROM found "
                                       "WHERE is_live GROUP BY topic, partition_index");
             rows.next();) {
            const PartitionKey key(rows.text(0), rows.integer(1));
            const auto [first, end] = state.partitions.value(key, {rows.integer(2), 0});
            state.partitions[key] = {first, std::max(end, rows.integer(3))};
        }
    }

    // Where the partition would start once all had been reclaimed that may be.
    qint64 firstNeededOffset(const QString& topic, int partition, OffsetRange range)
    {
        if (topic == m_settings.dlqTopic)
            return range.end;
        const qint64 firstUnread = range.end - unreadAmong(m_fresh, topic, partition, range);
        return m_fresh.integer(
            "SELECT coalesce(max(first_offset), ?) FROM found WHERE topic = ? AND partition_index = ? "
            "AND first_offset BETWEEN ? AND ? AND end_offset > ?",
            {firstUnread, topic, partition, range.first, firstUnread, firstUnread});
    }

    void copyBatches(const QString& topic, int partition, OffsetRange range)
    {
        if (!m_hasRoomForAll)
            range.first = firstNeededOffset(topic, partition, range);
        m_fresh.execute(
            "UPDATE partitions SET first_offset = ?, end_offset = ? WHERE topic = ? AND partition_index = ?",
            {range.first, range.first, topic, partition});
        qint64 at = range.first;
        const auto loseUpTo = [&](qint64 end) {
            if (end <= at)
                return;
            append(m_fresh, {topic, partition, at, end, {}}, lostBatchTime);
            // The mirror's records are in the store too.
            if (topic != m_settings.dlqTopic)
                m_losses.records += unreadAmong(m_fresh, topic, partition, {at, end});
        };
        for (Rows found = m_fresh.query("SELECT first_offset, end_offset, location FROM found WHERE topic = ? AND "
                                        "partition_index = ? AND end_offset <= ? ORDER BY first_offset",
                                        {topic, partition, range.end});
             found.next();) {
            const bool fits = found.integer(0) >= at && found.integer(1) > found.integer(0);
            const std::optional<RawRow> row = fits ? m_damaged.rowAt(found.integer(2)) : std::nullopt;
            if (!row)
                continue;
            Batch batch = batchIn(*row);
            batch.endOffset = found.integer(1);
            loseUpTo(batch.firstOffset);
            append(m_fresh, batch, timeIn(*row));
            at = batch.endOffset;
        }
        loseUpTo(range.end);
    }

    Database& m_fresh;
    PageScanner& m_damaged;
    const Settings& m_settings;
    const Sealer& m_sealer;
    const bool m_hasRoomForAll;
    Losses m_losses;
};

} // namespace

RecoveryPolicy topicsRecoveryPolicy(const Settings& settings, const Sealer& sealer)
{
    return {.name = StoreName::Topics,
            .vacuumMode = Database::VacuumMode::InPlace,
            .readers = 2,
            .check = [&sealer](Database& database, const HighWaterMark& mark,
                               CheckDepth depth) { checkTopics(database, sealer, mark, depth); },
            .salvage =
                [&settings, &sealer](Database& fresh, PageScanner& damaged, const HighWaterMark& mark) {
                    return TopicsSalvage(fresh, damaged, settings, sealer).run(mark);
                }};
}

QByteArray countCommit(Database& database)
{
    TopicsState state = TopicsState::readFrom(database);
    state.commits = database.integer("UPDATE commits SET total = total + 1 RETURNING total");
    return state.toMark();
}

} // namespace forebay::embedded
