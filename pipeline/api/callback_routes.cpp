#include "api/route.h"
#include "callbacks/sender.h"
#include "jobs/job_table.h"

namespace forebay::api {
namespace {

QStringList filterNames()
{
    return {"status", "job_id", "ingest_job_id", "callback_url"};
}

callbacks::Reader readerOf(const Call& call, AccessScope scope)
{
    using Queries = callbacks::Reader::Queries;
    return {std::move(scope),
            !call.isOperator()                 ? Queries::None
            : call.principal->tenant.isEmpty() ? Queries::All
                                               : Queries::OfRequests,
            call.services.store.sealer()};
}

callbacks::Reader readerOf(const Call& call)
{
    return readerOf(call, call.scope());
}

callbacks::Filter callbackFilter(const QJsonObject& given)
{
    const JsonFields fields(given, filterNames() + QStringList{"limit", "offset"});
    return {.status = fields.text("status"),
            .jobId = fields.text(fields.has("job_id") ? "job_id" : "ingest_job_id"),
            .url = fields.text("callback_url")};
}

http::Response listMatching(const Call& call, const callbacks::Reader& reader, const callbacks::Filter& filter)
{
    const Timestamp now = call.services.store.now();
    return jsonResponse(call.services.store.read(
        [&](Database& database) { return callbacks::list(database, reader, filter, call.page(), now); }));
}

http::Response listCallbacks(const Call& call)
{
    return listMatching(call, readerOf(call), callbackFilter(call.query()));
}

http::Response listCallbacksOfJob(const Call& call)
{
    // Whoever may see the job may see its callbacks.
    call.services.jobTable.item(call.parameters[0], call.scope());
    return listMatching(call, readerOf(call, AccessScope::everything()),
                        {.status = call.queryText("status"), .jobId = call.parameters[0]});
}

http::Response listAttempts(const Call& call)
{
    return jsonResponse(call.services.store.read([&](Database& database) {
        return callbacks::listAttempts(database, readerOf(call), call.parameters[0], call.page());
    }));
}

qint64 redeliverMatching(const Call& call, Database& database, const callbacks::Filter& filter)
{
    return callbacks::redeliver(database, readerOf(call), filter, call.actor(),
                                wallClock() + call.services.settings.callbackBackoff.front());
}

http::Response redeliverOne(const Call& call)
{
    const QJsonObject item = call.services.store.write([&](Database& database) {
        redeliverMatching(call, database, {.ids = {call.parameters[0]}});
        return callbacks::item(database, readerOf(call), call.parameters[0]);
    });
    call.services.callbackSender.wake();
    return jsonResponse(item);
}

http::Response redeliverMany(const Call& call)
{
    const JsonFields fields(call.json(), {"ids", "filter", "as_of"});
    JsonFields(fields.object("filter"), filterNames()).refuseEmpty(filterNames());
    callbacks::Filter filter = callbackFilter(fields.object("filter"));
    filter.ids = fields.texts("ids");
    filter.asOf = parseTime(fields.text("as_of"));
    if (filter.ids.isEmpty() != fields.has("filter") || filter.ids.size() > limits::pageItems)
        throw Failure::invalid(
            "filter", "Give either ids, 1 to 200 of them, or filter. An empty filter, {}, means all that are DEAD.");
    if (fields.has("as_of") && !filter.asOf)
        throw Failure::invalid("as_of", "as_of must be the time that a list of callbacks gave.");
    if (filter.ids.isEmpty() && filter.status.isEmpty())
        filter.status = "DEAD";
    const qint64 count =
        call.services.store.write([&](Database& database) { return redeliverMatching(call, database, filter); });
    call.services.callbackSender.wake();
    return jsonResponse({{"count", count}, {"redelivered", count}});
}

} // namespace

Routes callbackRoutes()
{
    return {
        {"GET", "/api/v1/ingest-jobs/{id}/callbacks", Audience::EveryRole, Scope::Tenant, listCallbacksOfJob},
        {"GET", "/api/v1/callbacks", Audience::Readers, Scope::Tenant, listCallbacks},
        {"GET", "/api/v1/callbacks/{id}/attempts", Audience::Readers, Scope::Tenant, listAttempts},
        {"POST", "/api/v1/callbacks/{id}:redeliver", Audience::Operators, Scope::Tenant, redeliverOne},
        {"POST", "/api/v1/callbacks:redeliver", Audience::Operators, Scope::Tenant, redeliverMany},
    };
}

} // namespace forebay::api
