// The embedded broker's topics on disk, in topics.db. Each function works on the connection that it is given.
//
// - A partition's offsets count up from 0 without gaps, and are never used again.
// - A batch is sealed with its topic, partition and first offset.
// - A batch whose records are lost stays as a row, so that readers are told of the gap, and it is counted once.
// - Only the start of a partition is ever reclaimed.
#pragma once

#include "broker/broker.h"
#include "crypto/sealer.h"
#include "sql/database.h"

namespace forebay::embedded {

struct Batch
{
    QString topic;
    int partition = 0;
    qint64 firstOffset = 0;
    qint64 endOffset = 0;
    QByteArray sealed;
};

// A batch's time once its records count as lost.
constexpr Timestamp lostBatchTime{};

std::string batchContext(const QString& topic, int partition, qint64 firstOffset);

// Makes the partitions that the topic lacks.
void ensureTopic(Database& database, const QString& topic, int partitions);
// Throws a Failure if there is no such topic.
Offsets offsets(Database& database, const QString& topic, OffsetBound bound);

std::vector<Batch> sealBatches(const Sealer& sealer, const QString& topic, int partition, qint64 firstOffset,
                               RecordSpan records);
void append(Database& database, const Batch& batch, Timestamp now);
// Adds to `newlyDamaged` the batches that do not open and have not been counted. Throws a Failure that is damage at a
// gap. Needs a snapshot.
MessagePage read(Database& database, const Sealer& sealer, const QString& topic, int partition, qint64 offset,
                 int limit, std::vector<OffsetRange>& newlyDamaged);
// Returns false if it had been marked already.
bool markLost(Database& database, const QString& topic, int partition, OffsetRange batch);
// Of `range`, the records that some group has yet to read; all, if the topic has no group.
qint64 unreadAmong(Database& database, const QString& topic, int partition, OffsetRange range);

// Those that were appended first, until they come to about `bytes`.
std::vector<Batch> oldestBatches(Database& database, qint64 bytes);
// It must be the first of its partition.
void removeBatch(Database& database, const Batch& batch);
// Of the topics but the mirror, the records that some group has yet to read.
qint64 unreadRecords(Database& database, const QString& mirrorTopic);

qint64 storedBytes(Database& database);
// What reclaim() could not free.
qint64 unreadBytes(Database& database, const QString& mirrorTopic);
// Deletes about `bytes`, oldest first: of the mirror, and then what every group of its topic has read.
void reclaim(Database& database, const QString& mirrorTopic, qint64 bytes);

} // namespace forebay::embedded
