// The embedded broker's topics on disk, in topics.db. Each function works on the connection that it is given.
//
// - A partition's offsets count up from 0 without gaps, and are never used again.
// - A batch is sealed with its topic, partition and first offset.
// - Only the start of a partition is ever reclaimed.
#pragma once

#include "broker/broker.h"
#include "core/database.h"
#include "core/sealer.h"

namespace forebay::embedded {

struct Batch
{
    QString topic;
    int partition = 0;
    qint64 firstOffset = 0;
    qint64 endOffset = 0;
    QByteArray sealed;
};

// Makes the partitions that the topic lacks.
void ensureTopic(Database& database, const QString& topic, int partitions);
// Throws a Failure if there is no such topic.
Offsets offsets(Database& database, const QString& topic, Edge edge);

std::vector<Batch> sealBatches(const Sealer& sealer, const QString& topic, int partition, qint64 firstOffset,
                               RecordSpan records);
void append(Database& database, const Batch& batch, Timestamp now);
MessagePage read(Database& database, const Sealer& sealer, const QString& topic, int partition, qint64 offset,
                 int limit);

qint64 storedBytes(Database& database);
// What reclaim() could not free.
qint64 unreadBytes(Database& database, const QString& mirrorTopic);
// Deletes about `bytes`, oldest first: of the mirror, and then what every group of its topic has read.
void reclaim(Database& database, const QString& mirrorTopic, qint64 bytes);

} // namespace forebay::embedded
