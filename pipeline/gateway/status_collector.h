#pragma once

#include "api/lifecycle.h"
#include "broker/dispatcher.h"
#include "broker/stranded_records.h"
#include "callbacks/sender.h"
#include "deadletters/archiver.h"
#include "gate/registry.h"
#include "gateway/lag_watcher.h"
#include "gateway/stall_watch.h"
#include "gateway/store_counter.h"
#include "jobs/runner.h"
#include "sources/roster.h"

namespace forebay {

// Asks each stage how it is, and words the problems that follow from that.
class StatusCollector
{
public:
    struct Stages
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
        const SourceStats& sourceStats;
        const sources::Containment& containment;
        const sources::Roster& roster;
        const StrandedRecords& stranded;
    };

    explicit StatusCollector(Stages stages) : m_stages(stages) {}

    // Does not block.
    StatusSnapshot snapshot() const;

private:
    protocol::GatewayState state() const;
    std::vector<StoreUsageWithAdvice> storeUses(const std::vector<Lane>& lanes, const StoreCounter::Counts& counts,
                                                const BrokerHealth& broker) const;
    std::vector<Problem> problems() const;
    QString destinationOf(LaneKind kind) const;
    void addStalls(StatusSnapshot& now, const std::vector<Lane>& lanes) const;

    const Stages m_stages;
    mutable StallWatch m_stalls{m_stages.settings.flushInterval};
};

} // namespace forebay
