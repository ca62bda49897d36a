#pragma once

#include "gateway/store_counter.h"
#include "store/shared_config.h"

namespace forebay {

// Polls the store each second: ends its outages, and has the local copies of its contents renewed when it has changed.
class StoreWatcher
{
public:
    // Renews the copies once before it returns, so that tokens and the cap on dead letters hold from the first request.
    StoreWatcher(Store& store, SharedConfig& sharedConfig, StoreCounter& counter, std::function<void()> onStoreBack);

private:
    void poll();

    Store& m_store;
    SharedConfig& m_sharedConfig;
    StoreCounter& m_counter;
    const std::function<void()> m_onStoreBack;
    qint64 m_writesCounted = -1;
    Worker m_worker{"store-watch"};
};

} // namespace forebay
