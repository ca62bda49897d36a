#include "api/job_requests.h"

#include "base/bytes.h"
#include "jobs/runner.h"
#include "telemetry/tracer.h"

namespace forebay::api {

jobs::Job newJob(const Call& call, jobs::Kind kind)
{
    const std::string_view trace = call.request->header("traceparent");
    return {.kind = kind,
            .tenant = textOf(call.tenant()),
            .workspace = call.workspace(),
            .location = call.services.location,
            .actor = call.actor().name,
            .peerAddress = textOf(call.request->peerAddress),
            .traceparent = TraceContext::parse(trace) ? textOf(trace) : QString()};
}

callbacks::CallbackTarget targetIn(const QJsonObject& request)
{
    const JsonFields callback(JsonFields(request).object("callback"), {"url", "secret", "headers"});
    return {callback.text("url"), callback.text("secret"), callback.object("headers")};
}

std::optional<callbacks::CallbackTarget> chooseCallback(const Call& call, callbacks::CallbackTarget requested)
{
    // A tenant's operator does not operate the machine.
    requested.allowed = call.isOperator() && call.principal->tenant.isEmpty() ? callbacks::AllowedAddresses::Loopback
                                                                              : callbacks::AllowedAddresses::Public;
    return callbacks::CallbackTarget::choose(requested, call.services.settings);
}

std::optional<jobs::Idempotency> idempotencyOf(const Call& call, const QByteArray& content)
{
    const QByteArray keyHash = call.idempotencyKeyHash();
    if (keyHash.isEmpty())
        return std::nullopt;
    // A keyed digest, because the content may hold the secret of a callback.
    const QByteArray whole = borrowed(call.request->path()) + ' ' + borrowed(call.tenant()) + ' ' + content;
    return jobs::Idempotency{QString::fromLatin1(keyHash.toHex()),
                             QString::fromLatin1(call.services.store.sealer().digest(view(whole)).toHex())};
}

http::Response createdResponse(const Call& call, const jobs::JobTable::Created& created, int status)
{
    call.services.runner.wake();
    http::Response response = jsonResponse(created.reply, status);
    const QString id = created.reply.value(created.reply.contains("id") ? "id" : "job_id").toString();
    response.headers.emplace_back("Location", "/api/v1/ingest-jobs/" + id.toLatin1());
    if (!created.isNew)
        response.headers.emplace_back("Idempotent-Replayed", "true");
    return response;
}

} // namespace forebay::api
