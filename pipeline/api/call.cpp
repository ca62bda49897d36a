#include "api/call.h"

#include "base/bytes.h"
#include "crypto/crypto.h"
#include "crypto/ids.h"
#include "scan/decoding.h"

#include <QUrlQuery>

namespace forebay::api {

QString Call::workspace() const
{
    const std::string_view named = request->header("x-workspace-id");
    return named.empty() ? "default" : textOf(named);
}

Actor Call::actor() const
{
    return {QString::fromUtf8(principal->name), textOf(namedTenant)};
}

AccessScope Call::scope() const
{
    const AccessScope tenants =
        namedTenant.empty() ? AccessScope::everything() : AccessScope::ofTenant(textOf(namedTenant));
    return principal->role == Role::Ingest ? tenants.ofSource(QString::fromUtf8(principal->name)) : tenants;
}

protocol::Query Call::rawQuery() const
{
    protocol::Query values;
    // QUrlQuery leaves a plus as it is, but to forms and most clients it is a space.
    for (const auto& [name, value] :
         QUrlQuery(textOf(request->query()).replace('+', "%20")).queryItems(QUrl::FullyDecoded))
        values[name] = value;
    return values;
}

protocol::Page Call::page() const
{
    return query<protocol::PageQuery>();
}

QByteArray Call::text() const
{
    QByteArray decoded;
    const ByteSourcePtr source = decodedText(memorySource(view(request->body)));
    for (std::string_view piece; !(piece = source->next()).empty();) {
        if (decoded.append(borrowed(piece)).size() > limits::documentBytes)
            throw Failure(Status::TooLarge, FailureCode::RequestTooLarge, "The body is over 4 MiB.");
    }
    return decoded;
}

QJsonObject Call::json() const
{
    return parseJsonObject(text(), "The body");
}

QByteArray Call::idempotencyKeyHash() const
{
    const std::string_view key = request->header("idempotency-key");
    return key.empty() ? QByteArray() : sha256(view(principal->tokenHash + borrowed(key)));
}

void Call::auditIfPossible(const QString& action, const QJsonObject& detail) const
{
    try {
        services.store.write([&](Database& database) { addAuditEntry(database, actor(), action, detail); });
    } catch (const Failure& failure) {
        log::warning("not_audited", {{"action", action}, {"actor", actor().name}, {"error", failure.message()}});
    }
}

void Call::endIngestSpan(const std::optional<Span>& span, int status, bool failed, std::optional<qint64> records) const
{
    const Span::Attribute code{"http.response.status_code", status};
    const Span::Attribute ofTenant{"forebay.tenant", tenant()};
    const auto end = [&](std::initializer_list<Span::Attribute> attributes) {
        services.tracer.end(span, "ingest_request", Span::Kind::Server, failed, attributes);
    };
    if (records)
        end({code, {"forebay.records", *records}, ofTenant});
    else
        end({code, ofTenant});
}

} // namespace forebay::api
