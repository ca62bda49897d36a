#pragma once

#include "gate/gate.h"
#include "http/message.h"
#include "protocol/intake.h"
#include "spool/record.h"

namespace forebay::api {

// A request's body as UTF-8 text, which replaces it if it was compressed. Throws a Failure for an unknown encoding,
// broken compression, or more than a request may hold.
std::string_view decompressBody(http::Request& request);

// The records of one body, each with its verdict.
struct ValidatedBody
{
    std::vector<Record> records;
    std::vector<qint64> lines;
    qint64 rejected = 0;
    // Of the valid records.
    std::optional<Timestamp> newestTime;

    // Throws a Failure if there is no record, or too many.
    static ValidatedBody of(std::string_view text, SchemaSetPtr schemas, const RecordId& seed, const Origin& origin);

    int status() const;
    // It has the ids of dead letters only if the body `isStored`.
    protocol::Receipt receipt(bool isStored) const;
};

protocol::RejectedRecord rejectedRecord(const Rejection& rejection, qint64 index, qint64 line);

} // namespace forebay::api
