#include "spool/spool_rows.h"

#include "base/bytes.h"

namespace forebay {
namespace {

constexpr const char* lostJobIds = "lost";

std::string markContext(const QString& name)
{
    return "mark/" + name.toStdString();
}

} // namespace

std::string chunkContext(qint64 rowId)
{
    return "chunk/" + std::to_string(rowId);
}

ChunkRow ChunkRow::forLost(qint64 rowId, qint64 records, qint64 bytesBefore)
{
    return {rowId, records, bytesBefore, wallClock(), lostJobIds, {}};
}

bool ChunkRow::isLost() const
{
    return sealed.isEmpty() && jobIds == lostJobIds;
}

void ChunkRow::insertInto(Database& database) const
{
    static const QString insert = "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)";
    database.execute(insert, {rowId, records, bytesBefore, acceptedAt, jobIds, sealed});
}

QString lossKey(const QString& jobId, Loss loss)
{
    constexpr std::array names = {"evicted", "damaged", "refused"};
    return "job/" + jobId + '/' + names.at(size_t(loss));
}

void writeMarks(Database& database, const Sealer& sealer, const ProgressEntries& progress)
{
    for (auto mark = progress.cbegin(); mark != progress.cend(); ++mark) {
        if (mark->isEmpty())
            database.execute("DELETE FROM marks WHERE name = ?", {mark.key()});
        else
            database.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)",
                             {mark.key(), sealer.seal(view(*mark), markContext(mark.key()))});
    }
}

ProgressEntries readProgress(Database& database, const Sealer& sealer, const QString& prefix)
{
    ProgressEntries found;
    for (Rows rows =
             database.query("SELECT name, value FROM marks WHERE name >= ? AND name < ?", {prefix, prefix + '\x7F'});
         rows.next();) {
        const QByteArray stored = rows.bytes(1);
        const bool isFormat1 = !stored.startsWith('\x01');
        if (const auto value = isFormat1 ? stored : sealer.open(view(stored), markContext(rows.text(0))))
            found.insert(rows.text(0), *value);
    }
    return found;
}

std::vector<Lane> readLanes(Database& database)
{
    std::vector<Lane> lanes;
    for (Rows rows =
             database.query("SELECT id, kind, partition_index, partition_count, acknowledged FROM lanes ORDER BY id");
         rows.next();) {
        const auto id = LaneId(rows.integer(0));
        lanes.push_back({.id = id,
                         .owner = id == mirrorLane ? storeLane : id,
                         .kind = LaneKind(rows.integer(1)),
                         .partition = int(rows.integer(2)),
                         .partitionCount = int(rows.integer(3)),
                         .last = rows.integer(4),
                         .acknowledged = rows.integer(4)});
    }
    for (qint64 fromEnd = std::ssize(lanes); Lane & lane : lanes) {
        lane.retired = fromEnd-- > lanes.back().partitionCount && lane.kind == LaneKind::Main;
        Rows cache = database.query(
            "SELECT id, bytes_before + length(sealed) FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1",
            {rowIdOf(lane.owner, 0), rowIdOf(lane.owner, lastSequence)});
        if (cache.next()) {
            lane.last = cache.integer(0) & lastSequence;
            lane.bytesWritten = cache.integer(1);
        }
        readHead(database, lane);
    }
    return lanes;
}

void readHead(Database& database, Lane& lane)
{
    Rows head =
        database.query("SELECT bytes_before, accepted_at FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 1",
                       {rowIdOf(lane.owner, lane.acknowledged + 1), rowIdOf(lane.owner, lastSequence)});
    const bool hasChunks = head.next();
    // A sum that is out of range is damaged, and must not make the spool look full.
    lane.bytesReleased =
        std::min(std::max(hasChunks ? head.integer(0) : lane.bytesWritten, lane.bytesReleased), lane.bytesWritten);
    lane.oldest = hasChunks ? head.time(1) : std::nullopt;
}

std::optional<Sequence> sequenceBeforeChunks(Database& database, LaneId owner)
{
    Rows head = database.query("SELECT id, records FROM chunks WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 1",
                               {rowIdOf(owner, 0), rowIdOf(owner, lastSequence)});
    if (!head.next())
        return std::nullopt;
    return (head.integer(0) & lastSequence) - (head.integer(1) & lastSequence);
}

QByteArray highWaterMarkOf(const std::vector<Lane>& lanes)
{
    QList<qint64> numbers;
    numbers.reserve(6 * std::ssize(lanes));
    for (const Lane& lane : lanes)
        numbers << int(lane.id) << int(lane.kind) << lane.partition << lane.partitionCount << lane.last
                << lane.acknowledged;
    return packFields(numbers);
}

std::map<LaneId, Lane> lanesIn(const HighWaterMark& mark)
{
    QList<qint64> numbers;
    unpackFields(mark.value_or(QByteArray()), numbers);
    std::map<LaneId, Lane> lanes;
    for (qsizetype at = 0; at + 6 <= numbers.size(); at += 6)
        lanes[LaneId(numbers[at])] = {.id = LaneId(numbers[at]),
                                      .kind = LaneKind(numbers[at + 1]),
                                      .partition = int(numbers[at + 2]),
                                      .partitionCount = int(numbers[at + 3]),
                                      .last = numbers[at + 4],
                                      .acknowledged = numbers[at + 5]};
    return lanes;
}

} // namespace forebay
