// A record on its way, and its bytes in a chunk. The embedded broker stores the same bytes.
//
//   chunk  = record...
//   record = id (16) | accepted at, ms | flags | query hash | tenant | traceparent | job id | file id | source |
//            peer address | [reason | position | detail | plan version] | value
//
// Numbers are varints, and each text is a varint length and its bytes. Flags: 1 rejected, 2 replayed, 4 value left out.
#pragma once

#include "base/clock.h"
#include "base/rejection.h"
#include "crypto/ids.h"

#include <memory>
#include <span>
#include <vector>

namespace forebay {

// A record's place in its lane, from 1.
using Sequence = qint64;

struct Origin
{
    std::string_view tenant;
    std::string_view traceparent;
    std::string_view jobId;
    std::string_view fileId;
    std::string_view source; // the name of the sender's token
    std::string_view peerAddress;
    bool isReplay = false;
};

// Borrows its texts from a request's body or from a chunk.
struct Record
{
    RecordId id;
    Timestamp acceptedAt;
    Sequence sequence = 0;
    QueryHash queryHash;
    bool valueOmitted = false;
    std::string_view value;
    Origin origin;
    std::shared_ptr<const Rejection> rejection;

    // Not less than what it takes in a chunk or a Kafka batch.
    qint64 maxEncodedBytes() const;

    // For the mirror of a dead letter that is too large for its topic.
    Record withoutValue() const
    {
        Record headersOnly = *this;
        headersOnly.value = {};
        headersOnly.valueOmitted = true;
        return headersOnly;
    }
};

inline Record recordOf(RecordId id, std::string_view value, const Origin& origin, const QueryHash& queryHash,
                       std::optional<Rejection> rejection)
{
    return {.id = id,
            .queryHash = queryHash,
            .value = value,
            .origin = origin,
            .rejection = rejection ? std::make_shared<const Rejection>(std::move(*rejection)) : nullptr};
}

using RecordSpan = std::span<const Record* const>;

QByteArray encodeRecords(RecordSpan records);
// The records point into `bytes`. Gives nothing if those are no chunk.
std::optional<std::vector<Record>> decodeRecords(std::string_view bytes, Sequence first);

// The longest start of `records` that weighs at most `bytes`, but at least one record.
RecordSpan leadingRecords(RecordSpan records, qint64 bytes);

} // namespace forebay
