#pragma once

#include "store/shared_config.h"

namespace forebay::api {

// Renews the copy of the tokens for requests with an unknown one, which another gateway may just have made. However
// many ask, the store is read a few times a second at most. Thread-safe.
class TokenLookup
{
public:
    explicit TokenLookup(SharedConfig& sharedConfig) : m_sharedConfig(sharedConfig) {}

    // `done` is called after a look that began later than this call.
    void request(std::function<void()> done)
    {
        m_worker.post([this, done = std::move(done)] {
            m_waiting.push_back(done);
            if (m_waiting.size() == 1)
                m_worker.after(std::max(0ms, std::chrono::ceil<Millis>(m_notBefore - Steady::now())),
                               [this] { look(); });
        });
    }

private:
    void look()
    {
        m_sharedConfig.tryRefresh();
        m_notBefore = Steady::now() + 250ms;
        for (const std::function<void()>& done : std::exchange(m_waiting, {}))
            done();
    }

    SharedConfig& m_sharedConfig;
    // Only the worker's thread uses these.
    std::vector<std::function<void()>> m_waiting;
    Steady::time_point m_notBefore;
    Worker m_worker{"token-lookup"};
};

} // namespace forebay::api
