#pragma once

#include "api/lifecycle.h"
#include "broker/dispatcher.h"
#include "callbacks/sender.h"
#include "deadletters/archiver.h"
#include "gate/registry.h"
#include "gateway/lag_watcher.h"
#include "gateway/stall_watch.h"
#include "gateway/store_counter.h"
#include "jobs/runner.h"

namespace forebay {

// Asks each stage how it is, and words the problems that follow from that.
class StatusCollector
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
        deadletters::Archiver& archiver;
        jobs::Runner& runner;
        callbacks::Sender& sender;
        const StoreCounter& storeCounter;
        const LagWatcher& lagWatcher;
    };

    explicit StatusCollector(Sources sources) : m_sources(sources) {}

    // Does not block.
    StatusSnapshot snapshot() const;

private:
    protocol::GatewayState state() const;
    std::vector<StoreUsageWithAdvice> storeUses(const std::vector<Lane>& lanes, const StoreCounter::Counts& counts,
                                                const BrokerHealth& broker) const;
    std::vector<Problem> problems() const;
    QString destinationOf(LaneKind kind) const;
    void addStalls(StatusSnapshot& now, const std::vector<Lane>& lanes) const;

    const Sources m_sources;
    mutable StallWatch m_stalls{m_sources.settings.flushInterval};
};

} // namespace forebay
