// Topics, their records, and consumer groups' offsets.
#pragma once

#include "protocol/fields.h"

namespace forebay::protocol {

// The offsets are null while the partition has no leader.
struct TopicPartition
{
    int partition = 0;
    Nullable<qint64> firstOffset;
    Nullable<qint64> endOffset;
};
BOOST_DESCRIBE_STRUCT(TopicPartition, (), (partition, firstOffset, endOffset))

struct Topic
{
    QString topic;
    std::vector<TopicPartition> partitions;
    QStringList groups;
};
BOOST_DESCRIBE_STRUCT(Topic, (), (topic, partitions, groups))

struct RecordQuery
{
    Optional<Bounded<0>> offset;
    Optional<Bounded<1>> limit;
    // Values are cut to this length.
    Optional<Bounded<0>> valueBytes;
};
BOOST_DESCRIBE_STRUCT(RecordQuery, (), (offset, limit, valueBytes))

struct TopicRecord
{
    qint64 offset = 0;
    Timestamp timestamp;
    QString key;
    std::map<QString, QString> headers;
    qint64 size = 0;
    Base64 valueBase64;
};
BOOST_DESCRIBE_STRUCT(TopicRecord, (), (offset, timestamp, key, headers, size, valueBase64))

struct MissingRecords
{
    qint64 firstOffset = 0;
    qint64 endOffset = 0;
};
BOOST_DESCRIBE_STRUCT(MissingRecords, (), (firstOffset, endOffset))

struct RecordPage
{
    std::vector<TopicRecord> items;
    std::vector<MissingRecords> missing;
    qint64 nextOffset = 0;
};
BOOST_DESCRIBE_STRUCT(RecordPage, (), (items, missing, nextOffset))

// By the partition's number.
using GroupOffsets = std::map<QString, qint64>;

struct ConsumerGroup
{
    QString topic;
    QString group;
    GroupOffsets offsets;
};
BOOST_DESCRIBE_STRUCT(ConsumerGroup, (), (topic, group, offsets))

// One step of forwarding or discarding what the embedded broker held at a move to Kafka.
struct StrandedStep
{
    qint64 records = 0;
    qint64 remaining = 0;
};
BOOST_DESCRIBE_STRUCT(StrandedStep, (), (records, remaining))

struct CommitRequest
{
    GroupOffsets offsets;
};
BOOST_DESCRIBE_STRUCT(CommitRequest, (), (offsets))

} // namespace forebay::protocol
