#pragma once

#include "base/worker.h"
#include "spool/lane.h"

#include <map>

namespace forebay {

// Tells how long each kind of lane has held records without letting go of any. It asks for no cause, so it sees a
// stall that no stage has reported. Thread-safe.
class StallWatch
{
public:
    struct Stall
    {
        Steady::duration time{};
        qint64 records = 0;
    };
    // By LaneKind.
    using Stalls = std::array<Stall, 3>;

    // Records may wait for `grace` by design.
    explicit StallWatch(Millis grace) : m_grace(grace) {}

    // To be called about once a second.
    Stalls look(const std::vector<Lane>& lanes, Steady::time_point now);

private:
    struct Progress
    {
        Sequence acknowledged = 0;
        Steady::time_point since;
    };

    const Millis m_grace;
    Guarded<std::map<LaneId, Progress>> m_progress;
};

} // namespace forebay
