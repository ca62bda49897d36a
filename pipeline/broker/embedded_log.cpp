#include "broker/embedded_log.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/format.h"
#include "base/limits.h"
#include "recovery/local_database.h"

namespace forebay::embedded {
namespace {

// Of the partition `p`, the offset below which every group has read; 0 if the topic has no group.
constexpr const char* readByAll = R"(
    coalesce((SELECT min(coalesce(o.next_offset, 0))
              FROM (SELECT DISTINCT group_name FROM group_offsets WHERE topic = p.topic) g
              LEFT JOIN group_offsets o
                ON o.topic = p.topic AND o.group_name = g.group_name AND o.partition_index = p.partition_index), 0))";

Message messageOf(const Record& record, Timestamp appendedAt)
{
    Message message{record.sequence, appendedAt, copyOf(keyOf(record)), {}, copyOf(record.value)};
    forEachHeader(record, [&](std::string_view name, std::string_view value) {
        message.headers.emplace_back(copyOf(name), copyOf(value));
    });
    return message;
}

void moveStartOfPartition(Database& database, const SqlValues& offsetBytesTopicPartition)
{
    database.execute("UPDATE partitions SET first_offset = ?, bytes_reclaimed = bytes_reclaimed + ? WHERE topic = ? "
                     "AND partition_index = ?",
                     offsetBytesTopicPartition);
}

// Returns the bytes freed; nothing if there is no batch that may go.
std::optional<qint64> reclaimOldestBatch(Database& database, const QString& mirrorTopic)
{
    const QString oldest = QString(R"(
        SELECT b.id, b.topic, b.partition_index, b.end_offset, length(b.sealed)
        FROM partitions p JOIN batches b ON b.id = (
            SELECT id FROM batches WHERE topic = p.topic AND partition_index = p.partition_index ORDER BY end_offset LIMIT 1)
        WHERE p.topic = ? OR b.end_offset <= %1
        ORDER BY p.topic = ? DESC, b.id LIMIT 1)")
                               .arg(readByAll);
    SqlValues change;
    qint64 id = 0;
    qint64 bytes = 0;
    if (Rows row = database.query(oldest, {mirrorTopic, mirrorTopic}); row.next()) {
        id = row.integer(0);
        bytes = row.integer(4);
        change = {row.integer(3), bytes, row.text(1), row.integer(2)};
    }
    if (change.empty())
        return std::nullopt;
    requireIntact(database.execute("DELETE FROM batches WHERE id = ?", {id}) == 1, "Its index of batches is wrong.");
    moveStartOfPartition(database, change);
    return bytes;
}

} // namespace

std::string batchContext(const QString& topic, int partition, qint64 firstOffset)
{
    return "topic/" + topic.toStdString() + '/' + std::to_string(partition) + '/' + std::to_string(firstOffset);
}

void ensureTopic(Database& database, const QString& topic, int partitions)
{
    for (auto next = int(database.integer("SELECT count(*) FROM partitions WHERE topic = ?", {topic}));
         next < partitions; ++next)
        database.execute("INSERT INTO partitions VALUES (?, ?, 0, 0, 0, 0)", {topic, next});
}

Offsets offsets(Database& database, const QString& topic, OffsetBound bound)
{
    Offsets found;
    for (Rows rows = database.query("SELECT partition_index, first_offset, end_offset FROM partitions WHERE topic = ?",
                                    {topic});
         rows.next();)
        found[int(rows.integer(0))] = rows.integer(bound == OffsetBound::First ? 1 : 2);
    if (found.empty())
        throw Failure::notFound("topic named " + escapeControls(topic));
    return found;
}

std::vector<Batch> sealBatches(const Sealer& sealer, const QString& topic, int partition, qint64 firstOffset,
                               RecordSpan records)
{
    std::vector<Batch> batches;
    while (!records.empty()) {
        const RecordSpan leading = leadingRecords(records, limits::chunkBytes);
        batches.push_back({topic, partition, firstOffset, firstOffset + std::ssize(leading),
                           sealer.seal(view(encodeRecords(leading)), batchContext(topic, partition, firstOffset))});
        firstOffset = batches.back().endOffset;
        records = records.subspan(leading.size());
    }
    return batches;
}

