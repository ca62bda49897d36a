// Where a record is.
#pragma once

#include "protocol/fields.h"

namespace forebay::protocol {

struct RecordSearch
{
    Optional<QString> queryHash;
    Optional<QString> source;
    Optional<QString> recordId;
    // Of the time at which it was accepted. `until` is not included.
    Optional<Timestamp> since;
    Optional<Timestamp> until;
    Optional<Bounded<1>> limit;
    Optional<QString> cursor;
};
BOOST_DESCRIBE_STRUCT(RecordSearch, (), (queryHash, source, recordId, since, until, limit, cursor))

BOOST_DEFINE_ENUM_CLASS(RecordState, Spooled, Delivered, DeadLetter)

struct FoundRecord
{
    QString recordId;
    RecordState state{};
    Nullable<QString> queryHash;
    // Null on the topic for a record of release 1.0.0.
    Nullable<QString> source;
    Timestamp acceptedAt;
    Nullable<int> partition;
    Nullable<qint64> offset;
};
BOOST_DESCRIBE_STRUCT(FoundRecord, (), (recordId, state, queryHash, source, acceptedAt, partition, offset))

struct FoundRecords
{
    std::vector<FoundRecord> items;
    // Null once all has been searched.
    Nullable<QString> cursor;

    // A record that left the spool during the search is found twice, and the later place is the true one.
    void add(const FoundRecord& record)
    {
        if (record.state != RecordState::Spooled)
            std::erase_if(items, [&](const FoundRecord& each) {
                return each.state == RecordState::Spooled && each.recordId == record.recordId;
            });
        items.push_back(record);
    }
};
BOOST_DESCRIBE_STRUCT(FoundRecords, (), (items, cursor))

} // namespace forebay::protocol
