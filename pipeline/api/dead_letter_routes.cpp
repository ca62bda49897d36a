#include "api/body_records.h"
#include "api/job_requests.h"
#include "api/route.h"
#include "base/bytes.h"
#include "deadletters/actions.h"
#include "deadletters/archiver.h"
#include "deadletters/queries.h"
#include "jobs/replay_task.h"

namespace forebay::api {
namespace {

using protocol::DeadLetterFilter;

Store& currentStore(const Call& call)
{
    call.services.archiver.catchUp();
    return call.services.store;
}

deadletters::Selection selectionInQuery(const Call& call)
{
    call.refuseUnknownParameters<DeadLetterFilter, protocol::PageQuery, protocol::GroupQuery, protocol::ExportQuery>();
    for (const QString& name :
         {protocol::fieldName(&DeadLetterFilter::state), protocol::fieldName(&DeadLetterFilter::reason)}) {
        if (call.rawQuery().value(name, "absent").isEmpty())
            throw protocol::emptyField(name);
    }
    auto filter = call.query<DeadLetterFilter>();
    if (filter.q && !call.isOperator())
        throw Failure(Status::Forbidden, FailureCode::Forbidden, "Only an operator may search in payloads.");
    filter.state = filter.state.value_or(protocol::StateFilter::Open);
    return {.filter = filter, .scope = call.scope()};
}

deadletters::Seq letterFromPath(const Call& call)
{
    return deadletters::seqOf(currentStore(call), call.parameters[0], call.scope());
}

http::Response listLetters(const Call& call)
{
    return jsonResponse(
        deadletters::list(currentStore(call), selectionInQuery(call), call.page(), call.request->isAbandoned));
}

http::Response groupLetters(const Call& call)
{
    const protocol::GroupBy by = call.query<protocol::GroupQuery>().by.value_or(protocol::GroupBy::Reason);
    return jsonResponse(deadletters::listGroups(currentStore(call), selectionInQuery(call), by, call.page(),
                                                call.request->isAbandoned));
}

http::Response exportLetters(const Call& call)
{
    const qint64 after = call.query<protocol::ExportQuery>().after.value_or(0);
    return jsonResponse(deadletters::exportPage(currentStore(call), selectionInQuery(call), after));
}

http::Response readLetter(const Call& call)
{
    return jsonResponse(deadletters::readWithHistory(call.services.store, letterFromPath(call)));
}

http::Response readPayload(const Call& call)
{
    return {.body = deadletters::payloadOf(call.services.store, letterFromPath(call)),
            .contentType = "application/octet-stream",
            .headers = {{"X-Content-Type-Options", "nosniff"}}};
}

template <auto Action>
http::Response actOnLetters(const Call& call)
{
    const auto request = call.body<protocol::LetterActionRequest>();
    return jsonResponse(Action({currentStore(call), call.scope(), call.actor()}, request));
}

// The request's own text is kept, since only that has the exact numbers in `set`. It is pinned to the dead letters
// that are there now, and loses its callback, which is stored apart.
QString requestToStore(const Call& call, const QByteArray& text, const protocol::ReplayRequest& request)
{
    const qint64 asOf = request.asOf.value_or(deadletters::currentRevision(currentStore(call)));
    const EnvelopePatch edit{.set = {{protocol::fieldName(&protocol::ReplayRequest::asOf), QByteArray::number(asOf)}},
                             .remove = {protocol::fieldName(&protocol::ReplayRequest::callback)}};
    return QString::fromUtf8(edit.applyTo(view(text)));
}

http::Response replayLetters(const Call& call)
{
    Services& services = call.services;
    const QByteArray text = call.text();
    services.registry.reload(); // a schema that was just saved is what the replay is for
    const jobs::ReplaySpec spec = jobs::ReplaySpec::from(text, services.settings, *services.registry.current());
    const QJsonObject auditDetail = deadletters::auditDetailOf(spec.request);

    jobs::Job job = newJob(call, protocol::JobKind::Replay);
    const protocol::ReplaySummary summary{job.actor, call.namedTenant.empty(), spec.isDryRun(), spec.rate};
    job.request = merged(auditDetail, protocol::encodeObject(summary));
    job.secretRequest.order = requestToStore(call, text, spec.request);
    if (summary.allTenants)
        job.tenant = jobs::allTenants;

    const auto audit = [&](Database& database, const jobs::Job& created) {
        if (!spec.isDryRun())
            addAuditEntry(database, call.actor(), "replay", merged(auditDetail, {{"job_id", created.id}}));
    };
    return createJob(call, job,
                     {chooseCallback(call, spec.request.callback), idempotencyOf(call, minified(view(text))), audit},
                     201);
}

http::Response resubmitLetter(const Call& call)
{
    Services& services = call.services;
    const QString& id = call.parameters[0];
    const deadletters::Seq seq = letterFromPath(call);
    const QByteArray edited = copyOf(trimmed(decompressBody(*call.request)));
    if (edited.isEmpty())
        throw Failure(Status::BadRequest, FailureCode::EmptyBody, "The body must be the edited copy.");
    services.registry.reload();

    const deadletters::ReplayOptions options{.schemas = services.registry.current(), .edited = edited};
    const deadletters::Event event{protocol::LetterEventKind::Resubmitted, call.actor().name};
    const auto audit = [&](Database& database, const deadletters::ReplayCounts& result) {
        if (result.passed + result.failed() > 0)
            addAuditEntry(database, call.actor(), "resubmit",
                          {{"ids", QJsonArray{id}}, {"accepted", result.passed > 0}});
    };
    constexpr qint64 anyRevision = std::numeric_limits<qint64>::max();
    const deadletters::ReplayCounts outcome = services.replayer.replay({seq}, anyRevision, options, event, audit);
    if (outcome.passed + outcome.failed() == 0)
        throw Failure(Status::Conflict, FailureCode::NotOpen,
                      "This dead letter is resolved, or is being replayed. To send it again, restore it first.");

    protocol::Receipt receipt{outcome.passed, outcome.failed()};
    if (outcome.lastRejection) {
        receipt.rejections = {rejectedRecord(*outcome.lastRejection, 0, 1)};
        receipt.rejections.front().deadLetterId = id;
    }
    return jsonResponse(receipt, outcome.passed > 0 ? 202 : 422);
}

} // namespace

Routes deadLetterRoutes()
{
    return {
        {"GET", "/api/v1/dead-letters", Audience::Readers, Scope::Tenant, listLetters, ExecutionMode::Search},
        {"GET", "/api/v1/dead-letters/groups", Audience::Readers, Scope::Tenant, groupLetters, ExecutionMode::Search},
        {"GET", "/api/v1/dead-letters:export", Audience::Operators, Scope::Tenant, exportLetters,
         ExecutionMode::Search},
        {"GET", "/api/v1/dead-letters/{id}", Audience::Readers, Scope::Tenant, readLetter},
        {"GET", "/api/v1/dead-letters/{id}/payload", Audience::Operators, Scope::Tenant, readPayload},
        {"POST", "/api/v1/dead-letters:replay", Audience::Operators, Scope::Tenant, replayLetters},
        {"POST", "/api/v1/dead-letters/{id}:resubmit", Audience::Operators, Scope::Tenant, resubmitLetter,
         ExecutionMode::BlockingOnRecord},
        {"POST", "/api/v1/dead-letters:discard", Audience::Operators, Scope::Tenant,
         actOnLetters<deadletters::discard>},
        {"POST", "/api/v1/dead-letters:restore", Audience::Operators, Scope::Tenant,
         actOnLetters<deadletters::restore>},
        {"POST", "/api/v1/dead-letters:purge", Audience::Operators, Scope::Tenant, actOnLetters<deadletters::purge>},
    };
}

} // namespace forebay::api
