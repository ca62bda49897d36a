#pragma once

#include "spool/spool.h"

namespace forebay {

// Consecutive records of one lane.
struct Slice
{
    std::vector<Record> records;
    // Acknowledging this releases the records, and any damaged or evicted ones among them.
    Sequence last = 0;
    qint64 bytes = 0;
    std::vector<QByteArray> chunks; // what the records point into
};

// Reads lanes in order: from memory while the reader keeps up, else from disk.
class LaneReader
{
public:
    explicit LaneReader(Spool& spool) : m_spool(spool) {}

    // The records past `after`, in whole chunks, until they come to about `bytes` or `count`. A damaged chunk is
    // reported and passed over. At a gap this throws a Failure, until the spool has repaired itself.
    Slice read(const Lane& lane, Sequence after, qint64 bytes, size_t count = SIZE_MAX);

private:
    Spool& m_spool;
};

} // namespace forebay
