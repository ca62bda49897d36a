// The replies to records.
#pragma once

#include "base/rejection.h"
#include "protocol/fields.h"

namespace forebay::protocol {

struct RejectedRecord
{
    qint64 index = 0;
    qint64 line = 0;
    qint64 position = 0;
    Reason reason{};
    QString detail;
    // Null if nothing was stored.
    Nullable<QString> deadLetterId;
};
BOOST_DESCRIBE_STRUCT(RejectedRecord, (), (index, line, position, reason, detail, deadLetterId))

struct Receipt
{
    qint64 accepted = 0;
    qint64 rejected = 0;
    std::vector<RejectedRecord> rejections;
    // There while any fingerprint is being sampled.
    Optional<qint64> sampledOut;

    qint64 records() const { return accepted + rejected + sampledOut.value_or(0); }
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (accepted, rejected, rejections, sampledOut))

struct ValidationQuery
{
    // The body then starts with a schema that stands in for this version.
    Optional<QString> draft;
};
BOOST_DESCRIBE_STRUCT(ValidationQuery, (), (draft))

struct ValidatedRecord
{
    qint64 index = 0;
    qint64 line = 0;
    Nullable<QString> queryHash;
    // Null if it would be rejected.
    Nullable<int> partition;
};
BOOST_DESCRIBE_STRUCT(ValidatedRecord, (), (index, line, queryHash, partition))

struct Validation : Receipt
{
    std::vector<ValidatedRecord> records;
};
BOOST_DESCRIBE_STRUCT(Validation, (Receipt), (records))

} // namespace forebay::protocol
