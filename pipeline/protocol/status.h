// A gateway's status.
#pragma once

#include "protocol/alerts.h"

namespace forebay::protocol {

struct StatusQuery
{
    Optional<Bounded<0>> historySinceMs;
};
BOOST_DESCRIBE_STRUCT(StatusQuery, (), (historySinceMs))

BOOST_DEFINE_ENUM_CLASS(GatewayState, Running, Draining, Stopping)

struct GatewayInfo
{
    QString id;
    QString host;
    QString version;
    Timestamp startedAt;
    GatewayState state{};
    bool ready = false;
};
BOOST_DESCRIBE_STRUCT(GatewayInfo, (), (id, host, version, startedAt, state, ready))

struct IntakeStatus
{
    qint64 acceptedTotal = 0;
    qint64 rejectedTotal = 0;
    double acceptedPerS = 0;
    double rejectedPerS = 0;
    qint64 queueDepth = 0;
    qint64 queueCapacity = 0;
    double queueHighWatermark = 0;
    // Requests that were told to retry, but not by a rate limit.
    qint64 refusedTotal = 0;
};
BOOST_DESCRIBE_STRUCT(IntakeStatus, (),
                      (acceptedTotal, rejectedTotal, acceptedPerS, rejectedPerS, queueDepth, queueCapacity,
                       queueHighWatermark, refusedTotal))

struct SpoolStatus
{
    qint64 records = 0;
    qint64 bytes = 0;
    qint64 maxBytes = 0;
    double oldestAgeS = 0;
    qint64 evictedTotal = 0;
    qint64 damagedTotal = 0;
};
BOOST_DESCRIBE_STRUCT(SpoolStatus, (), (records, bytes, maxBytes, oldestAgeS, evictedTotal, damagedTotal))

struct DamageStatus
{
    qint64 openReports = 0;
    Nullable<qint64> newestOpenId;
    qint64 lostRecordsTotal = 0;
};
BOOST_DESCRIBE_STRUCT(DamageStatus, (), (openReports, newestOpenId, lostRecordsTotal))

BOOST_DEFINE_ENUM_CLASS(BrokerKind, Kafka, Embedded)
// Numbered as pipeline_breaker_state numbers them.
BOOST_DEFINE_ENUM_CLASS(BreakerState, Closed, HalfOpen, Open)

constexpr Spelling spellingOf(BreakerState /*state*/)
{
    return {.separator = "-"};
}

struct BrokerStatus
{
    BrokerKind kind{};
    Nullable<QString> address;
    bool reachable = false;
    BreakerState breaker{};
    QString topic;
    QString dlqTopic;
    QString consumerGroup;
    Nullable<qint64> consumerLag;
    double deliveredPerS = 0;
    double flushObjectiveMs = 0;
};
BOOST_DESCRIBE_STRUCT(BrokerStatus, (),
                      (kind, address, reachable, breaker, topic, dlqTopic, consumerGroup, consumerLag, deliveredPerS,
                       flushObjectiveMs))

struct HotFingerprint
{
    QString queryHash;
    qint64 records = 0;
    // Of its partition's records.
    double share = 0;
    // The one that sends most of it, if one does.
    Optional<QString> source;
};
BOOST_DESCRIBE_STRUCT(HotFingerprint, (), (queryHash, records, share, source))

struct PartitionStatus
{
    int partition = 0;
    qint64 deliveredTotal = 0;
    qint64 volume_5m = 0; // NOLINT(readability-identifier-naming): camel case has no way to say this
    qint64 backlog = 0;
    double oldestAgeS = 0;
    bool stalled = false;
    Nullable<int> leader;
    Nullable<qint64> consumerLag;
    std::vector<HotFingerprint> hotFingerprints;
};
BOOST_DESCRIBE_STRUCT(PartitionStatus, (),
                      (partition, deliveredTotal, volume_5m, backlog, oldestAgeS, stalled, leader, consumerLag,
                       hotFingerprints))

BOOST_DEFINE_ENUM_CLASS(StoreKind, Sqlite, Postgresql)

struct StoreStatus
{
    StoreKind kind{};
    bool available = false;
};
BOOST_DESCRIBE_STRUCT(StoreStatus, (), (kind, available))

BOOST_DEFINE_ENUM_CLASS(CappedStore, Spool, DeadLetters, Uploads, EmbeddedBroker, Disk)

struct StoreUsage
{
    CappedStore name{};
    // Not counting what would be reclaimed to make room.
    qint64 bytes = 0;
    qint64 maxBytes = 0;

