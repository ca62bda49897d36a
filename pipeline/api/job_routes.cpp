#include "api/job_requests.h"
#include "api/route.h"
#include "api/upload_route.h"
#include "base/bytes.h"
#include "crypto/ids.h"
#include "jobs/analysis_task.h"
#include "jobs/runner.h"

namespace forebay::api {
namespace {

constexpr qsizetype requestJsonBytes = 64 * KiB;

http::Response createJob(const Call& call)
{
    const QJsonObject body = call.json();
    const JsonFields fields(body);
    jobs::Job job = newJob(call, jobs::kindNamed(fields.text("job_kind")));
    job.dataset = requireSlug("dataset_id", fields.text("dataset_id"));
    job.fileId = fields.text("file_id");
    job.tableId = fields.has("table_id") ? requireSlug("table_id", fields.text("table_id")) : QString();
    job.request = fields.object("request_json");
    if (toJsonText(job.request).size() > requestJsonBytes)
        throw Failure::invalid("request_json", "request_json is over 64 KiB.");
    jobs::checkFileJobRequest(job);
    // REPARSE is how a drain's unsent uploads get sent.
    const std::shared_ptr<void> countedForDrain =
        job.kind == jobs::Kind::Reparse && call.isOperator() ? nullptr : admitRequest(call.services.lifecycle);

    return createdResponse(
        call,
        call.services.jobTable.create(job, chooseCallback(call, targetIn(body)), idempotencyOf(call, toJsonText(body)),
                                      [&](Database& database, jobs::Job& created) {
                                          jobs::Uploads::assign(database, created, call.scope());
                                          if (created.kind == jobs::Kind::Reparse)
                                              addAuditEntry(database, {created.actor, created.tenant}, "reparse",
                                                            {{"job_id", created.id}, {"file_id", created.fileId}});
                                      }),
        201);
}

http::Response listJobs(const Call& call)
{
    return jsonResponse(
        call.services.jobTable.list({call.scope(), textOf(call.request->header("x-workspace-id")),
                                     call.queryText("status"), call.queryText("kind"), call.queryText("dataset_id")},
                                    call.page()));
}

http::Response readJob(const Call& call)
{
    return jsonResponse(call.services.jobTable.item(call.parameters[0], call.scope()));
}

http::Response listJobEvents(const Call& call)
{
    call.services.jobTable.item(call.parameters[0], call.scope());
    return jsonResponse(call.services.jobTable.events(call.parameters[0], call.page()));
}

http::Response cancelJob(const Call& call)
{
    jobs::JobTable& table = call.services.jobTable;
    const QString& id = call.parameters[0];
    const Actor actor = call.actor();
    table.item(id, call.scope());
    bool cancelled = false;
    call.services.runner.interrupt(id, [&] {
        cancelled = table.end(id, jobs::JobOutcome::Cancelled, std::nullopt, "Cancelled by " + actor.name + ".");
    });
    return jsonResponse({{"id", id},
                         {"status", table.item(id, call.scope()).value("status")},
                         {"message", cancelled ? "The job is cancelled. What it had already stored is still delivered."
                                               : "The job had already ended, and is unchanged."}});
}

http::Response listFiles(const Call& call)
{
    return jsonResponse(call.services.uploads.list(call.scope(), call.queryText("dataset_id"), call.page()));
}

http::Response deleteFile(const Call& call)
{
    call.services.uploads.remove(call.parameters[0], call.scope(), call.actor());
    return noContent();
}

} // namespace

Routes jobRoutes()
{
    return {
        {"POST", "/api/v1/datasets/{dataset}/files:async", Audience::Senders, Scope::Tenant, uploadFile,
         ExecutionMode::Streamed},
        {"POST", "/api/v1/ingest-jobs", Audience::Senders, Scope::Tenant, createJob},
        {"GET", "/api/v1/ingest-jobs", Audience::EveryRole, Scope::Tenant, listJobs},
        {"GET", "/api/v1/ingest-jobs/{id}", Audience::EveryRole, Scope::Tenant, readJob},
        {"GET", "/api/v1/ingest-jobs/{id}/events", Audience::EveryRole, Scope::Tenant, listJobEvents},
        {"POST", "/api/v1/ingest-jobs/{id}:cancel", Audience::Senders, Scope::Tenant, cancelJob},
        {"GET", "/api/v1/files", Audience::Readers, Scope::Tenant, listFiles},
        {"DELETE", "/api/v1/files/{id}", Audience::Operators, Scope::Tenant, deleteFile},
    };
}

} // namespace forebay::api
