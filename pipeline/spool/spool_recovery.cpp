// A chunk opens only at its own lane and sequence, so one that opens is right wherever it was found. The high-water
// mark says which sequences there must be. Sequences that the mark requires, and that no readable chunk holds, are
// lost.
#include "spool/spool_recovery.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "spool/spool_file.h"

namespace forebay {
namespace {

using LanesById = std::map<LaneId, Lane>;

LaneKind kindOf(LaneId id)
{
    return id == mirrorLane ? LaneKind::DlqTopic : id == storeLane ? LaneKind::DlqTable : LaneKind::Main;
}

// The mirror, the store's lane, any retired lanes, and then one for each partition.
bool areLaidOutRight(const std::vector<Lane>& lanes)
{
    const qint64 count = lanes.empty() ? 0 : lanes.back().partitionCount;
    if (count < 1 || count + 2 > std::ssize(lanes) || lanes[0].id != mirrorLane || lanes[1].id != storeLane ||
        lanes[0].last != lanes[1].last)
        return false;
    return std::ranges::all_of(lanes, [&](const Lane& lane) {
        const bool isCurrent = lane.kind == LaneKind::Main && !lane.retired;
        return lane.kind == kindOf(lane.id) && lane.acknowledged >= 0 && lane.acknowledged <= lane.last &&
               lane.last < lastSequence / 2 &&
               (!isCurrent || lane.partition == count - 1 - (int(lanes.back().id) - int(lane.id)));
    });
}

void checkAgainstMark(const std::vector<Lane>& lanes, const LanesById& marked)
{
    // A change of `partitions` drops the empty lanes, and the mark follows a moment later.
    const bool hasNewerLanes = !marked.empty() && lanes.back().id > marked.rbegin()->first;
    for (const auto& [id, known] : marked) {
        const auto lane = std::ranges::find(lanes, id, &Lane::id);
        if (lane == lanes.end() && hasNewerLanes)
            continue;
        requireIntact(lane != lanes.end() && lane->last >= known.last && lane->acknowledged >= known.acknowledged,
                      "It ends before its high-water mark.");
    }
}

void checkEnds(Database& database, const Lane& lane, Sequence readByAll)
{
    const Sequence firstChunkEnd = database.integer("SELECT min(id) FROM chunks WHERE id BETWEEN ? AND ?",
                                                    {rowIdOf(lane.owner, 0), rowIdOf(lane.owner, lastSequence)}) &
                                   lastSequence;
    if (firstChunkEnd == 0)
        return;
    // The lane's end was read from the index, and the row itself must say the same.
    const qint64 lastRowId = rowIdOf(lane.owner, lane.last);
    requireIntact(firstChunkEnd > readByAll &&
                      database.integer("SELECT id FROM chunks WHERE rowid = (SELECT rowid FROM chunks WHERE id = ?)",
                                       {lastRowId}) == lastRowId &&
                      lane.bytes() <= database.integer("PRAGMA page_count") * sqlitePageBytes,
                  "A lane does not match its chunks.");
}

void checkAllChunks(Database& database, const Sealer& sealer, const Lane& lane)
{
    Sequence at = lane.acknowledged;
    while (const std::optional<Chunk> chunk = SpoolFile::read(database, sealer, lane, at)) {
        requireIntact(chunk->isLost || !chunk->plain.isEmpty(), "A chunk fails its integrity check.");
        at = chunk->last;
    }
}

void checkSpool(Database& database, const Sealer& sealer, const HighWaterMark& mark, CheckDepth depth)
{
    const std::vector<Lane> lanes = readLanes(database);
    if (lanes.empty() && !mark) // a first start that was cut short
        return;
    requireIntact(areLaidOutRight(lanes), "Its table of lanes is wrong.");
    checkAgainstMark(lanes, lanesIn(mark));
    for (const Lane& lane : lanes) {
        checkEnds(database, lane,
                  lane.kind == LaneKind::Main ? lane.acknowledged
                                              : std::min(lanes[0].acknowledged, lanes[1].acknowledged));
        if (depth == CheckDepth::Full)
            checkAllChunks(database, sealer, lane);
    }
    if (depth == CheckDepth::Full)
        requireIntegrity(database);
}

class SpoolSalvage
{
public:
    SpoolSalvage(Database& fresh, PageScanner& damaged, const Sealer& sealer, const HighWaterMark& mark)
        : m_fresh(fresh), m_damaged(damaged), m_sealer(sealer), m_lanes(lanesIn(mark)), m_hasMark(mark.has_value())
    {
    }

