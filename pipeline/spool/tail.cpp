#include "spool/tail.h"

#include "core/limits.h"

namespace forebay {

void Tail::add(Chunk chunk)
{
    Queue& queue = m_lanes[chunk.lane];
    queue.bytes += chunk.plain.capacity();
    m_bytes += chunk.plain.capacity();
    queue.chunks.push_back(std::move(chunk));
    // The lane that is furthest behind gives way, so that a stalled one cannot push the others to the disk.
    while (m_bytes > limits::tailBytes)
        pop(std::ranges::max_element(m_lanes, {}, [](const auto& lane) { return lane.second.bytes; })->second);
}

std::optional<Chunk> Tail::take(LaneId lane, Sequence after)
{
    Queue& queue = m_lanes[lane];
    while (!queue.chunks.empty() && queue.chunks.front().last <= after)
        pop(queue);
    if (queue.chunks.empty() || queue.chunks.front().first > after + 1)
        return std::nullopt;
    return pop(queue);
}

Chunk Tail::pop(Queue& queue)
{
    Chunk chunk = std::move(queue.chunks.front());
    queue.chunks.pop_front();
    queue.bytes -= chunk.plain.capacity();
    m_bytes -= chunk.plain.capacity();
    return chunk;
}

} // namespace forebay
