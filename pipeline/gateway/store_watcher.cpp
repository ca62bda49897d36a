#include "gateway/store_watcher.h"

namespace forebay {

StoreWatcher::StoreWatcher(Store& store, SharedConfig& sharedConfig, StoreCounter& counter,
                           std::function<void()> onStoreBack)
    : m_store(store), m_sharedConfig(sharedConfig), m_counter(counter), m_onStoreBack(std::move(onStoreBack))
{
    m_sharedConfig.tryRefresh();
    m_counter.recount();
    m_worker.post([this] { poll(); });
    m_worker.every(1s, [this] { poll(); });
}

void StoreWatcher::poll()
{
    const bool isBack = m_store.check();
    if (m_store.outage())
        return;
    if (isBack)
        m_onStoreBack();
    const qint64 writes = m_store.writesSoFar();
    if (!m_store.isShared() && writes == m_writesCounted)
        return;
    m_sharedConfig.refresh();
    m_counter.recount();
    if (m_counter.recountCallbacksIfDue())
        m_writesCounted = writes;
}

} // namespace forebay
