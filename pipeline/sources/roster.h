#pragma once

#include "sources/containment.h"
#include "store/shared_config.h"
#include "telemetry/source_stats.h"
#include "telemetry/status_snapshot.h"

namespace forebay::sources {

// Knows the sources: joins their tokens, rules and counts, keeps in the store when each was last seen, and notices
// those that have gone silent. Thread-safe.
class Roster
{
public:
    Roster(Store& store, const SharedConfig& sharedConfig, const Containment& containment, SourceStats& stats);
    ~Roster();
    Q_DISABLE_COPY_MOVE(Roster)

    // The busiest first, and then the silent ones. It asks the store when the fleet last saw each, if the store can be
    // asked.
    std::vector<protocol::Source> list(const protocol::SourceFilter& filter);
    // The same without that, so it does not block.
    std::vector<protocol::Source> listAsKnown(const protocol::SourceFilter& filter = {}) const;
    // The longest silent first.
    std::vector<SilentSource> silent() const;

private:
    void poll();
    void readLastSeen(source_table::Of sources);
    void saveLastSeen(bool isLast);

    Store& m_store;
    const SharedConfig& m_sharedConfig;
    const Containment& m_containment;
    SourceStats& m_stats;
    const Timestamp m_startedAt = wallClock();
    Guarded<LastSeenTimes> m_stored;
    Guarded<std::optional<Steady::time_point>> m_readAt;

    // Only the worker's thread uses these.
    QHash<QByteArray, Steady::time_point> m_savedAt;
    Worker m_worker{"sources"};
};

} // namespace forebay::sources
