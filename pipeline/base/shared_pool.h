#pragma once

#include "base/shares.h"
#include "base/worker.h"

namespace forebay {

// Something that requests take and give back, such as memory or slots. Thread-safe.
class SharedPool
{
public:
    explicit SharedPool(SharedBound bound) : m_bound(bound) {}

    bool take(const QByteArray& source, qint64 amount)
    {
        return m_state.change([&](State& state) {
            if (state.shares.allows(source, amount, m_bound)) {
                state.shares.add(source, amount);
                return true;
            }
            if (const QByteArray heaviest = state.shares.heaviest().source; heaviest != source)
                state.crowding = {heaviest, Steady::now() + crowdingLasts};
            return false;
        });
    }

    // For what exists already, and so cannot be refused.
    void charge(const QByteArray& source, qint64 amount)
    {
        m_state.change([&](State& state) { state.shares.add(source, amount); });
    }

    void giveBack(const QByteArray& source, qint64 amount) { charge(source, -amount); }

    // Whether another source has just been refused, while this one held the most.
    bool isCrowdedBy(const QByteArray& source) const
    {
        return m_state.with([&](const State& state) {
            return state.crowding.source == source && Steady::now() < state.crowding.until;
        });
    }

private:
    static constexpr auto crowdingLasts = 2s;

    struct State
    {
        Shares shares;
        struct
        {
            QByteArray source;
            Steady::time_point until;
        } crowding;
    };

    const SharedBound m_bound;
    Guarded<State> m_state;
};

} // namespace forebay
