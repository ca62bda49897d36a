#include "spool/spool_file.h"

#include "core/bytes.h"
#include "core/migrations.h"

namespace forebay {
namespace {

constexpr int sequenceBits = 46;
constexpr Sequence lastSequence = (Sequence(1) << sequenceBits) - 1;

qint64 rowIdOf(LaneId lane, Sequence sequence)
{
    return qint64(lane) << sequenceBits | sequence;
}

std::string chunkContext(qint64 rowId)
{
    return "chunk/" + std::to_string(rowId);
}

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

QString lossMark(const QString& jobId, Loss loss)
{
    constexpr std::array names = {"evicted", "damaged", "refused"};
    return "job/" + jobId + '/' + names.at(size_t(loss));
}

SpoolFile::SpoolFile(const QString& path, const Sealer& sealer, int partitions)
    : m_sealer(sealer), m_database(Database::openSqlite(path, Database::Access::Write))
{
    migrate(*m_database, "spool", sealer.keyFingerprint());
    if (m_database->integer("SELECT partition_count FROM lanes WHERE kind = 0 ORDER BY id DESC LIMIT 1") != partitions)
        m_database->transaction([&] { openLanes(partitions); });
    loadLanes();
}

void SpoolFile::openLanes(int partitions)
{
    const QString insert = "INSERT INTO lanes (kind, partition_count, partition_index) VALUES (?, ?, ?)";
    if (m_database->integer("SELECT count(*) FROM lanes") == 0) {
        for (const LaneKind kind : {LaneKind::Mirror, LaneKind::Store})
            m_database->execute(insert, {int(kind), 1, 0});
    }
    m_database->execute("DELETE FROM lanes WHERE kind = 0 AND NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.id BETWEEN "
                        "lanes.id << ? AND (lanes.id << ?) + ?)",
                        {sequenceBits, sequenceBits, lastSequence});
    for (int partition = 0; partition < partitions; ++partition)
        m_database->execute(insert, {int(LaneKind::Main), partitions, partition});
}

void SpoolFile::loadLanes()
{
    qint64 currentCount = 0;
    for (Rows rows = m_database->query(
             "SELECT id, kind, partition_index, acknowledged, partition_count FROM lanes ORDER BY id");
         rows.next();) {
        m_lanes.push_back({.id = LaneId(rows.integer(0)),
                           .owner = LaneId(rows.integer(0)),
                           .kind = LaneKind(rows.integer(1)),
                           .partition = int(rows.integer(2)),
                           .last = rows.integer(3),
                           .acknowledged = rows.integer(3)});
        currentCount = rows.integer(4);
    }
    laneWith(laneFor(LaneKind::Mirror)).owner = laneFor(LaneKind::Store);
    for (qint64 fromEnd = qint64(m_lanes.size()); Lane & lane : m_lanes) {
        lane.retired = fromEnd-- > currentCount && lane.kind == LaneKind::Main;
        Rows tail = m_database->query(
            "SELECT id, bytes_before + length(sealed) FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
            {rowIdOf(lane.owner, 0), rowIdOf(lane.owner, lastSequence)});
        if (tail.next()) {
            lane.last = tail.integer(0) & lastSequence;
            lane.bytesWritten = tail.integer(1);
        }
        loadHead(lane);
    }
}

void SpoolFile::loadHead(Lane& lane)
{
    Rows head =
        m_database->query("SELECT bytes_before, accepted_at FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 1",
                          {rowIdOf(lane.owner, lane.acknowledged + 1), rowIdOf(lane.owner, lastSequence)});
    const bool hasChunks = head.next();
    lane.bytesReleased = hasChunks ? head.integer(0) : lane.bytesWritten;
    lane.oldest = hasChunks ? head.time(1) : std::nullopt;
}

Lane& SpoolFile::laneWith(LaneId id)
{
    return *std::ranges::lower_bound(m_lanes, id, {}, &Lane::id);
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
        m_database->transaction(changes);
    } catch (...) {
        m_lanes = std::move(before);
        throw;
    }
}

Chunk SpoolFile::append(LaneId id, RecordSpan records)
{
    const Lane lane = laneWith(id);
    Chunk chunk{id, lane.last + 1, lane.last + qint64(records.size()), encodeRecords(records)};
    const qint64 rowId = rowIdOf(id, chunk.last);
    const QByteArray sealed = m_sealer.seal(view(chunk.plain), chunkContext(rowId));
    static const QString insert = "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)";
    m_database->execute(
        insert, {rowId, qint64(records.size()), lane.bytesWritten, records[0]->acceptedAt, jobIdsOf(records), sealed});
    for (Lane& reader : std::ranges::equal_range(m_lanes, id, {}, &Lane::owner)) {
        reader.last = chunk.last;
        reader.bytesWritten += sealed.size();
        reader.oldest = reader.oldest.value_or(records[0]->acceptedAt);
    }
    return chunk;
}

void SpoolFile::acknowledge(LaneId id, Sequence upTo)
{
    Lane& lane = laneWith(id);
    if (upTo <= lane.acknowledged)
        return;
    lane.acknowledged = upTo;
    const Sequence readByAll = std::ranges::min(readersOf(lane.owner), {}, &Lane::acknowledged).acknowledged;
    m_database->execute("DELETE FROM chunks WHERE id BETWEEN ? AND ?",
                        {rowIdOf(lane.owner, 0), rowIdOf(lane.owner, readByAll)});
    m_database->execute("UPDATE lanes SET acknowledged = ? WHERE id = ?", {upTo, int(id)});
    loadHead(lane);
}

bool SpoolFile::setAside(LaneId id, Sequence last)
{
    const qint64 rowId = rowIdOf(laneWith(id).owner, last);
    if (m_database->execute(
            "INSERT OR IGNORE INTO damaged_chunks SELECT id, records, accepted_at, sealed FROM chunks WHERE id = ?",
            {rowId}) == 0)
        return false;
    if (laneWith(id).kind == LaneKind::Main)
        countLossOfChunk(rowId, Loss::Damaged);
    return true;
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
    const qint64 rowId = m_database->integer("SELECT min(id) FROM chunks WHERE id > ?", {rowIdOf(victim->id, 0)});
    const qint64 records = (rowId & lastSequence) - victim->acknowledged;
    countLossOfChunk(rowId, Loss::Evicted);
    acknowledge(victim->id, rowId & lastSequence);
    return records;
}

void SpoolFile::countLossOfChunk(qint64 rowId, Loss loss)
{
    for (const QString& jobId :
         m_database->texts("SELECT job_ids FROM chunks WHERE id = ?", {rowId}).join(',').split(',', Qt::SkipEmptyParts))
        countLoss(jobId, loss, 1);
}

void SpoolFile::countLoss(const QString& jobId, Loss loss, qint64 records)
{
    m_database->execute("INSERT INTO marks VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value",
                        {lossMark(jobId, loss), records});
}

void SpoolFile::setMarks(const Marks& marks)
{
    for (auto mark = marks.cbegin(); mark != marks.cend(); ++mark) {
        if (mark->isEmpty())
            m_database->execute("DELETE FROM marks WHERE name = ?", {mark.key()});
        else
            m_database->execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", {mark.key(), *mark});
    }
}

Marks SpoolFile::marks(const QString& prefix)
{
    Marks found;
    for (Rows rows =
             m_database->query("SELECT name, value FROM marks WHERE name >= ? AND name < ?", {prefix, prefix + '\x7F'});
         rows.next();)
        found.insert(rows.text(0), rows.bytes(1));
    return found;
}

std::optional<Chunk> SpoolFile::read(Database& database, const Sealer& sealer, LaneId owner, Sequence after)
{
    Rows row = database.query("SELECT id, records, sealed FROM chunks WHERE id > ? AND id <= ? ORDER BY id LIMIT 1",
                              {rowIdOf(owner, after), rowIdOf(owner, lastSequence)});
    if (!row.next())
        return std::nullopt;
    const Sequence last = row.integer(0) & lastSequence;
    return Chunk{owner, last - row.integer(1) + 1, last,
                 sealer.open(view(row.bytes(2)), chunkContext(row.integer(0))).value_or(QByteArray())};
}

} // namespace forebay
