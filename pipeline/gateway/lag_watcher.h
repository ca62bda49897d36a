#pragma once

#include "broker/broker.h"

namespace forebay {

// Polls the lag of consumer_group, so that status never waits for the broker.
class LagWatcher
{
public:
    LagWatcher(const Settings& settings, Broker& broker)
    {
        m_worker.every(2s, [&, this] {
            try {
                m_lag.set(consumerLag(broker, settings.topic, settings.consumerGroup));
            } catch (const Failure&) {
                m_lag.set({});
            }
        });
    }

    // Empty while it is unknown.
    Offsets lag() const { return m_lag.get(); }

private:
    Guarded<Offsets> m_lag;
    Worker m_worker{"lag-watch"};
};

} // namespace forebay
