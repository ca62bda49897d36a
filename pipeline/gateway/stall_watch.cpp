#include "gateway/stall_watch.h"

namespace forebay {

StallWatch::Stalls StallWatch::look(const std::vector<Lane>& lanes, Steady::time_point now)
{
    return m_progress.change([&](std::map<LaneId, Progress>& all) {
        Stalls stalls;
        bool behindRetiredLane = false;
        for (const Lane& lane : lanes) {
            Progress& progress = all.try_emplace(lane.id, Progress{lane.acknowledged, now}).first->second;
            if (lane.records() == 0 || lane.acknowledged != progress.acknowledged || behindRetiredLane)
                progress = {lane.acknowledged, now};
            behindRetiredLane = behindRetiredLane || (lane.retired && lane.records() > 0);

            Stall& stall = stalls.at(size_t(lane.kind));
            const Steady::duration time = now - progress.since - m_grace;
            stall.time = std::max(stall.time, time);
            stall.records += time > 0s ? lane.records() : 0;
        }
        return stalls;
    });
}

} // namespace forebay
