#include "api/body_records.h"
#include "api/job_requests.h"
#include "api/route.h"
#include "base/bytes.h"
#include "deadletters/archiver.h"
#include "deadletters/queries.h"
#include "jobs/replay_task.h"

namespace forebay::api {
namespace {

using deadletters::Action;
using deadletters::Selection;

Store& currentStore(const Call& call)
{
    call.services.archiver.catchUp();
    return call.services.store;
}

Selection selectionInQuery(const Call& call)
{
    QJsonObject filter = call.query();
    for (const char* name : {"limit", "offset", "by", "after"})
        filter.remove(name);
    if (filter.contains("q") && !call.isOperator())
        throw Failure(Status::Forbidden, FailureCode::Forbidden, "Only an operator may search in payloads.");
    Selection selection = Selection::fromFilter(filter, {"open"});
    selection.scope = call.scope();
    return selection;
}

deadletters::Seq namedLetter(const Call& call)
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
    const QString by = call.queryText("by");
    return jsonResponse(deadletters::groups(currentStore(call), selectionInQuery(call), by.isEmpty() ? "reason" : by,
                                            call.page(), call.request->isAbandoned));
}

http::Response exportLetters(const Call& call)
{
    return jsonResponse(
        deadletters::exportPage(currentStore(call), selectionInQuery(call), call.queryNumber("after", 0, 0)));
}

http::Response readLetter(const Call& call)
{
    return jsonResponse(deadletters::itemWithHistory(call.services.store, namedLetter(call)));
}

http::Response readPayload(const Call& call)
{
    return {.body = deadletters::payloadOf(call.services.store, namedLetter(call)),
            .contentType = "application/octet-stream",
            .headers = {{"X-Content-Type-Options", "nosniff"}}};
}

template <Action Chosen>
http::Response actOnLetters(const Call& call)
{
    const QJsonObject body = call.json();
    const JsonFields onlyKnown(body, {"ids", "filter", "as_of", "changed_after"});
    Selection selection = Selection::fromRequest(body, deadletters::usualStatesFor(Chosen));
    selection.scope = call.scope();
    return jsonResponse(deadletters::apply(currentStore(call), Chosen, selection, call.actor(), body));
}

http::Response replayLetters(const Call& call)
{
    Services& services = call.services;
    const QByteArray text = call.text();
    services.registry.reload(); // a schema that was just saved is what the replay is for
    const jobs::ReplayOrder order = jobs::ReplayOrder::from(text, services.settings, *services.registry.current());

    const QJsonObject body = call.json();
    const qint64 asOf = order.selection.asOf.value_or(currentStore(call).read(&deadletters::Totals::read).revision);
    const QByteArray pinned =
        Repair{.set = {{"as_of", QByteArray::number(asOf)}}, .remove = {"callback"}}.applyTo(view(text));
    jobs::Job job = newJob(call, jobs::Kind::Replay);
    job.request = merged(deadletters::auditDetailOf(body), {{"actor", job.actor},
                                                            {"all_tenants", call.namedTenant.empty()},
                                                            {"dry_run", order.dryRun},
                                                            {"rate", order.rate}});
    job.secretRequest = {{"order", QString::fromUtf8(pinned)}};
    if (call.namedTenant.empty())
        job.tenant = jobs::allTenants;

    return createdResponse(call,
                           services.jobTable.create(job, chooseCallback(call, targetIn(body)),
                                                    idempotencyOf(call, minified(view(text))),
                                                    [&](Database& database, const jobs::Job& created) {
                                                        if (!order.dryRun)
                                                            addAuditEntry(database, call.actor(), "replay",
                                                                          merged(deadletters::auditDetailOf(body),
                                                                                 {{"job_id", created.id}}));
                                                    }),
                           201);
}

http::Response resubmitLetter(const Call& call)
{
    Services& services = call.services;
    const deadletters::Seq seq = namedLetter(call);
    const QByteArray edited = copyOf(trimmed(decodeBody(*call.request)));
    if (edited.isEmpty())
        throw Failure(Status::BadRequest, FailureCode::EmptyBody, "The body must be the edited copy.");
    services.registry.reload();
    const deadletters::Outcome outcome = services.replayer.replay(
        {seq}, std::numeric_limits<qint64>::max(), {services.registry.current(), {}, edited},
        {"resubmitted", call.actor().name, {}}, [&](Database& database, const deadletters::Outcome& result) {
            if (result.passed + result.failed() > 0)
                addAuditEntry(database, call.actor(), "resubmit",
                              {{"ids", QJsonArray{call.parameters[0]}}, {"accepted", result.passed > 0}});
        });
    if (outcome.passed + outcome.failed() == 0)
        throw Failure(Status::Conflict, FailureCode::NotOpen,
                      "This dead letter is resolved, or is being replayed. To send it again, restore it first.");

    QJsonArray rejections;
    if (outcome.lastRejection)
        rejections.append(merged(toJson(*outcome.lastRejection),
                                 {{"index", 0}, {"line", 1}, {"dead_letter_id", call.parameters[0]}}));
    return jsonResponse({{"accepted", outcome.passed}, {"rejected", outcome.failed()}, {"rejections", rejections}},
                        outcome.passed > 0 ? 202 : 422);
}

} // namespace

Routes deadLetterRoutes()
{
    return {
        {"GET", "/api/v1/dead-letters", Audience::Readers, Scope::Tenant, listLetters},
        {"GET", "/api/v1/dead-letters/groups", Audience::Readers, Scope::Tenant, groupLetters},
        {"GET", "/api/v1/dead-letters:export", Audience::Operators, Scope::Tenant, exportLetters},
        {"GET", "/api/v1/dead-letters/{id}", Audience::Readers, Scope::Tenant, readLetter},
        {"GET", "/api/v1/dead-letters/{id}/payload", Audience::Operators, Scope::Tenant, readPayload},
        {"POST", "/api/v1/dead-letters:replay", Audience::Operators, Scope::Tenant, replayLetters},
        {"POST", "/api/v1/dead-letters/{id}:resubmit", Audience::Operators, Scope::Tenant, resubmitLetter,
         ExecutionMode::BlockingOnRecord},
        {"POST", "/api/v1/dead-letters:discard", Audience::Operators, Scope::Tenant, actOnLetters<Action::Discard>},
        {"POST", "/api/v1/dead-letters:restore", Audience::Operators, Scope::Tenant, actOnLetters<Action::Restore>},
        {"POST", "/api/v1/dead-letters:purge", Audience::Operators, Scope::Tenant, actOnLetters<Action::Purge>},
    };
}

} // namespace forebay::api
