// What a job has to show for itself.
#pragma once

#include "base/failure_code.h"
#include "protocol/fields.h"

namespace forebay::protocol {

struct ReplayFailure
{
    // A Reason, or the code payload_damaged.
    QString reason;
    QString detail;
    qint64 count = 0;
};
BOOST_DESCRIBE_STRUCT(ReplayFailure, (), (reason, detail, count))

struct SizeSummary
{
    qint64 min = 0;
    qint64 max = 0;
    qint64 mean = 0;
    qint64 total = 0;
};
BOOST_DESCRIBE_STRUCT(SizeSummary, (), (min, max, mean, total))

struct TimeRange
{
    Nullable<Timestamp> first;
    Nullable<Timestamp> last;
};
BOOST_DESCRIBE_STRUCT(TimeRange, (), (first, last))

struct FileFingerprint
{
    QString queryHash;
    qint64 records = 0;
    double share = 0;
    int partition = 0;
};
BOOST_DESCRIBE_STRUCT(FileFingerprint, (), (queryHash, records, share, partition))

// Any role reads a job's result, and it is stored unsealed, so an agent's own fields stay out of it.
struct SampledEnvelope
{
    QString queryHash;
    Optional<QString> executionTimestamp;
    Optional<QString> planVersion;
    Optional<QString> engine;
};
BOOST_DESCRIBE_STRUCT(SampledEnvelope, (), (queryHash, executionTimestamp, planVersion, engine))

// Each kind of job fills in its own part.
struct JobResult
{
    // PARSE_AND_INGEST and REPARSE
    Optional<qint64> accepted;
    Optional<qint64> rejected;
    // REPLAY and REPARSE
    Optional<qint64> replayed;
    Optional<qint64> failed;
    Optional<std::vector<ReplayFailure>> failures;
    // A dry run, and the three kinds below
    Optional<qint64> records;
    Optional<qint64> wouldPass;
    Optional<qint64> wouldFail;
    // DESCRIBE_PASS
    Optional<std::map<QString, qint64>> byEngine;
    Optional<std::map<QString, qint64>> byPlanVersion;
    Optional<std::map<QString, qint64>> byRejection;
    Optional<SizeSummary> sizeBytes;
    Optional<TimeRange> timeRange;
    // RELATION_PASS
    Optional<qint64> partitions;
    Optional<std::vector<qint64>> recordsByPartition;
    Optional<double> skew;
    Optional<Nullable<qint64>> fingerprints; // null if there were too many to count
    Optional<std::vector<FileFingerprint>> hottest;
    // SAMPLE_REFRESH
    Optional<std::vector<SampledEnvelope>> sample;
    // A job that failed
    Optional<FailureCode> errorType;
    Optional<QString> message;
};
BOOST_DESCRIBE_STRUCT(JobResult, (),
                      (accepted, rejected, replayed, failed, failures, records, wouldPass, wouldFail, byEngine,
                       byPlanVersion, byRejection, sizeBytes, timeRange, partitions, recordsByPartition, skew,
                       fingerprints, hottest, sample, errorType, message))

} // namespace forebay::protocol
