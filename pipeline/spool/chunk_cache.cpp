#include "spool/chunk_cache.h"

#include "base/limits.h"

namespace forebay {

void ChunkCache::add(Chunk chunk)
{
    Queue& queue = m_lanes[chunk.lane];
    queue.bytes += chunk.plain.capacity();
    m_bytes += chunk.plain.capacity();
    queue.chunks.push_back(std::move(chunk));
    // The lane that is furthest behind is evicted first, so that a stalled one cannot push the others to the disk.
    while (m_bytes > limits::chunkCacheBytes)
        pop(std::ranges::max_element(m_lanes, {}, [](const auto& lane) { return lane.second.bytes; })->second);
}

std::optional<Chunk> ChunkCache::take(LaneId lane, Sequence after)
{
    Queue& queue = m_lanes[lane];
    while (!queue.chunks.empty() && queue.chunks.front().last <= after)
        pop(queue);
    if (queue.chunks.empty() || queue.chunks.front().first > after + 1)
        return std::nullopt;
    return pop(queue);
}

Chunk ChunkCache::pop(Queue& queue)
{
    Chunk chunk = std::move(queue.chunks.front());
    queue.chunks.pop_front();
    queue.bytes -= chunk.plain.capacity();
    m_bytes -= chunk.plain.capacity();
    return chunk;
}

} // namespace forebay
