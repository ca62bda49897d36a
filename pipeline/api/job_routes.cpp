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

http::Response createIngestJob(const Call& call)
{
    const QJsonObject body = call.json();
    const auto request = protocol::decodeBody<protocol::JobRequest>(body);
    jobs::Job job = newJob(call, request.jobKind);
    job.dataset = requireSlug("dataset_id", request.datasetId);
    job.fileId = request.fileId.value_or("");
    job.tableId = request.tableId ? requireSlug("table_id", *request.tableId) : QString();
    job.request = request.requestJson.value_or(QJsonObject());
    if (toJsonText(job.request).size() > requestJsonBytes)
        throw Failure::invalid("request_json", "request_json is over 64 KiB.");
    jobs::checkFileJobRequest(job);

    // REPARSE is how a drain's unsent uploads get sent.
    const bool isReparse = job.kind == protocol::JobKind::Reparse;
    const std::shared_ptr<void> countedForDrain =
        isReparse && call.isOperator() ? nullptr : call.services.lifecycle.admitRequest();
    const auto assignFile = [&](Database& database, jobs::Job& created) {
        jobs::Uploads::assign(database, created, call.scope());
        if (isReparse)
            addAuditEntry(database, {created.actor, created.tenant}, "reparse",
                          {{"job_id", created.id}, {"file_id", created.fileId}});
    };
    return createJob(call, job,
                     {chooseCallback(call, request.callback), idempotencyOf(call, toJsonText(body)), assignFile}, 201);
}

// Throws a Failure unless the caller may see it.
protocol::Job jobFromPath(const Call& call)
{
    return call.services.jobTable.find(call.parameters[0], call.scope());
}

http::Response listJobs(const Call& call)
{
    const QString workspace = textOf(call.request->header("x-workspace-id"));
    return jsonResponse(
        call.services.jobTable.list(call.scope(), workspace, call.query<protocol::JobFilter>(), call.page()));
}

http::Response readJob(const Call& call)
{
    return jsonResponse(jobFromPath(call));
}

http::Response listJobEvents(const Call& call)
{
    return jsonResponse(call.services.jobTable.events(jobFromPath(call).id, call.page()));
}

http::Response cancelJob(const Call& call)
{
    const QString id = jobFromPath(call).id;
    bool cancelled = false;
    call.services.runner.interrupt(id, [&] {
        cancelled =
            call.services.jobTable.end(id, protocol::JobStatus::Cancelled, "Cancelled by " + call.actor().name + ".");
    });
    const QString message = cancelled ? "The job is cancelled. What it had already stored is still delivered."
                                      : "The job had already ended, and is unchanged.";
    return jsonResponse(protocol::CancelResult{id, jobFromPath(call).status, message});
}

http::Response listFiles(const Call& call)
{
    return jsonResponse(call.services.uploads.list(call.scope(), call.query<protocol::FileFilter>(), call.page()));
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
        {"POST", "/api/v1/ingest-jobs", Audience::Senders, Scope::Tenant, createIngestJob},
        {"GET", "/api/v1/ingest-jobs", Audience::EveryRole, Scope::Tenant, listJobs},
        {"GET", "/api/v1/ingest-jobs/{id}", Audience::EveryRole, Scope::Tenant, readJob},
        {"GET", "/api/v1/ingest-jobs/{id}/events", Audience::EveryRole, Scope::Tenant, listJobEvents},
        {"POST", "/api/v1/ingest-jobs/{id}:cancel", Audience::Senders, Scope::Tenant, cancelJob},
        {"GET", "/api/v1/files", Audience::Readers, Scope::Tenant, listFiles},
        {"DELETE", "/api/v1/files/{id}", Audience::Operators, Scope::Tenant, deleteFile},
    };
}

} // namespace forebay::api
