// The fixed bounds that users meet, or that several stages share. Those that users may change are in
// setting_declarations.cpp.
#pragma once

#include "base/shares.h"

#include <chrono>

namespace forebay {

constexpr qint64 KiB = 1024;
constexpr qint64 MiB = 1024 * KiB;
constexpr qint64 GiB = 1024 * MiB;

namespace limits {

// What senders are promised.
constexpr qint64 recordBytes = 16 * MiB;
constexpr int recordDepth = 1000;
constexpr qint64 requestRecords = 100'000;
constexpr qint64 requestBytes = 64 * MiB;
constexpr qint64 uploadBytes = 4 * GiB;
// A text plan in a log has no end mark. It ends with the next entry, after so many lines of other processes, or when
// the log stands still for this long.
constexpr qint64 linesEndingAPlan = 1000;
constexpr std::chrono::milliseconds pauseEndingAPlan(500);
// Of a log, from a plan's first line to its last.
constexpr qint64 logEntryBytes = 24 * MiB;
constexpr qint64 headerBytes = 16 * KiB;
constexpr int listedRejections = 100;
constexpr qint64 idempotencyKeys = 1'000'000;
constexpr std::chrono::hours idempotencyWindow{24};
// The total size of stored idempotent replies that list rejections. Beyond it, only their counts are stored.
constexpr qint64 fullRepliesBytes = 8 * MiB;
// The largest request that counts as ordinary for readiness: Vector's batches have up to 10 MB.
constexpr qint64 ordinaryRequestBytes = 12 * MiB;

// Values of one record that a schema may look at. Each takes some 60 bytes while the record is checked.
constexpr qint64 examinedValues = 1'000'000;
// Bodies of routes that take a JSON document rather than records.
constexpr qint64 documentBytes = 4 * MiB;

// Requests' bodies and unread replies in memory. Small ones have a pool of their own, so that large ones cannot crowd
// them out. The large pool holds one largest request, compressed and not.
constexpr qint64 smallBodyBytes = 1 * MiB;
constexpr SharedBound smallBodies{32 * MiB, 8 * MiB};
constexpr SharedBound largeBodies{2 * requestBytes + 2 * MiB, 32 * MiB};
// Each has a thread of its own, so that neither can hold up the other routes.
constexpr SharedBound uploadsAtOnce{16, 8};
constexpr SharedBound searchesAtOnce{4, 2};
// What a dead letter's row and index entries take, roughly, so that a flood of tiny records meets the cap too.
constexpr qint64 deadLetterRowBytes = 400;

constexpr int connections = 16'384;
constexpr std::chrono::seconds stalledRequest{15};
constexpr std::chrono::seconds idleConnection{300};

// A chunk is the unit of sealing and of reading back; LZ4 gains nothing from more.
constexpr qint64 chunkBytes = 256 * KiB;
// Fresh chunks kept for the dispatcher, so that a healthy pipeline never reads its own spool.
constexpr qint64 chunkCacheBytes = 12 * MiB;
// One hand-over to one partition: under Kafka's default max.message.bytes even if it does not compress.
constexpr qint64 produceBatchBytes = 900'000;
// Bytes in flight to the broker, over all lanes.
constexpr qint64 inFlightBytes = 16 * MiB;
constexpr int partitions = 1024;

constexpr int defaultPageItems = 50;
constexpr int pageItems = 200;
constexpr int topicPageRecords = 1000;
constexpr qint64 topicPageBytes = 4 * MiB;

constexpr qint64 callbackReplyBytes = 4 * KiB;

} // namespace limits
} // namespace forebay
