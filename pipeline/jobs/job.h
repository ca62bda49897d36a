#pragma once

#include "protocol/jobs.h"

namespace forebay::jobs {

using protocol::JobKind;
using protocol::JobStatus;

// Stored as the tenant of a job that covers them all, so that no one tenant sees its results, not even `default`.
constexpr const char* allTenants = "*";

// Which gateway something is on.
struct GatewayLocation
{
    QString dataDirId; // the id of its data directory
    QString gatewayId;
};

// What a job needs to run that not everyone who may see it may read. It is sealed in the store.
struct SecretRequest
{
    // The text of a replay's request.
    protocol::Optional<QString> order;
};
BOOST_DESCRIBE_STRUCT(SecretRequest, (), (order))

// A job as it is created and run. The API shows it as a protocol::Job.
struct Job

{
    QString id;
    JobKind kind = JobKind::ParseAndIngest;
    QString tenant;
    QString workspace;
    QString dataset;
    QString tableId;
    QString fileId;
    QJsonObject request;
    SecretRequest secretRequest;
    GatewayLocation location;
    QString actor;
    QString peerAddress;
    QString traceparent;

    bool sendsFile() const { return kind == JobKind::ParseAndIngest || kind == JobKind::Reparse; }
};

} // namespace forebay::jobs
