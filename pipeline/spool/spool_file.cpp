#include "spool/spool_file.h"

#include "base/bytes.h"
#include "base/invariant.h"

namespace forebay {
namespace {

QString jobIdsOf(RecordSpan records)
{
    QStringList ids;
    std::string_view previous;
    for (const Record* record : records) {
        if (const std::string_view id = record->origin.jobId; !id.empty() && std::exchange(previous, id) != id)
            ids += textOf(id);
    }
    ids.removeDuplicates();
    return ids.join(',');
}

} // namespace

SpoolFile::SpoolFile(Database& database, const Sealer& sealer, int partitions, const HighWaterMark& mark)
    : m_sealer(sealer), m_database(database)
{
    if (m_database.integer("SELECT partition_count FROM lanes WHERE kind = 0 ORDER BY id DESC LIMIT 1") != partitions)
        m_database.transaction([&] { openLanes(partitions); });
    m_lanes = readLanes(m_database);
    // Not in readLanes(), which also checks files that have yet to be migrated.
    for (Rows rows = m_database.query("SELECT id, broker_offset FROM lanes WHERE broker_offset IS NOT NULL");
         rows.next();)
        laneWith(LaneId(rows.integer(0))).brokerOffset = rows.integer(1);
    distrustAcknowledgementsPast(mark);
}

void SpoolFile::openLanes(int partitions)
{
    const QString insert = "INSERT INTO lanes (kind, partition_count, partition_index) VALUES (?, ?, ?)";
    if (m_database.integer("SELECT count(*) FROM lanes") == 0) {
        for (const LaneKind kind : {LaneKind::DlqTopic, LaneKind::DlqTable})
            m_database.execute(insert, {int(kind), 1, 0});
    }
    m_database.execute("DELETE FROM lanes WHERE kind = 0 AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.id BETWEEN "
                       "lanes.id << ? AND (lanes.id << ?) + ?)",
                       {sequenceBits, sequenceBits, lastSequence});
    for (int partition = 0; partition < partitions; ++partition)
        m_database.execute(insert, {int(LaneKind::Main), partitions, partition});
}

// The mark may be behind, or the lane's row may be damaged. In doubt, what is still on disk is sent again.
void SpoolFile::distrustAcknowledgementsPast(const HighWaterMark& mark)
{
    const std::map<LaneId, Lane> marked = lanesIn(mark);
    for (Lane& lane : m_lanes) {
        if (!marked.contains(lane.id) || lane.acknowledged <= marked.at(lane.id).acknowledged)
            continue;
        const Sequence gone = sequenceBeforeChunks(m_database, lane.owner).value_or(lane.acknowledged);
        lane.acknowledged = std::min(lane.acknowledged, std::max(gone, marked.at(lane.id).acknowledged));
        lane.brokerOffset.reset();
        lane.bytesReleased = 0;
        readHead(m_database, lane);
    }
}

Lane& SpoolFile::laneWith(LaneId id)
{
    const auto found = std::ranges::lower_bound(m_lanes, id, {}, &Lane::id);
    requireInvariant(found != m_lanes.end() && found->id == id, "The spool has no such lane.");
    return *found;
}

std::span<const Lane> SpoolFile::readersOf(LaneId owner) const
{
    return std::ranges::equal_range(m_lanes, owner, {}, &Lane::owner);
}

LaneId SpoolFile::laneFor(LaneKind kind, int partition) const
{
    if (kind == LaneKind::Main)
        return LaneId(int(m_lanes.back().id) - m_lanes.back().partition + partition);
    return std::ranges::find(m_lanes, kind, &Lane::kind)->id;
}

void SpoolFile::transaction(const std::function<void()>& changes)
{
    std::vector<Lane> before = m_lanes;
    try {
        m_database.transaction(changes);
    } catch (...) {
        m_lanes = std::move(before);
        throw;
    }
}

Chunk SpoolFile::append(LaneId id, RecordSpan records)
{
    const Lane lane = laneWith(id);
    requireInvariant(!records.empty() && !lane.retired && lane.owner == id, "This lane takes no such chunk.");
    Chunk chunk{id, lane.last + 1, lane.last + qint64(records.size()), encodeRecords(records)};
    const qint64 rowId = rowIdOf(id, chunk.last);
    const QByteArray sealed = m_sealer.seal(view(chunk.plain), chunkContext(rowId));
    ChunkRow{rowId, std::ssize(records), lane.bytesWritten, records[0]->acceptedAt, jobIdsOf(records), sealed}
        .insertInto(m_database);
    for (Lane& reader : std::ranges::equal_range(m_lanes, id, {}, &Lane::owner)) {
        reader.last = chunk.last;
        reader.bytesWritten += sealed.size();
        reader.oldest = reader.oldest.value_or(records[0]->acceptedAt);
    }
    return chunk;
}

void SpoolFile::acknowledge(LaneId id, Sequence upTo, std::optional<qint64> brokerOffset)
{
    Lane& lane = laneWith(id);
    if (upTo <= lane.acknowledged)
        return;
    lane.acknowledged = upTo;
    if (brokerOffset)
        lane.brokerOffset = brokerOffset;
    const Sequence readByAll = std::ranges::min(readersOf(lane.owner), {}, &Lane::acknowledged).acknowledged;
    m_database.execute("DELETE FROM chunks WHERE id BETWEEN ? AND ?",
                       {rowIdOf(lane.owner, 0), rowIdOf(lane.owner, readByAll)});
    m_database.execute("UPDATE lanes SET acknowledged = ?, broker_offset = ? WHERE id = ?",
                       {upTo, lane.brokerOffset, int(id)});
    readHead(m_database, lane);
}

void SpoolFile::quarantine(LaneId id, Sequence last)
{
    const qint64 rowId = rowIdOf(laneWith(id).owner, last);
    const qint64 copied = m_database.execute(
        "INSERT OR IGNORE INTO damaged_chunks SELECT id, records, accepted_at, sealed FROM chunks WHERE id = ?",
        {rowId});
    if (copied > 0 && laneWith(id).kind == LaneKind::Main)
        countLossOfChunk(rowId, Loss::Damaged);
}

qint64 SpoolFile::evictOldest(const std::vector<Chunk>& spared)
{
    const Lane* victim = nullptr;
    for (const Lane& lane : m_lanes) {
        if (lane.kind != LaneKind::Main || !lane.oldest || (victim && victim->oldest <= lane.oldest))
            continue;
        if (std::ranges::none_of(spared, [&](const Chunk& chunk) {
                return chunk.lane == lane.id && chunk.first == lane.acknowledged + 1;
            }))
            victim = &lane;
    }
    if (!victim)
        return 0;
    const qint64 rowId = m_database.integer("SELECT min(id) FROM chunks WHERE id > ?", {rowIdOf(victim->id, 0)});
    const qint64 records = (rowId & lastSequence) - victim->acknowledged;
    countLossOfChunk(rowId, Loss::Evicted);
    acknowledge(victim->id, rowId & lastSequence);
    return records;
}

void SpoolFile::countLossOfChunk(qint64 rowId, Loss loss)
{
    for (const QString& jobId :
         m_database.texts("SELECT job_ids FROM chunks WHERE id = ?", {rowId}).join(',').split(',', Qt::SkipEmptyParts))
        countLoss(jobId, loss, 1);
}

void SpoolFile::countLoss(const QString& jobId, Loss loss, qint64 records)
{
    const QString name = lossKey(jobId, loss);
    setProgress({{name, QByteArray::number(progress(name).value(name).toLongLong() + records)}});
}

std::optional<Chunk> SpoolFile::read(Database& database, const Sealer& sealer, const Lane& lane, Sequence after)
{
    std::optional<Chunk> chunk;
    if (Rows row = database.query(
            "SELECT id, records, job_ids, sealed FROM chunks WHERE id > ? AND id <= ? ORDER BY id LIMIT 1",
            {rowIdOf(lane.owner, after), rowIdOf(lane.owner, lastSequence)});
        row.next()) {
        const ChunkRow stored{
            .rowId = row.integer(0), .records = row.integer(1), .jobIds = row.text(2), .sealed = row.bytes(3)};
        const Sequence last = stored.rowId & lastSequence;
        requireIntact(last > after && stored.records > 0 && stored.records <= last, "A chunk is out of its place.");
        chunk = {lane.owner, last - stored.records + 1, last,
                 sealer.open(view(stored.sealed), chunkContext(stored.rowId)).value_or(QByteArray()), stored.isLost()};
    }
    const Sequence skippedTo = chunk ? chunk->first - 1 : lane.last;
    requireIntact(skippedTo <= after ||
                      skippedTo <= database.integer("SELECT acknowledged FROM lanes WHERE id = ?", {int(lane.id)}),
                  "Chunks are missing from a lane.");
    return chunk;
}

} // namespace forebay
