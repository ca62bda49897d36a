#include "base/format.h"
#include "base/json.h"
#include "client/job_summary.h"
#include "commands/job_support.h"
#include "commands/send_options.h"
#include "commands/terminal.h"
#include "commands/wrapped_upload.h"

namespace forebay::commands {
namespace {

using protocol::JobKind;

QString uploadFile(Invocation& invocation, const QString& dataset, const QString& path)
{
    protocol::UploadForm form;
    if (const std::optional<protocol::CallbackTarget> callback = callbackOf(invocation))
        form = {callback->url, callback->secret, QString::fromUtf8(toJsonText(callback->headers))};
    Progress progress;
    const auto showProgress = [&](qint64 sent, qint64 total) {
        progress.update(sent, total, [&] { return "uploading, " + formatBytes(sent) + " of " + formatBytes(total); });
    };
    return invocation.api().call(client::uploadFile(dataset, path, form, showProgress)).value.jobId;
}

QString createJob(Invocation& invocation, const QString& dataset, JobKind kind)
{
    const protocol::JobRequest request{.datasetId = dataset,
                                       .jobKind = kind,
                                       .fileId = invocation.option("file-id"),
                                       .requestJson = objectOfPairs(invocation.values("request"), "request"),
                                       .callback = callbackOf(invocation)};
    return invocation.api().call(client::createJob(request)).value.id;
}

Exit submitJob(Invocation& invocation)
{
    const JobKind kind = invocation.option<JobKind>("kind").value_or(JobKind::ParseAndIngest);
    const bool uploads = !invocation.arguments().isEmpty();
    if (uploads != (kind == JobKind::ParseAndIngest))
        throw Failure::usage(
            "Give either a FILE to upload and ingest, or a --kind of job to run on a file that was uploaded before.");
    if (uploads)
        invocation.refuse({"request", "file-id"}, "a FILE");
    const QString dataset = invocation.option("dataset").value_or("default");
    std::optional<WrappedUpload> upload;
    if (uploads)
        upload.emplace(invocation, invocation.arguments()[0]);
    const QString id = upload ? uploadFile(invocation, dataset, upload->path()) : createJob(invocation, dataset, kind);
    client::ApiClient& api = invocation.api();
    const Exit outcome =
        showOutcome(invocation, invocation.has("wait") ? waitForJob(api, id) : api.call(client::readJob(id)));
    return outcome == Exit::Done && upload && upload->leftPlansOut() ? Exit::SomeRejected : outcome;
}

Exit listJobs(Invocation& invocation)
{
    const protocol::JobFilter filter{invocation.filter<protocol::JobStatus>("status"),
                                     invocation.filter<JobKind>("kind"), invocation.option("dataset")};
    const auto list = invocation.api().call(client::listJobs(filter, invocation.page()));
    const auto toRow = [](const protocol::Job& job) {
        return cells(job.id, job.jobKind, job.datasetId, job.status, job.createdAt,
                     elided(client::describeJob(job), 60));
    };
    return invocation.show(list, [&] {
        printList(list.value, "No jobs.", {"ID", "KIND", "DATASET", "STATUS", "CREATED", "RESULT"}, toRow);
    });
}

Exit showJob(Invocation& invocation)
{
    const QString& id = invocation.arguments()[0];
    if (invocation.has("wait"))
        return showOutcome(invocation, waitForJob(invocation.api(), id));
    const auto reply = invocation.api().call(client::readJob(id));
    showOutcome(invocation, reply);
    if (invocation.wantsJson())
        return Exit::Done;
    const protocol::Job& job = reply.value;
    printFields({{"Kind", cell(job.jobKind)},
                 {"Dataset", cell(job.datasetId)},
                 {"File", cell(job.fileId)},
                 {"Tenant", job.tenantId},
                 {"Gateway", job.gatewayId},
                 {"Progress", client::describeProgress(job)}});
    print();
    const auto events = invocation.api().call(client::listJobEvents(id, {limits::pageItems}));
    printList(events.value, {}, {"TIME", "EVENT", "MESSAGE"},
              [](const protocol::JobEvent& event) { return cells(event.createdAt, event.event, event.message); });
    return Exit::Done;
}

Exit cancelJob(Invocation& invocation)
{
    const auto reply = invocation.api().call(client::cancelJob(invocation.arguments()[0]));
    return invocation.show(reply, [&] { print(nameOf(reply.value.status) + ". " + reply.value.message); });
}

} // namespace

Commands jobCommands()
{
    const Option wait = {"wait", "", "Show progress until the job ends, and exit with its status"};
    return {
        {"jobs submit", "[FILE]",
         "Uploads and ingests a file of envelopes or raw plans, or runs another kind of job on an upload", submitJob,
         joined({{"dataset", "NAME", "A label for the file: default"},
                 {"kind", "KIND", "REPARSE, DESCRIBE_PASS, RELATION_PASS or SAMPLE_REFRESH"},
                 {"file-id", "ID", "The upload to run it on; by default the dataset's newest"},
                 {"request", "KEY=VALUE", "A field of request_json, such as all=true or partitions=24"},
                 wait},
                joined(callbackOptions(), wrappingOptions()))},
        {"jobs list", "", "Lists jobs, newest first", listJobs,
         joined({{"status", "STATUS", "Only those with this status"},
                 {"kind", "KIND", "Only those of this kind"},
                 {"dataset", "NAME", "Only those of this dataset"}},
                pageOptions())},
        {"jobs show", "ID", "Shows a job with its timeline", showJob, {wait}},
        {"jobs cancel", "ID", "Cancels a job", cancelJob},
    };
}

} // namespace forebay::commands
