#pragma once

#include <QJsonObject>

namespace forebay::jobs {

enum class Kind { ParseAndIngest, Reparse, DescribePass, RelationPass, SampleRefresh, Replay };
enum class JobOutcome { Succeeded, Failed, Cancelled };

QString nameOf(Kind kind);
// Throws a Failure for an unknown name.
Kind kindNamed(const QString& name);

// Stored as the tenant of a job that covers them all, so that no one tenant sees its results, not even `default`.
constexpr const char* allTenants = "*";

// Which gateway something is on.
struct GatewayLocation
{
    QString holder; // the id of its data directory
    QString gatewayId;
};

struct Job
{
    QString id;
    Kind kind = Kind::ParseAndIngest;
    QString tenant;
    QString workspace;
    QString dataset;
    QString tableId;
    QString fileId;
    QJsonObject request;
    // What it needs to run that not everyone who may see the job may read. Sealed in the store.
    QJsonObject secretRequest;
    GatewayLocation location;
    QString actor;
    QString peerAddress;
    QString traceparent;

    bool sendsFile() const { return kind == Kind::ParseAndIngest || kind == Kind::Reparse; }
};

} // namespace forebay::jobs