    double share() const { return maxBytes > 0 ? double(bytes) / double(maxBytes) : 0; }
};
BOOST_DESCRIBE_STRUCT(StoreUsage, (), (name, bytes, maxBytes))

struct DeadLetterCounts
{
    qint64 open = 0;
    qint64 replayed = 0;
    qint64 discarded = 0;
    // Still in the spool.
    qint64 toStore = 0;
    qint64 toMirror = 0;
};
BOOST_DESCRIBE_STRUCT(DeadLetterCounts, (), (open, replayed, discarded, toStore, toMirror))

struct JobCounts
{
    qint64 pending = 0;
    qint64 running = 0;

    qint64 unfinished() const { return pending + running; }
};
BOOST_DESCRIBE_STRUCT(JobCounts, (), (pending, running))

struct CallbackCounts
{
    qint64 pending = 0;
    qint64 delivered = 0;
    qint64 dead = 0;
};
BOOST_DESCRIBE_STRUCT(CallbackCounts, (), (pending, delivered, dead))

// What operators' rules hold back.
struct ContainmentStatus
{
    qint64 limitedSources = 0;
    qint64 sampledFingerprints = 0;
    qint64 limitedRequestsTotal = 0;
    qint64 sampledOutTotal = 0;
};
BOOST_DESCRIBE_STRUCT(ContainmentStatus, (),
                      (limitedSources, sampledFingerprints, limitedRequestsTotal, sampledOutTotal))

struct StatusHistory
{
    // One value a second in each of these.
    std::vector<qint64> timeMs;
    std::vector<double> acceptedPerS;
    std::vector<double> rejectedPerS;
    std::vector<double> deliveredPerS;
    std::vector<double> refusedPerS;
    std::vector<qint64> queueDepth;
    std::vector<qint64> spoolRecords;
    std::vector<qint64> spoolBytes;
    std::vector<Nullable<double>> slowestFlushMs;
    // One every ten seconds: the records delivered to each partition.
    std::vector<qint64> partitionTimeMs;
    std::vector<std::vector<qint64>> partitionRecords;
};
BOOST_DESCRIBE_STRUCT(StatusHistory, (),
                      (timeMs, acceptedPerS, rejectedPerS, deliveredPerS, refusedPerS, queueDepth, spoolRecords,
                       spoolBytes, slowestFlushMs, partitionTimeMs, partitionRecords))

struct GatewayStatus
{
    Timestamp time;
    GatewayInfo gateway;
    std::vector<Objective> breaches;
    std::vector<Objective> objectives;
    std::vector<Problem> problems;
    IntakeStatus intake;
    SpoolStatus spool;
    // At the rate of the last seconds.
    Nullable<double> fullInS;
    Nullable<double> drainedInS;
    ContainmentStatus containment;
    DamageStatus damage;
    BrokerStatus broker;
    std::vector<PartitionStatus> partitions;
    double skew = 0;
    StoreStatus store;
    std::vector<StoreUsage> stores;
    DeadLetterCounts deadLetters;
    JobCounts jobs;
    CallbackCounts callbacks;
    StatusHistory history;
};
BOOST_DESCRIBE_STRUCT(GatewayStatus, (),
                      (time, gateway, breaches, objectives, problems, intake, spool, fullInS, drainedInS, containment,
                       damage, broker, partitions, skew, store, stores, deadLetters, jobs, callbacks, history))

} // namespace forebay::protocol
