#pragma once

#include "base/clock.h"

namespace forebay {

// About how many events there were in the last `Seconds`, from two counts.
template <int Seconds>
class RecentCount
{
public:
    void add(qint64 events, Steady::time_point now)
    {
        if (const qint64 period = now.time_since_epoch() / span; period > m_period) {
            m_previous = period == m_period + 1 ? m_current : 0;
            m_current = 0;
            m_period = period;
        }
        m_current += events;
    }

    double at(Steady::time_point now) const
    {
        RecentCount rolled = *this;
        rolled.add(0, now);
        const double passed = toSeconds(now.time_since_epoch() % span) / Seconds;
        return double(rolled.m_current) + double(rolled.m_previous) * (1 - passed);
    }

    double perSecond(Steady::time_point now) const { return at(now) / Seconds; }

private:
    static constexpr std::chrono::seconds span{Seconds};

    qint64 m_period = 0;
    qint64 m_current = 0;
    qint64 m_previous = 0;
};

} // namespace forebay
