#pragma once

#include "spool/lane.h"

#include <deque>
#include <map>

namespace forebay {

// The newest chunks, kept in memory for their readers. It is only a cache: what is not here is read from disk.
class ChunkCache
{
public:
    void add(Chunk chunk);
    // The chunk that starts right after `after`, which leaves the cache.
    std::optional<Chunk> take(LaneId lane, Sequence after);

private:
    struct Queue
    {
        std::deque<Chunk> chunks;
        qint64 bytes = 0;
    };

    Chunk pop(Queue& queue);

    std::map<LaneId, Queue> m_lanes;
    qint64 m_bytes = 0;
};

} // namespace forebay
