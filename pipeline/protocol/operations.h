// Health checks, draining, and reports of damage.
#pragma once

#include "protocol/fields.h"

namespace forebay::protocol {

struct HealthQuery
{
    Optional<QString> challenge;
};
BOOST_DESCRIBE_STRUCT(HealthQuery, (), (challenge))

struct Health
{
    QString status = "ok";
    // The answer to a challenge; see proofOfToken().
    Optional<QString> proof;
};
BOOST_DESCRIBE_STRUCT(Health, (), (status, proof))

// A gateway that is not ready answers with an error.
struct Readiness
{
    QString status = "ready";
};
BOOST_DESCRIBE_STRUCT(Readiness, (), (status))

struct DrainState
{
    bool draining = false;
};
BOOST_DESCRIBE_STRUCT(DrainState, (), (draining))

struct DrainProgress : DrainState
{
    bool drained = false;
    qint64 jobs = 0;
    qint64 spoolRecords = 0;
    // What would stay behind on this machine.
    qint64 openDeadLetters = 0;
    qint64 pendingCallbacks = 0;
    QStringList unsentUploads;
    qint64 strandedRecords = 0;
};
BOOST_DESCRIBE_STRUCT(DrainProgress, (DrainState),
                      (drained, jobs, spoolRecords, openDeadLetters, pendingCallbacks, unsentUploads, strandedRecords))

// Also the names of their files in the data directory.
BOOST_DEFINE_ENUM_CLASS(StoreName, Spool, Topics, Store, Uploads)

// Also as damage.json holds it.
struct DamageReport
{
    qint64 id = 0;
    Timestamp foundAt;
    StoreName store{};
    QString cause;
    qint64 lostRecords = 0;
    qint64 lostUploads = 0;
    bool fullyCounted = false;
    Nullable<QString> keptIn;
    Nullable<Timestamp> acknowledgedAt;
};
BOOST_DESCRIBE_STRUCT(DamageReport, (),
                      (id, foundAt, store, cause, lostRecords, lostUploads, fullyCounted, keptIn, acknowledgedAt))

struct AcknowledgeRequest
{
    Optional<Bounded<1>> upTo;
};
BOOST_DESCRIBE_STRUCT(AcknowledgeRequest, (), (upTo))

struct AcknowledgeResult
{
    qint64 count = 0;
};
BOOST_DESCRIBE_STRUCT(AcknowledgeResult, (), (count))

} // namespace forebay::protocol
