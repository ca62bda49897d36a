#pragma once

#include "base/clock.h"
#include "telemetry/status_snapshot.h"

namespace forebay {

// Keeps records in the spool while no broker answers, and spares one that has just come back the whole backlog at once.
// It goes by probes, because a producer that never gives up reports nothing during an outage.
class Breaker
{
public:
    Breaker(int failuresToOpen, Millis healthyToRetry)
        : m_failuresToOpen(failuresToOpen), m_healthyToRetry(healthyToRetry)
    {
    }

    void probed(bool answered, Steady::time_point now);
    BreakerState state() const { return m_state; }

    // How many records may be handed over now.
    size_t permits(Steady::time_point now) const;
    void consume(size_t records) { m_spent += records; }

private:
    void enter(BreakerState state, Steady::time_point now);

    int m_failuresToOpen;
    Millis m_healthyToRetry;
    BreakerState m_state = BreakerState::Closed;
    Steady::time_point m_enteredAt;
    int m_failures = 0;
    std::optional<Steady::time_point> m_healthySince;
    size_t m_spent = 0;
};

} // namespace forebay
