#include "spool/lane_reader.h"

#include "base/bytes.h"

namespace forebay {

Slice LaneReader::read(const Lane& lane, Sequence after, qint64 bytes, size_t count)
{
    Slice slice{.last = std::max(after, lane.acknowledged)};
    while (slice.last < lane.last && slice.bytes < bytes && slice.records.size() < count) {
        const std::optional<Chunk> chunk = m_spool.chunkAfter(lane, slice.last);
        if (!chunk) { // evicted since `lane` was looked at
            slice.last = lane.last;
            break;
        }
        std::vector<Record> records = decodeRecords(view(chunk->plain), chunk->first).value_or(std::vector<Record>());
        if (records.empty() && !chunk->isLost)
            m_spool.reportDamage(lane, *chunk, slice.last);
        else if (!records.empty() && records.back().sequence != chunk->last)
            m_spool.throwDamage("A chunk holds another number of records than its row says.");
        for (Record& record : records) {
            if (record.sequence > slice.last)
                slice.records.push_back(std::move(record));
        }
        slice.last = chunk->last;
        slice.bytes += chunk->plain.size();
        slice.chunks.push_back(chunk->plain);
    }
    return slice;
}

} // namespace forebay