    Losses run()
    {
        // On disk, since a backlog has millions of chunks.
        m_fresh.execute("CREATE TABLE found (id INTEGER PRIMARY KEY, records INTEGER, location INTEGER)");
        scan();
        settleLanes();
        for (auto& [id, lane] : m_lanes) {
            if (id != mirrorLane)
                copyChunks(lane);
        }
        m_fresh.execute("DROP TABLE found");
        writeLanes();
        if (m_losses.records > 0)
            failUnfinishedJobs();
        return m_losses;
    }

private:
    void scan()
    {
        const TableShape chunks(m_fresh, "chunks");
        const TableShape lanes(m_fresh, "lanes");
        const TableShape progress(m_fresh, "marks");
        const TableShape keys(m_fresh, "idempotency_keys");
        const TableShape quarantine(m_fresh, "damaged_chunks");
        m_damaged.forEachRow([&](const RawRow& row) {
            if (chunks.matches(row))
                noteChunk(row);
            else if (row.isOnFreePage)
                return;
            else if (lanes.matches(row))
                m_storedAcknowledged[LaneId(*row.rowId)] = row.integer(4);
            else if (progress.matches(row))
                progress.insert(m_fresh, row);
            else if (quarantine.matches(row) && *row.rowId > lastSequence) // a key of format 1 differs only in its id
                quarantine.insert(m_fresh, row);
            else if (keys.matches(row) && *row.rowId <= lastSequence)
                keys.insert(m_fresh, row);
        });
        // Their ids must have no gaps.
        m_fresh.execute("CREATE TABLE found_keys AS SELECT * FROM idempotency_keys ORDER BY id");
        m_fresh.execute("DELETE FROM idempotency_keys");
        m_fresh.execute("INSERT INTO idempotency_keys SELECT rowid, tag, created_at, answer, source FROM found_keys");
        m_fresh.execute("DROP TABLE found_keys");
    }

    static ChunkRow chunkIn(const RawRow& row)
    {
        return {row.integer(0), row.integer(1), row.integer(2), fromEpochMillis(row.integer(3)),
                row.text(4),    row.bytes(5)};
    }

    // A free page's chunk counts too, where the mark wants it: the list of free pages may be what is wrong.
    void noteChunk(const RawRow& row)
    {
        ChunkRow chunk = chunkIn(row);
        const auto lane = LaneId(chunk.rowId >> sequenceBits);
        const Sequence last = chunk.rowId & lastSequence;
        // Left over from a lane that a change of `partitions` dropped. New lanes have higher ids than any in the mark.
        if (!m_lanes.contains(lane) && m_lanes.upper_bound(lane) != m_lanes.end())
            return;
        const bool isMarked = m_lanes.contains(lane) && last <= m_lanes[lane].last;
        if ((row.isOnFreePage || chunk.isLost()) && !isMarked)
            return;
        if (!chunk.isLost()) {
            const QByteArray plain =
                m_sealer.open(view(chunk.sealed), chunkContext(chunk.rowId)).value_or(QByteArray());
            chunk.records = std::ssize(decodeRecords(view(plain), 0).value_or(std::vector<Record>()));
        }
        if (chunk.records < 1 || chunk.records > last)
            return;
        m_fresh.execute("INSERT OR IGNORE INTO found VALUES (?, ?, ?)", {chunk.rowId, chunk.records, row.location});
        if (!row.isOnFreePage) {
            Sequence& before = m_beforeLiveChunks.try_emplace(lane, last).first->second;
            before = std::min(before, last - chunk.records);
        }
    }