void append(Database& database, const Batch& batch, Timestamp now)
{
    const qint64 bytesBefore =
        database.integer("UPDATE partitions SET end_offset = ?, bytes_written = bytes_written + ? "
                         "WHERE topic = ? AND partition_index = ? RETURNING bytes_written",
                         {batch.endOffset, batch.sealed.size(), batch.topic, batch.partition}) -
        batch.sealed.size();
    database.execute(
        "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        {batch.topic, batch.partition, batch.firstOffset, batch.endOffset, bytesBefore, now, batch.sealed});
}

MessagePage read(Database& database, const Sealer& sealer, const QString& topic, int partition, qint64 offset,
                 int limit, std::vector<OffsetRange>& newlyDamaged)
{
    const Offsets ends = offsets(database, topic, OffsetBound::End);
    if (!ends.contains(partition))
        throw Failure::notFound(QString("partition %1 in %2").arg(partition).arg(topic));
    MessagePage page;
    page.nextOffset =
        std::min(std::max(offset, offsets(database, topic, OffsetBound::First).at(partition)), ends.at(partition));
    Rows rows = database.query("SELECT first_offset, end_offset, appended_at, sealed FROM batches "
                               "WHERE topic = ? AND partition_index = ? AND end_offset > ? ORDER BY end_offset",
                               {topic, partition, page.nextOffset});
    while (page.nextOffset < ends.at(partition) && std::ssize(page.missing) < limit) {
        const OffsetRange batch = rows.next() ? OffsetRange{rows.integer(0), rows.integer(1)} : OffsetRange();
        requireIntact(batch.first <= page.nextOffset && page.nextOffset < batch.end && batch.end <= ends.at(partition),
                      "Batches are missing from a partition.");
        const Timestamp appendedAt = fromEpochMillis(rows.integer(2));
        const QByteArray plain =
            sealer.open(view(rows.bytes(3)), batchContext(topic, partition, batch.first)).value_or(QByteArray());
        const std::vector<Record> records = decodeRecords(view(plain), batch.first).value_or(std::vector<Record>());
        requireIntact(records.empty() || records.back().sequence + 1 == batch.end,
                      "A batch holds another number of records than its row says.");
        if (records.empty())
            page.missing.push_back({page.nextOffset, batch.end});
        if (records.empty() && appendedAt != lostBatchTime)
            newlyDamaged.push_back(batch);
        for (const Record& record : records) {
            if (record.sequence >= page.nextOffset && !page.add(messageOf(record, appendedAt), limit))
                return page;
        }
        page.nextOffset = batch.end;
    }
    return page;
}

bool markLost(Database& database, const QString& topic, int partition, OffsetRange batch)
{
    return database.execute("UPDATE batches SET appended_at = ? WHERE topic = ? AND partition_index = ? "
                            "AND end_offset = ? AND appended_at <> ?",
                            {lostBatchTime, topic, partition, batch.end, lostBatchTime}) > 0;
}

qint64 unreadAmong(Database& database, const QString& topic, int partition, OffsetRange range)
{
    const qint64 read =
        database.integer(QString("SELECT %1 FROM partitions p WHERE topic = ? AND partition_index = ?").arg(readByAll),
                         {topic, partition});
    return std::max<qint64>(0, range.end - std::max(range.first, read));
}

std::vector<Batch> oldestBatches(Database& database, qint64 bytes)
{
    std::vector<Batch> batches;
    for (Rows rows =
             database.query("SELECT topic, partition_index, first_offset, end_offset, sealed FROM batches ORDER BY id");
         bytes > 0 && rows.next(); bytes -= batches.back().sealed.size())
        batches.push_back({rows.text(0), int(rows.integer(1)), rows.integer(2), rows.integer(3), rows.bytes(4)});
    return batches;
}

void removeBatch(Database& database, const Batch& batch)
{
    requireIntact(database.execute("DELETE FROM batches WHERE topic = ? AND partition_index = ? AND end_offset = ?",
                                   {batch.topic, batch.partition, batch.endOffset}) == 1,
                  "Its index of batches is wrong.");
    moveStartOfPartition(database, {batch.endOffset, batch.sealed.size(), batch.topic, batch.partition});
}

qint64 unreadRecords(Database& database, const QString& mirrorTopic)
{
    return database.integer(
        QString("SELECT sum(max(0, end_offset - max(first_offset, %1))) FROM partitions p WHERE topic != ?")
            .arg(readByAll),
        {mirrorTopic});
}

qint64 storedBytes(Database& database)
{
    return database.integer("SELECT sum(bytes_written - bytes_reclaimed) FROM partitions");
}

qint64 unreadBytes(Database& database, const QString& mirrorTopic)
{
    return database.integer(QString(R"(
        SELECT sum(p.bytes_written - coalesce((SELECT bytes_before FROM batches
                                               WHERE topic = p.topic AND partition_index = p.partition_index AND end_offset > %1
                                               ORDER BY end_offset LIMIT 1), p.bytes_written))
        FROM partitions p WHERE p.topic != ?)")
                                .arg(readByAll),
                            {mirrorTopic});
}

void reclaim(Database& database, const QString& mirrorTopic, qint64 bytes)
{
    while (bytes > 0)
        bytes -= reclaimOldestBatch(database, mirrorTopic).value_or(bytes);
}

} // namespace forebay::embedded
