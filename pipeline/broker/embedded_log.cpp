#include "broker/embedded_log.h"

#include "core/bytes.h"
#include "core/failure.h"
#include "core/format.h"
#include "core/limits.h"
#include "core/log.h"

namespace forebay::embedded {
namespace {

// Of the partition `p`, the offset below which every group has read; 0 if the topic has no group.
constexpr const char* readByAll = R"(
    coalesce((SELECT min(coalesce(o.next_offset, 0))
              FROM (SELECT DISTINCT group_name FROM group_offsets WHERE topic = p.topic) g
              LEFT JOIN group_offsets o
                ON o.topic = p.topic AND o.group_name = g.group_name AND o.partition_index = p.partition_index), 0))";

std::string batchContext(const QString& topic, int partition, qint64 firstOffset)
{
    return "topic/" + topic.toStdString() + '/' + std::to_string(partition) + '/' + std::to_string(firstOffset);
}

Message messageOf(const Record& record, Timestamp appendedAt)
{
    Message message{record.sequence, appendedAt, copyOf(keyOf(record)), {}, copyOf(record.value)};
    forEachHeader(record, [&](std::string_view name, std::string_view value) {
        message.headers.emplace_back(copyOf(name), copyOf(value));
    });
    return message;
}

// Returns the bytes freed; 0 if there is nothing that may go.
qint64 reclaimOldestBatch(Database& database, const QString& mirrorTopic)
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
    if (bytes > 0) {
        database.execute("DELETE FROM batches WHERE id = ?", {id});
        database.execute("UPDATE partitions SET first_offset = ?, bytes_reclaimed = bytes_reclaimed + ? WHERE topic = "
                         "? AND partition_index = ?",
                         change);
    }
    return bytes;
}

} // namespace

void ensureTopic(Database& database, const QString& topic, int partitions)
{
    for (auto next = int(database.integer("SELECT count(*) FROM partitions WHERE topic = ?", {topic}));
         next < partitions; ++next)
        database.execute("INSERT INTO partitions VALUES (?, ?, 0, 0, 0, 0)", {topic, next});
}

Offsets offsets(Database& database, const QString& topic, Edge edge)
{
    Offsets found;
    for (Rows rows = database.query("SELECT partition_index, first_offset, end_offset FROM partitions WHERE topic = ?",
                                    {topic});
         rows.next();)
        found[int(rows.integer(0))] = rows.integer(edge == Edge::First ? 1 : 2);
    if (found.empty())
        throw Failure::notFound("topic named " + harmless(topic));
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
                 int limit)
{
    const Offsets ends = offsets(database, topic, Edge::End);
    if (!ends.contains(partition))
        throw Failure::notFound(QString("partition %1 in %2").arg(partition).arg(topic));
    MessagePage page{.nextOffset = std::min(offset, ends.at(partition))};
    Rows rows = database.query("SELECT first_offset, end_offset, appended_at, sealed FROM batches "
                               "WHERE topic = ? AND partition_index = ? AND end_offset > ? ORDER BY end_offset",
                               {topic, partition, offset});
    while (rows.next()) {
        const QByteArray plain =
            sealer.open(view(rows.bytes(3)), batchContext(topic, partition, rows.integer(0))).value_or(QByteArray());
        if (plain.isEmpty())
            log::error("embedded_batch_damaged", {{"topic", topic},
                                                  {"partition", partition},
                                                  {"first_offset", rows.integer(0)},
                                                  {"end_offset", rows.integer(1)}});
        for (const Record& record : decodeRecords(view(plain), rows.integer(0)).value_or(std::vector<Record>())) {
            if (record.sequence >= offset && !page.add(messageOf(record, fromEpochMillis(rows.integer(2))), limit))
                return page;
        }
        page.nextOffset = rows.integer(1);
    }
    return page;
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
    for (qint64 freed = 1; bytes > 0 && freed > 0; bytes -= freed)
        freed = reclaimOldestBatch(database, mirrorTopic);
}

} // namespace forebay::embedded
