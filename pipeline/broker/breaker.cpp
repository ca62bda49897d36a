#include "broker/breaker.h"

#include "base/log.h"

namespace forebay {
namespace {

// While half-open, what may have been sent doubles with each step: 10 records at first, some 5,000 by the end.
constexpr size_t initialHalfOpenPermits = 10;
constexpr auto trickleStep = 400ms;
constexpr int trickleSteps = 10;

} // namespace

void Breaker::probed(bool answered, Steady::time_point now)
{
    if (!answered) {
        m_healthySince.reset();
        m_failures = std::min(m_failures + 1, m_failuresToOpen);
        if (m_state == BreakerState::HalfOpen || m_failures == m_failuresToOpen)
            enter(BreakerState::Open, now);
        return;
    }
    m_failures = 0;
    m_healthySince = m_healthySince.value_or(now);
    if (m_state == BreakerState::Open && now - *m_healthySince >= m_healthyToRetry)
        enter(BreakerState::HalfOpen, now);
    else if (m_state == BreakerState::HalfOpen && now - m_enteredAt >= trickleStep * trickleSteps)
        enter(BreakerState::Closed, now);
}

size_t Breaker::permits(Steady::time_point now) const
{
    if (m_state != BreakerState::HalfOpen)
        return m_state == BreakerState::Closed ? SIZE_MAX : 0;
    const size_t allowed = initialHalfOpenPermits
                           << std::min<qint64>((now - m_enteredAt) / trickleStep, trickleSteps - 1);
    return allowed - std::min(allowed, m_spent);
}

void Breaker::enter(BreakerState state, Steady::time_point now)
{
    if (state == m_state)
        return;
    log::write(state == BreakerState::Open ? log::Level::Error : log::Level::Info, "breaker_state_changed",
               [&] { return QJsonObject{{"from", nameOf(m_state)}, {"to", nameOf(state)}}; });
    m_state = state;
    m_enteredAt = now;
    m_spent = 0;
}

} // namespace forebay
