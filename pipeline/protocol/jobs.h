// Jobs, and the uploaded files that they run on.
#pragma once

#include "protocol/callbacks.h"
#include "protocol/job_results.h"

namespace forebay::protocol {

BOOST_DEFINE_ENUM_CLASS(JobKind, ParseAndIngest, Reparse, DescribePass, RelationPass, SampleRefresh, Replay)

constexpr Spelling spellingOf(JobKind /*kind*/)
{
    return {Spelling::Case::Upper};
}

BOOST_DEFINE_ENUM_CLASS(JobStatus, Pending, Running, Succeeded, Failed, Cancelled)

constexpr Spelling spellingOf(JobStatus /*status*/)
{
    return {Spelling::Case::Upper};
}

BOOST_DEFINE_ENUM_CLASS(JobPhase, Verifying, Reading, Delivering, Counting, Checking, Replaying, Waiting, Ended)
BOOST_DEFINE_ENUM_CLASS(ProgressUnit, Bytes, DeadLetters)

constexpr Spelling spellingOf(ProgressUnit /*unit*/)
{
    return {.separator = " "};
}

// Empty until the job has had its first turn.
struct JobProgress
{
    Optional<JobPhase> phase;
    Optional<qint64> done;
    Optional<qint64> total;
    Optional<ProgressUnit> unit;
    // Why it does not move, while that lasts.
    Optional<QString> waitingFor;
};
BOOST_DESCRIBE_STRUCT(JobProgress, (), (phase, done, total, unit, waitingFor))

// Also the body of its callback. Its fields are columns of the table jobs, but for those that jobColumns() in
// jobs/job_table.cpp names.
struct Job
{
    QString id;
    QString ingestJobId; // the id once more
    QString tenantId;
    QString workspaceId;
    Nullable<QString> datasetId;
    Nullable<QString> tableId;
    Nullable<QString> fileId;
    Nullable<QString> snapshotId; // always null
    JobKind jobKind{};
    JobStatus status{};
    qint64 attempts = 0;
    // The sender's own document. The structs below are what Forebay reads in it, or writes there.
    QJsonObject requestJson;
    JobResult resultJson;
    Timestamp createdAt;
    Nullable<Timestamp> startedAt;
    Nullable<Timestamp> finishedAt;
    Nullable<qint64> elapsedMs;
    JobProgress progress;
    QString gatewayId;

    bool hasEnded() const { return status != JobStatus::Pending && status != JobStatus::Running; }
};
BOOST_DESCRIBE_STRUCT(Job, (),
                      (id, ingestJobId, tenantId, workspaceId, datasetId, tableId, fileId, snapshotId, jobKind, status,
                       attempts, requestJson, resultJson, createdAt, startedAt, finishedAt, elapsedMs, progress,
                       gatewayId))

// What each kind of job takes in its request_json.
struct ReparseOptions
{
    static constexpr bool allowsUnknownFields = true;

    Optional<bool> all;
};
BOOST_DESCRIBE_STRUCT(ReparseOptions, (), (all))

struct RelationOptions
{
    static constexpr bool allowsUnknownFields = true;

    Optional<Bounded<1, limits::partitions>> partitions;
};
BOOST_DESCRIBE_STRUCT(RelationOptions, (), (partitions))

struct SampleOptions
{
    static constexpr bool allowsUnknownFields = true;

    Optional<Bounded<1, 1000>> size;
};
BOOST_DESCRIBE_STRUCT(SampleOptions, (), (size))

// In the request_json of a replay.
struct ReplaySummary
{
    QString actor;
    bool allTenants = false;
    bool dryRun = false;
    qint64 rate = 0;
};
BOOST_DESCRIBE_STRUCT(ReplaySummary, (), (actor, allTenants, dryRun, rate))

// The request_json of an upload.
struct UploadSummary
{
    QString actor;
    QString datasetName;
};
BOOST_DESCRIBE_STRUCT(UploadSummary, (), (actor, datasetName))

struct JobRequest
{
    static constexpr bool allowsUnknownFields = true;

    QString datasetId;
    JobKind jobKind{};
    Optional<QString> fileId;
    Optional<QString> tableId;
    Optional<QJsonObject> requestJson;
    Optional<CallbackTarget> callback;
};
BOOST_DESCRIBE_STRUCT(JobRequest, (), (datasetId, jobKind, fileId, tableId, requestJson, callback))

struct JobFilter
{
    Optional<JobStatus> status;
    Optional<JobKind> kind;
    Optional<QString> datasetId;
};
BOOST_DESCRIBE_STRUCT(JobFilter, (), (status, kind, datasetId))

BOOST_DEFINE_ENUM_CLASS(JobEventKind, Created, Started, Resumed, Waiting, Succeeded, Failed, Cancelled)

// Its fields are also columns of job_events.
struct JobEvent
{
    Timestamp createdAt;
    JobEventKind event{};
    QString message;
};
BOOST_DESCRIBE_STRUCT(JobEvent, (), (createdAt, event, message))

struct CancelResult
{
    QString id;
    JobStatus status{};
    QString message;
};
BOOST_DESCRIBE_STRUCT(CancelResult, (), (id, status, message))

// The fields of an upload's form, beside the file.
struct UploadForm
{
    Optional<QString> callbackUrl;
    Optional<QString> callbackSecret;
    // A JSON object, as text.
    Optional<QString> callbackHeaders;
};
BOOST_DESCRIBE_STRUCT(UploadForm, (), (callbackUrl, callbackSecret, callbackHeaders))

struct UploadReceipt
{
    QString jobId;
    QString fileId;
    QString datasetId;
    JobStatus status{};
};
BOOST_DESCRIBE_STRUCT(UploadReceipt, (), (jobId, fileId, datasetId, status))

// Its fields are also columns of files.
struct File
{
    QString id;
    QString name;
    qint64 size = 0;
    QString datasetId;
    QString tenantId;
    QString workspaceId;
    QString gatewayId;
    Timestamp createdAt;
    Nullable<Timestamp> ingestedAt;
    Nullable<Timestamp> unreadableAt;
};
BOOST_DESCRIBE_STRUCT(File, (),
                      (id, name, size, datasetId, tenantId, workspaceId, gatewayId, createdAt, ingestedAt,
                       unreadableAt))

struct FileFilter
{
    Optional<QString> datasetId;
};
BOOST_DESCRIBE_STRUCT(FileFilter, (), (datasetId))

} // namespace forebay::protocol
