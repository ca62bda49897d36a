// How chunks and marks are laid out in spool.db. Shared by the file's writer and its recovery.
#pragma once

#include "crypto/sealer.h"
#include "recovery/local_database.h"
#include "spool/lane.h"
#include "sql/database.h"

#include <QMap>

namespace forebay {

constexpr int sequenceBits = 46;
constexpr Sequence lastSequence = (Sequence(1) << sequenceBits) - 1;
// A new file's first two lanes. The main lanes follow.
constexpr LaneId mirrorLane{1};
constexpr LaneId storeLane{2};

constexpr qint64 rowIdOf(LaneId lane, Sequence sequence)
{
    return qint64(lane) << sequenceBits | sequence;
}

std::string chunkContext(qint64 rowId);

struct ChunkRow
{
    qint64 rowId = 0;
    qint64 records = 0;
    qint64 bytesBefore = 0;
    Timestamp acceptedAt;
    QString jobIds;
    QByteArray sealed;

    // Stands for records that are lost and counted, so that their lane has no gap.
    static ChunkRow forLost(qint64 rowId, qint64 records, qint64 bytesBefore);
    bool isLost() const;
    void insertInto(Database& database) const;
};

// By name. In a change, an empty value removes the mark.
using ProgressEntries = QMap<QString, QByteArray>;

enum class Loss { Evicted, Damaged, Refused };
// The progress key of a job's losses. For Refused it counts records; for the others only its presence matters.
QString lossKey(const QString& jobId, Loss loss);

void writeMarks(Database& database, const Sealer& sealer, const ProgressEntries& progress);
// A damaged mark is left out, so that its job repeats work rather than skips any.
ProgressEntries readProgress(Database& database, const Sealer& sealer, const QString& prefix);

// The lanes as the file has them, oldest first. This reads the two ends of each and nothing between.
std::vector<Lane> readLanes(Database& database);
// Sets lane.bytesReleased and lane.oldest from its first unacknowledged chunk.
void readHead(Database& database, Lane& lane);
// The sequence before the first record that a lane's owner still has on disk; nothing if it has none.
std::optional<Sequence> sequenceBeforeChunks(Database& database, LaneId owner);

QByteArray highWaterMarkOf(const std::vector<Lane>& lanes);
// Decodes highWaterMarkOf(). Only ids, kinds, partitions and sequences are set.
std::map<LaneId, Lane> lanesIn(const HighWaterMark& mark);

} // namespace forebay
