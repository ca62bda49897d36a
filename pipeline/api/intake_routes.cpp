#include "api/body_records.h"
#include "api/route.h"
#include "api/shippers.h"
#include "base/bytes.h"
#include "crypto/crypto.h"
#include "sources/containment.h"
#include "spool/spool.h"
#include "telemetry/counters.h"
#include "telemetry/tracer.h"

namespace forebay::api {
namespace {

// An answer is kept for its Idempotency-Key as its status, in digits, and its body.
constexpr qsizetype statusDigits = 3;

QByteArray keptForRepeats(const http::Response& response)
{
    return QByteArray::number(response.status) + response.body;
}

// What a request's records point to, and what its answer needs, until the spool has synced them.
struct Pending
{
    Call call;
    http::Respond respond;
    std::shared_ptr<void> countedForDrain;
    std::optional<Span> span;
    QByteArray traceparent;
    http::Response response;
    qint64 records = 0;
    SourceStats::Answer stored;
    std::optional<sources::Containment::Dropped> dropped;

    void countStored()
    {
        call.services.counters.sources.countAnswer(call.request->source, stored);
        if (dropped) {
            call.services.counters.sampledOut += stored.sampledOut;
            call.services.containment.countDropped(*dropped);
        }
    }

    void answer(const SubmitResult& result)
    {
        if (result.failure) {
            response = errorResponse(refusalFor(*call.request, *result.failure));
            call.services.counters.countRefusal(call.request->source, *result.failure);
        } else if (result.firstReply) {
            response = {.status = result.firstReply->left(statusDigits).toInt(),
                        .body = result.firstReply->mid(statusDigits),
                        .headers = {{"Idempotent-Replayed", "true"}}};
            call.services.counters.sources.countAnswer(call.request->source, {});
        } else {
            countStored();
        }
        if (!result.failure)
            response.status = storedStatusFor(*call.request, response.status);
        call.endIngestSpan(span, response.status, result.failure.has_value(), records);
        call.request->body.clear();
        call.request->lease.release();
        respond(std::move(response));
    }
};

void acceptPlans(const Call& call, http::Respond respond)
{
    Services& services = call.services;
    http::Request& request = *call.request;
    const auto pending =
        std::make_shared<Pending>(Pending{call, std::move(respond), services.lifecycle.admitRequest()});
    const std::string_view incomingTrace = request.header("traceparent");
    pending->span = services.tracer.begin(incomingTrace);
    if (pending->span)
        pending->traceparent = pending->span->context.header();
    else if (TraceContext::parse(incomingTrace))
        pending->traceparent = borrowed(incomingTrace);

    services.containment.refuseIfOverLimit(request.source);
    services.spool.refuseIfQueueIsClosedTo(request.source);
    const std::string_view text = decompressBody(request);
    std::optional<IdempotentRequest> idempotency;
    if (QByteArray keyHash = call.idempotencyKeyHash(); !keyHash.isEmpty())
        idempotency = {std::move(keyHash), checksum(view(checksum(text) + borrowed(call.tenant()))), {}};

    const RecordId seed = idempotency ? RecordId::derivedFrom(view(idempotency->keyHash + idempotency->bodyChecksum))
                                      : RecordId::random();
    ValidatedBody body = ValidatedBody::of(text, services.registry.current(), seed,
                                           {.tenant = call.tenant(),
                                            .traceparent = view(pending->traceparent),
                                            .source = view(call.principal->name),
                                            .peerAddress = request.peerAddress});
    pending->records = std::ssize(body.records);
    pending->stored.newestTime = body.newestTime;
    services.containment.admit(request.source, pending->records);

    const int status = body.status();
    protocol::Receipt receipt = body.receipt(true);
    if ((pending->dropped = services.containment.sample(body.records))) {
        receipt.sampledOut = pending->stored.sampledOut = pending->records - std::ssize(body.records);
        receipt.accepted -= pending->stored.sampledOut;
    }
    pending->response = jsonResponse(receipt, status);
    if (idempotency)
        idempotency->reply = keptForRepeats(pending->response);
    if (idempotency && body.rejected > 0) {
        receipt.rejections.clear();
        idempotency->briefReply = keptForRepeats(jsonResponse(receipt, status));
    }
    services.spool.submit({std::move(body.records),
                           {},
                           std::move(idempotency),
                           [pending](const SubmitResult& synced) { pending->answer(synced); },
                           request.source});
}

http::Response validatePlans(const Call& call)
{
    std::string_view text = decompressBody(*call.request);
    SchemaSetPtr schemas = call.services.registry.current();

    if (const QString version = call.query<protocol::ValidationQuery>().draft.value_or(""); !version.isEmpty()) {
        if (!call.isOperator())
            throw Failure(Status::Forbidden, FailureCode::Forbidden, "Only an operator may try a draft schema.");
        const Scan scan = Scanner().scanFirst(text.substr(0, limits::documentBytes), 0);
        const std::string_view draft = text.substr(0, scan.wellFormed ? scan.length : limits::documentBytes);
        schemas = withDraft(*schemas, version, copyOf(draft));
        text = trimmed(text.substr(draft.size()));
    }

    const ValidatedBody body = ValidatedBody::of(text, schemas, {}, {});
    protocol::Validation validation{body.receipt(false)};
    for (size_t index = 0; index < body.records.size(); ++index) {
        const Record& record = body.records[index];
        const std::string_view hash = record.queryHash.text();
        validation.records.push_back({qint64(index), body.lines[index], protocol::nullIfEmpty(textOf(hash))});
        if (!record.rejection)
            validation.records.back().partition = partitionOf(hash, call.services.settings.partitions);
    }
    return jsonResponse(validation, body.status());
}

} // namespace

Routes intakeRoutes()
{
    return {
        {"POST", "/api/v1/plans", Audience::Senders, Scope::Tenant, nullptr, ExecutionMode::Records, acceptPlans},
        {"POST", "/api/v1/plans:validate", Audience::Senders, Scope::Tenant, validatePlans, ExecutionMode::Records},
    };
}

} // namespace forebay::api
