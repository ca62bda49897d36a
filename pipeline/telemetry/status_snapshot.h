// The state of a gateway at one moment, gathered from its stages. Status, metrics and objectives all derive from it.
#pragma once

#include "base/clock.h"
#include "base/failure.h"
#include "recovery/damage_log.h"

#include <QJsonObject>

#include <map>

namespace forebay {

// Numbered as pipeline_breaker_state numbers them.
enum class BreakerState { Closed, HalfOpen, Open };

constexpr const char* nameOf(BreakerState state)
{
    return state == BreakerState::Closed ? "closed" : state == BreakerState::HalfOpen ? "half-open" : "open";
}

// A lane that has not moved for this long, beyond the flush interval, is a problem.
constexpr double stallSeconds = 5;

struct Problem
{
    QString code;
    // Whether it holds something up, or is only worth knowing.
    bool blocking = false;
    QString what;
    QString remedy;

    QJsonObject toJson() const { return {{"code", code}, {"blocking", blocking}, {"what", what}, {"remedy", remedy}}; }
};

inline std::vector<Problem> problemsOfRepair(const std::optional<Failure>& failure)
{
    if (!failure)
        return {};
    return {{"repair_failing", true, failure->message(), "The repair is tried again by itself."}};
}

struct BrokerHealth
{
    bool reachable = false;
    std::vector<std::optional<int>> leaders; // by partition of the main topic
    std::vector<Problem> problems;
    qint64 unreadBytes = 0; // of the embedded broker
};

struct StoreUse
{
    QString name;
    // Not counting what would be reclaimed to make room.
    qint64 bytes = 0;
    qint64 maxBytes = 0;
    QString remedy;

    double share() const { return maxBytes > 0 ? double(bytes) / double(maxBytes) : 0; }
};

// By status, state or whatever the rows are counted by.
using Tally = std::map<QString, qint64>;

struct StatusSnapshot
{
    struct Partition
    {
        qint64 backlog = 0;
        double oldestAgeSeconds = 0;
        std::optional<qint64> consumerLag;
    };

    Timestamp time;
    QString state; // ready, draining or stopping
    bool ready = false;
    std::vector<Problem> problems;

    qint64 queueDepth = 0;
    qint64 spoolRecords = 0;
    qint64 spoolBytes = 0;
    double spoolOldestAgeSeconds = 0;
    // The longest that waiting records, jobs or callbacks have not moved at all.
    double stalledSeconds = 0;
    DamageLog::Summaries damage;
    BreakerState breaker = BreakerState::Closed;
    BrokerHealth broker;
    std::vector<Partition> partitions;
    std::vector<StoreUse> stores;

    bool storeAvailable = false;
    qint64 deadLettersToStore = 0;
    qint64 deadLettersToMirror = 0;
    Tally deadLetters;
    Tally callbacks;
    Tally jobs;
    // The reason and detail of the latest rejection.
    QString lastRejection;
};

} // namespace forebay
