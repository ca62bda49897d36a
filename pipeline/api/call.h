#pragma once

#include "api/services.h"
#include "base/json.h"
#include "http/message.h"
#include "store/shared_config.h"

namespace forebay::api {

// A request that has been routed and let in.
struct Call
{
    Services& services;
    std::shared_ptr<const Principal> principal;
    // What stood for the braces in the route's path, decoded.
    QStringList parameters;
    // The tenant that the token or the X-Tenant-Id header names; empty if neither does.
    std::string_view namedTenant;
    http::RequestPtr request;

    // Of what is written.
    std::string_view tenant() const { return namedTenant.empty() ? "default" : namedTenant; }
    QString workspace() const;
    Actor actor() const;
    // Of what is read or changed. An unbound token that names no tenant sees them all, and an ingest token sees only
    // what was made under its name.
    AccessScope scope() const;
    bool isOperator() const { return principal->role == Role::Operator; }

    // Each value is a string.
    QJsonObject query() const;
    QString queryText(const QString& name) const { return query()[name].toString(); }
    qint64 queryNumber(const QString& name, qint64 usual, qint64 least) const;
    Page page() const;
    // The body, decoded, which must be small.
    QByteArray text() const;
    QJsonObject json() const;
    // A hash of the token and the Idempotency-Key; empty if there is no key.
    QByteArray idempotencyKeyHash() const;
};

http::Response jsonResponse(const QJsonObject& body, int status = 200);
http::Response noContent();
http::Response problemResponse(const Failure& failure);

// Counts as a request that a drain must wait for, as long as it is kept. Throws a Failure if nothing new is taken.
std::shared_ptr<void> admitRequest(Lifecycle& lifecycle);

} // namespace forebay::api
