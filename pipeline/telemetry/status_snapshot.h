// The state of a gateway at one moment, gathered from its stages. Status, metrics and objectives all derive from it.
#pragma once

#include "base/clock.h"
#include "base/failure.h"
#include "protocol/status.h"
#include "recovery/damage_log.h"
#include "telemetry/source_stats.h"

namespace forebay {

using protocol::BreakerState;
using protocol::Problem;

// A lane that has not moved for this long, beyond the flush interval, is a problem.
constexpr double stallSeconds = 5;

inline std::vector<Problem> problemsOfRepair(const std::optional<Failure>& failure)
{
    if (!failure)
        return {};
    return {{FailureCode::RepairFailing, true, failure->message(), "The repair is tried again by itself."}};
}

struct BrokerHealth
{
    bool reachable = false;
    std::vector<std::optional<int>> leaders; // by partition of the main topic
    std::vector<Problem> problems;
    qint64 unreadBytes = 0; // of the embedded broker
};

struct StoreUsageWithAdvice : protocol::StoreUsage
{
    // For when it is nearly full.
    QString remedy;
    std::optional<protocol::Action> action;
    // The one that holds most of it, if that is known.
    QString source;
};

struct SilentSource
{
    QString name;
    Timestamp since;
    std::chrono::seconds expected;
    // False just after a start, and while the rest of the fleet cannot be asked.
    bool isCertain = false;
};

struct StatusSnapshot
{
    struct Partition
    {
        qint64 backlog = 0;
        double oldestAgeSeconds = 0;
        std::optional<qint64> consumerLag;
    };

    Timestamp time;
    protocol::GatewayState state{};
    bool ready = false;
    std::vector<Problem> problems;

    qint64 queueDepth = 0;
    qint64 spoolRecords = 0;
    qint64 spoolBytes = 0;
    double spoolOldestAgeSeconds = 0;
    // Until the first sender is refused.
    qint64 spoolRoomBytes = 0;
    // The longest that waiting records, jobs or callbacks have not moved at all.
    double stalledSeconds = 0;
    DamageLog::Summaries damage;
    BreakerState breaker = BreakerState::Closed;
    BrokerHealth broker;
    std::vector<Partition> partitions;
    std::vector<StoreUsageWithAdvice> stores;

    bool storeAvailable = false;
    protocol::DeadLetterCounts deadLetters;
    protocol::CallbackCounts callbacks;
    protocol::JobCounts jobs;
    // The reason and detail of the latest rejection.
    QString lastRejection;

    std::vector<SilentSource> silentSources;
    SourceStats::Culprits culprits;
    qint64 limitedSources = 0;
    qint64 sampledFingerprints = 0;

    // The first problem that holds something up; null if there is none.
    const Problem* blockingProblem() const
    {
        for (const auto* list : {&broker.problems, &problems}) {
            if (const auto found = std::ranges::find_if(*list, &Problem::blocking); found != list->end())
                return &*found;
        }
        return nullptr;
    }
};

} // namespace forebay
