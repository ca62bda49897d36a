#include "api/call.h"

#include "base/bytes.h"
#include "crypto/crypto.h"
#include "crypto/ids.h"
#include "scan/decoding.h"

#include <QUrlQuery>

namespace forebay::api {
namespace {

QString titleOf(Status status)
{
    static const std::map<Status, const char*> titles = {{Status::BadRequest, "Bad request"},
                                                         {Status::Unauthorized, "Unauthorized"},
                                                         {Status::Forbidden, "Forbidden"},
                                                         {Status::NotFound, "Not found"},
                                                         {Status::MethodNotAllowed, "Method not allowed"},
                                                         {Status::Timeout, "Request timed out"},
                                                         {Status::Conflict, "Conflict"},
                                                         {Status::TooLarge, "Too large"},
                                                         {Status::Unsupported, "Unsupported format"},
                                                         {Status::Invalid, "Invalid request"},
                                                         {Status::Busy, "Busy"},
                                                         {Status::HeadersTooLarge, "Headers too large"},
                                                         {Status::Unavailable, "Unavailable"}};
    return titles.contains(status) ? titles.at(status) : "Internal error";
}

} // namespace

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

QJsonObject Call::query() const
{
    QJsonObject values;
    // QUrlQuery leaves a plus as it is, but to forms and most clients it is a space.
    for (const auto& [name, value] :
         QUrlQuery(textOf(request->query()).replace('+', "%20")).queryItems(QUrl::FullyDecoded))
        values[name] = value;
    return values;
}

qint64 Call::queryNumber(const QString& name, qint64 usual, qint64 least) const
{
    const QString given = queryText(name);
    bool isNumber = false;
    const qint64 number = given.toLongLong(&isNumber);
    if (!given.isEmpty() && (!isNumber || number < least))
        throw Failure::invalid(name, QString("%1 must be a whole number, %2 or more.").arg(name).arg(least));
    return given.isEmpty() ? usual : number;
}

Page Call::page() const
{
    return {std::min<qint64>(queryNumber("limit", limits::defaultPageItems, 1), limits::pageItems),
            queryNumber("offset", 0, 0)};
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

http::Response jsonResponse(const QJsonObject& body, int status)
{
    return {.status = status, .body = toJsonText(body) + '\n'};
}

http::Response noContent()
{
    return {.status = 204};
}

http::Response problemResponse(const Failure& failure)
{
    const QJsonObject error = {
        {"code", nameOf(failure.code())}, {"path", failure.field()}, {"message", failure.message()}};
    http::Response response = jsonResponse({{"type", "urn:forebay:problem:" + nameOf(failure.code())},
                                            {"code", nameOf(failure.code())},
                                            {"title", titleOf(failure.status())},
                                            {"status", int(failure.status())},
                                            {"detail", failure.message()},
                                            {"errors", failure.field().isEmpty() ? QJsonArray() : QJsonArray{error}}},
                                           int(failure.status()));
    response.contentType = "application/problem+json";
    if (failure.status() == Status::Busy || failure.status() == Status::Unavailable)
        response.headers.emplace_back("Retry-After", failure.status() == Status::Busy ? "1" : "2");
    if (failure.status() == Status::Unauthorized)
        response.headers.emplace_back("WWW-Authenticate", "Bearer");
    return response;
}

std::shared_ptr<void> admitRequest(Lifecycle& lifecycle)
{
    // Counted before the look, so that a drain sees either this request or its refusal.
    ++lifecycle.requestsAdmitted;
    std::shared_ptr<void> counted(nullptr, [&lifecycle](void*) { --lifecycle.requestsAdmitted; });
    if (lifecycle.stopping)
        throw Failure(Status::Unavailable, FailureCode::Stopping,
                      "The gateway is stopping. Nothing was stored: retry, here or at another.");
    if (lifecycle.isDraining())
        throw Failure(Status::Unavailable, FailureCode::Draining,
                      "The gateway is being drained, and takes nothing new. Nothing was stored: send to another.");
    return counted;
}

} // namespace forebay::api
