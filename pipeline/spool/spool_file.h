// The spool on disk: spool.db, a SQLite database in WAL mode with synchronous=FULL.
//
// - A sender may be answered once transaction() has returned, and not before.
// - Each lane's sequences count up from 1 without gaps and are never used again, even when the lane has emptied.
// - A chunk is never rewritten. It is deleted once each lane that reads it has acknowledged all its records; a lane
//   remembers how far into a chunk its acknowledgement reaches.
// - Records that damage has taken are counted once, and a row with no content takes their place.
// - A chunk is sealed with its row id, and so opens only at its own lane and sequence.
// - Opening reads the two ends of each lane and nothing between, so it takes the same time for any backlog.
//
// For one thread.
#pragma once

#include "spool/spool_rows.h"

namespace forebay {

class SpoolFile
{
public:
    SpoolFile(Database& database, const Sealer& sealer, int partitions, const HighWaterMark& mark);

    // Oldest first, so retired lanes come before those that followed them.
    const std::vector<Lane>& lanes() const { return m_lanes; }
    LaneId laneFor(LaneKind kind, int partition = 0) const;
    std::span<const Lane> readersOf(LaneId owner) const;
    ProgressEntries progress(const QString& prefix) { return readProgress(m_database, m_sealer, prefix); }

    // The changes below happen within `changes`. If it throws, the file and lanes() are as before.
    void transaction(const std::function<void()>& changes);

    // `id` must be an owner.
    Chunk append(LaneId id, RecordSpan records);
    void acknowledge(LaneId id, Sequence upTo, std::optional<qint64> brokerOffset = {});
    // Keeps a copy for a post-mortem.
    void quarantine(LaneId id, Sequence last);
    // Drops the main lanes' oldest chunk that `spared` does not list, and returns its number of records; 0 if none.
    qint64 evictOldest(const std::vector<Chunk>& spared);
    void setProgress(const ProgressEntries& progress) { writeMarks(m_database, m_sealer, progress); }
    void countLoss(const QString& jobId, Loss loss, qint64 records);

    // The first chunk that has a record past `after`. Nothing if all up to the lane's `last` have been evicted.
    // Throws a Failure that is damage at a gap. Works on any connection to the file.
    static std::optional<Chunk> read(Database& database, const Sealer& sealer, const Lane& lane, Sequence after);

private:
    void openLanes(int partitions);
    void distrustAcknowledgementsPast(const HighWaterMark& mark);
    void countLossOfChunk(qint64 rowId, Loss loss);
    Lane& laneWith(LaneId id);

    const Sealer& m_sealer;
    Database& m_database;
    std::vector<Lane> m_lanes;
};

} // namespace forebay
