#include "api/job_requests.h"

#include "base/bytes.h"
#include "jobs/runner.h"
#include "telemetry/tracer.h"

namespace forebay::api {

jobs::Job newJob(const Call& call, protocol::JobKind kind)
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

std::optional<callbacks::CallbackTarget> chooseCallback(const Call& call,
                                                        const std::optional<protocol::CallbackTarget>& requested)
{
    using callbacks::AllowedAddresses;
    // A tenant's operator does not operate the machine.
    const bool operatesMachine = call.isOperator() && call.principal->tenant.isEmpty();
    return callbacks::CallbackTarget::choose({requested.value_or(protocol::CallbackTarget()),
                                              operatesMachine ? AllowedAddresses::Loopback : AllowedAddresses::Public},
                                             call.services.settings);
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

http::Response createJob(const Call& call, const jobs::Job& job, const jobs::JobTable::Creation& creation, int status)
{
    const jobs::JobTable::Created created = call.services.jobTable.create(job, creation);
    call.services.runner.wake();
    http::Response response{.status = status, .body = created.reply + '\n'};
    response.headers.emplace_back("Location", "/api/v1/ingest-jobs/" + created.id.toLatin1());
    if (!created.isNew)
        response.headers.emplace_back("Idempotent-Replayed", "true");
    return response;
}

} // namespace forebay::api
