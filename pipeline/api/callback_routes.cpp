#include "api/route.h"
#include "callbacks/sender.h"
#include "jobs/job_table.h"

namespace forebay::api {
namespace {

using protocol::CallbackFilter;

callbacks::Viewer viewerOf(const Call& call, AccessScope scope)
{
    using UrlQueries = callbacks::Viewer::UrlQueries;
    const UrlQueries ofOperator = call.principal->tenant.isEmpty() ? UrlQueries::All : UrlQueries::OfRequests;
    return {std::move(scope), call.isOperator() ? ofOperator : UrlQueries::None, call.services.store.sealer()};
}

callbacks::Viewer viewerOf(const Call& call)
{
    return viewerOf(call, call.scope());
}

http::Response listMatching(const Call& call, const callbacks::Viewer& viewer, const CallbackFilter& filter)
{
    Store& store = call.services.store;
    const Timestamp asOf = store.now();
    const auto list = [&](Database& database) {
        return callbacks::list(database, viewer, {.filter = filter}, call.page());
    };
    return jsonResponse(protocol::CallbackList{store.read(list), asOf});
}

http::Response listCallbacks(const Call& call)
{
    call.refuseUnknownParameters<CallbackFilter, protocol::PageQuery>();
    return listMatching(call, viewerOf(call), call.query<CallbackFilter>());
}

http::Response listCallbacksOfJob(const Call& call)
{
    // Whoever may see the job may see its callbacks.
    const protocol::Job job = call.services.jobTable.find(call.parameters[0], call.scope());
    return listMatching(call, viewerOf(call, AccessScope::everything()),
                        {.status = call.query<protocol::JobCallbackFilter>().status, .jobId = job.id});
}

http::Response listAttempts(const Call& call)
{
    return jsonResponse(call.services.store.read([&](Database& database) {
        return callbacks::listAttempts(database, viewerOf(call), call.parameters[0], call.page());
    }));
}

qint64 redeliverSelected(const Call& call, Database& database, const callbacks::Selection& selection)
{
    return callbacks::redeliver(database, viewerOf(call), selection, call.actor(),
                                wallClock() + call.services.settings.callbackBackoff.front());
}

http::Response redeliverOne(const Call& call)
{
    const protocol::Callback callback = call.services.store.write([&](Database& database) {
        redeliverSelected(call, database, {.ids = {call.parameters[0]}});
        return callbacks::find(database, viewerOf(call), call.parameters[0]);
    });
    call.services.callbackSender.wake();
    return jsonResponse(callback);
}

callbacks::Selection selectionOf(const protocol::RedeliveryRequest& request)
{
    callbacks::Selection selection{request.ids.value_or(QStringList()), request.filter.value_or(CallbackFilter()),
                                   request.asOf};
    for (const auto field : {&CallbackFilter::jobId, &CallbackFilter::ingestJobId, &CallbackFilter::callbackUrl}) {
        if (selection.filter.*field == "")
            throw protocol::emptyField(protocol::fieldName(field));
    }
    if (selection.ids.isEmpty() != request.filter.has_value() || selection.ids.size() > limits::pageItems)
        throw Failure::invalid(
            "filter", "Give either ids, 1 to 200 of them, or filter. An empty filter, {}, means all that are DEAD.");
    if (request.filter && !request.filter->status)
        selection.filter.status = protocol::CallbackStatus::Dead;
    return selection;
}

http::Response redeliverMany(const Call& call)
{
    const callbacks::Selection selection = selectionOf(call.body<protocol::RedeliveryRequest>());
    const qint64 count =
        call.services.store.write([&](Database& database) { return redeliverSelected(call, database, selection); });
    call.services.callbackSender.wake();
    return jsonResponse(protocol::RedeliveryResult{count, count});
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
