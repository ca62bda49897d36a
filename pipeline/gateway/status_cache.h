#pragma once

#include "api/services.h"
#include "broker/dispatcher.h"
#include "callbacks/sender.h"
#include "deadletters/archiver.h"
#include "gate/registry.h"
#include "gateway/stall_watch.h"
#include "jobs/runner.h"
#include "jobs/uploads.h"
#include "store/shared_config.h"

namespace forebay {

// Keeps copies of what lives in the store, the broker and the schema files, so that status and intake never wait for
// any of them. Each source has a thread of its own, since any may hang.
class StatusCache
{
public:
    struct Sources
    {
        const Settings& settings;
        const Lifecycle& lifecycle;
        Registry& registry;
        Spool& spool;
        Broker& broker;
        Dispatcher& dispatcher;
        Store& store;
        SharedConfig& sharedConfig;
        deadletters::Archiver& archiver;
        jobs::Uploads& uploads;
        jobs::Runner& runner;
        callbacks::Sender& sender;
        std::function<void()> onStoreBack;
    };

    explicit StatusCache(Sources sources);

    // Does not block.
    StatusSnapshot snapshot() const;
    // For after a change through this gateway. Does not throw.
    void recountStore();

private:
    struct StoreCounts
    {
        Tally deadLetters = {{"open", 0}, {"replayed", 0}, {"discarded", 0}};
        Tally callbacks = {{"PENDING", 0}, {"DELIVERED", 0}, {"DEAD", 0}};
        Tally jobs = {{"PENDING", 0}, {"RUNNING", 0}};
        qint64 openDeadLetterBytes = 0;
        qint64 uploadBytes = 0;
    };

    void watchStore();
    void countOutbox();
    void watchLag();
    std::vector<StoreUse> storeUses(const std::vector<Lane>& lanes, const StoreCounts& counts,
                                    const BrokerHealth& broker) const;
    std::vector<Problem> problems() const;
    void addStalls(StatusSnapshot& now, const std::vector<Lane>& lanes) const;

    const Sources m_sources;
    mutable StallWatch m_stalls{m_sources.settings.flushInterval};
    Guarded<StoreCounts> m_storeCounts;
    Guarded<Offsets> m_lag;
    qint64 m_writesCounted = -1;
    Steady::time_point m_nextOutboxCount;
    Worker m_storeWorker{"store-watch"};
    Worker m_brokerWorker{"lag-watch"};
    Worker m_fileWorker{"schema-watch"};
};

} // namespace forebay