    // An acknowledgement past the mark is believed only as far as its chunks are gone.
    void settleLanes()
    {
        for (const LaneId id : {mirrorLane, storeLane})
            m_lanes.try_emplace(id, Lane{.id = id, .kind = kindOf(id), .partitionCount = 1});
        for (const auto& [id, before] : m_beforeLiveChunks) {
            m_hasUnknownLanes = m_lanes.try_emplace(id, Lane{.id = id}).second || m_hasUnknownLanes;
        }
        for (auto& [id, lane] : m_lanes) {
            const auto live = m_beforeLiveChunks.find(id == mirrorLane ? storeLane : id);
            const auto stored = m_storedAcknowledged.find(id);
            const Sequence gone = live == m_beforeLiveChunks.end() ? lane.last : live->second;
            if (stored != m_storedAcknowledged.end())
                lane.acknowledged = std::max(lane.acknowledged, std::min(stored->second, gone));
            else if (!m_hasMark)
                lane.acknowledged = gone;
        }
    }

    void copyChunks(Lane& lane)
    {
        Sequence at =
            lane.id == storeLane ? std::min(lane.acknowledged, m_lanes[mirrorLane].acknowledged) : lane.acknowledged;
        qint64 bytes = 0;
        const auto loseUpTo = [&](Sequence last) {
            if (last <= at)
                return;
            ChunkRow::forLost(rowIdOf(lane.id, last), last - at, bytes).insertInto(m_fresh);
            // Records that the DlqTable lane has acknowledged are in the dead-letter table, so they are not lost.
            m_losses.records += std::max<qint64>(0, last - std::max(at, lane.acknowledged));
            at = last;
        };
        for (Rows found = m_fresh.query("SELECT records, location FROM found WHERE id > ? AND id <= ? ORDER BY id",
                                        {rowIdOf(lane.id, at), rowIdOf(lane.id, lastSequence)});
             found.next();) {
            const std::optional<RawRow> row = m_damaged.rowAt(found.integer(1));
            if (!row)
                continue;
            ChunkRow chunk = chunkIn(*row);
            chunk.records = found.integer(0);
            chunk.bytesBefore = bytes;
            loseUpTo((chunk.rowId & lastSequence) - chunk.records);
            chunk.insertInto(m_fresh);
            bytes += chunk.sealed.size();
            at = chunk.rowId & lastSequence;
        }
        loseUpTo(lane.last);
    }

    void writeLanes()
    {
        const auto insert = [&](const Lane& lane) {
            m_fresh.execute("INSERT INTO lanes VALUES (?, ?, ?, ?, ?, NULL)",
                            {int(lane.id), int(lane.kind), lane.partitionCount, lane.partition, lane.acknowledged});
        };
        for (const auto& [id, lane] : m_lanes)
            insert(lane);
        // A lane whose partition is not known must be retired, so that each of its records is routed anew.
        if (!m_hasMark || m_hasUnknownLanes)
            insert({.id = LaneId(int(m_lanes.rbegin()->first) + limits::partitions), .partitionCount = 1});
    }

    // The jobs of the lost records are unknown, so every job with saved progress is marked as damaged.
    void failUnfinishedJobs()
    {
        ProgressEntries failed;
        for (const QString& name : readProgress(m_fresh, m_sealer, "job/").keys())
            failed[lossKey(name.section('/', 1, 1), Loss::Damaged)] = "1";
        writeMarks(m_fresh, m_sealer, failed);
    }

    Database& m_fresh;
    PageScanner& m_damaged;
    const Sealer& m_sealer;
    LanesById m_lanes;
    const bool m_hasMark;
    bool m_hasUnknownLanes = false;
    std::map<LaneId, Sequence> m_storedAcknowledged;
    std::map<LaneId, Sequence> m_beforeLiveChunks;
    Losses m_losses;
};

} // namespace

RecoveryPolicy spoolRecoveryPolicy(const Sealer& sealer)
{
    return {
        .name = StoreName::Spool,
        .readers = 2,
        .check = [&sealer](Database& database, const HighWaterMark& mark,
                           CheckDepth depth) { checkSpool(database, sealer, mark, depth); },
        .salvage = [&sealer](Database& fresh, PageScanner& damaged,
                             const HighWaterMark& mark) { return SpoolSalvage(fresh, damaged, sealer, mark).run(); }};
}

} // namespace forebay
