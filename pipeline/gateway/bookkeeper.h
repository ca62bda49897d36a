#pragma once

#include "api/services.h"
#include "broker/dispatcher.h"
#include "callbacks/sender.h"
#include "deadletters/archive.h"
#include "gate/registry.h"
#include "gateway/stall_watch.h"
#include "jobs/runner.h"
#include "jobs/uploads.h"
#include "store/shared_config.h"

namespace forebay {

// Keeps copies of what lives in the store, the broker and the schema files, so that status and intake never wait for
// any of them. Each source has a thread of its own, since any may hang.
class Bookkeeper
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
        deadletters::Archive& archive;
        jobs::Uploads& uploads;
        jobs::Runner& runner;
        callbacks::Sender& sender;
        std::function<void()> onStoreBack;
    };

    explicit Bookkeeper(Sources sources);

    // Does not block.
    Readings readings() const;
    // For after a change through this gateway. Does not throw.
    void recountStore();

private:
    struct Books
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
    std::vector<StoreUse> storeUses(const std::vector<Lane>& lanes, const Books& books,
                                    const BrokerHealth& broker) const;
    std::vector<Problem> problems() const;
    void addStalls(Readings& now, const std::vector<Lane>& lanes) const;

    const Sources m_sources;
    mutable StallWatch m_stalls{m_sources.settings.flushInterval};
    Guarded<Books> m_books;
    Guarded<Offsets> m_lag;
    qint64 m_writesCounted = -1;
    Steady::time_point m_nextOutboxCount;
    Worker m_storeWorker{"store-watch"};
    Worker m_brokerWorker{"lag-watch"};
    Worker m_fileWorker{"schema-watch"};
};

} // namespace forebay
