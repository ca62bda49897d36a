#pragma once

#include "api/services.h"
#include "base/json.h"
#include "http/message.h"
#include "protocol/codec.h"
#include "store/shared_config.h"
#include "telemetry/tracer.h"

namespace forebay::api {

// A request that has been routed and authorised.
struct Call
{
    Services& services;
    std::shared_ptr<const Principal> principal;
    // What stood for the braces in the route's path, decoded.
    QStringList parameters;
    // The tenant that the token or the X-Tenant-Id header names; empty if neither does.
    std::string_view namedTenant;
    http::RequestPtr request;

    // The tenant that new data belongs to.
    std::string_view tenant() const { return namedTenant.empty() ? "default" : namedTenant; }
    QString workspace() const;
    Actor actor() const;
    // The rows that it may read or change. An unbound token that names no tenant sees them all, and an ingest token
    // sees only what was made under its name.
    AccessScope scope() const;
    bool isOperator() const { return principal->role == Role::Operator; }

    protocol::Query rawQuery() const;

    // These two throw a Failure that names the field at fault.
    template <protocol::Message T>
    T query() const
    {
        return protocol::decodeQuery<T>(rawQuery());
    }
    template <protocol::Message T>
    T body() const
    {
        return protocol::decodeBody<T>(json());
    }

    // Throws a Failure for a query parameter that is in none of `Known`: a misspelt filter must not match everything.
    template <protocol::Message... Known>
    void refuseUnknownParameters() const
    {
        protocol::JsonReader::refuseUnknown(rawQuery().keys(), (protocol::fieldNames<Known>() + ...));
    }

    protocol::Page page() const;
    // The body, decoded, which must be small.
    QByteArray text() const;
    QJsonObject json() const;
    // A hash of the token and the Idempotency-Key; empty if there is no key.
    QByteArray idempotencyKeyHash() const;

    // For what must not wait for the store. The log stands in for the audit trail while that is away.
    void auditIfPossible(const QString& action, const QJsonObject& detail) const;

    // For the routes that take records. An upload has not counted its `records` yet.
    void endIngestSpan(const std::optional<Span>& span, int status, bool failed, std::optional<qint64> records) const;
};

} // namespace forebay::api
