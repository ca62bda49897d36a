#include "base/format.h"
#include "client/documents.h"
#include "client/wording.h"
#include "commands/job_support.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using client::Request;

QString jobPath(const Invocation& invocation)
{
    return "ingest-jobs/" + client::segment(invocation.arguments()[0]);
}

QString uploadFile(Invocation& invocation, const QString& dataset)
{
    const QJsonObject callback = callbackOf(invocation);
    Progress progress;
    client::Upload upload{invocation.arguments()[0], {}, [&](qint64 sent, qint64 total) {
                              progress.update(sent, total, [&] {
                                  return "uploading, " + formatBytes(sent) + " of " + formatBytes(total);
                              });
                          }};
    if (!callback.isEmpty())
        upload.fields = {{"callback_url", callback["url"].toString()},
                         {"callback_secret", callback["secret"].toString()},
                         {"callback_headers", QString::fromUtf8(toJsonText(callback["headers"]))}};
    return invocation.api().json(Request::uploadTo(dataset, upload)).value("job_id").toString();
}

QString createJob(Invocation& invocation, const QString& dataset)
{
    return invocation.api()
        .json(Request::post("ingest-jobs", {{"dataset_id", dataset},
                                            {"job_kind", invocation.value("kind")},
                                            {"file_id", textOrNull(invocation.value("file-id"))},
                                            {"request_json", objectOfPairs(invocation.values("request"), "request")},
                                            {"callback", callbackOf(invocation)}}))
        .value("id")
        .toString();
}

Exit submitJob(Invocation& invocation)
{
    const bool uploads = !invocation.arguments().isEmpty();
    if (uploads == (invocation.has("kind") && invocation.value("kind").toUpper() != "PARSE_AND_INGEST"))
        throw Failure::usage(
            "Give either a FILE to upload and ingest, or a --kind of job to run on a file that was uploaded before.");
    if (uploads)
        invocation.refuse({"request", "file-id"}, "a FILE");
    const QString dataset = invocation.has("dataset") ? invocation.value("dataset") : "default";
    const QString id = uploads ? uploadFile(invocation, dataset) : createJob(invocation, dataset);
    return showOutcome(invocation, invocation.has("wait") ? waitForJob(invocation.api(), id)
                                                          : invocation.api().json(Request::get("ingest-jobs/" + id)));
}

Exit listJobs(Invocation& invocation)
{
    client::Query query = invocation.query({"status", "kind", "limit", "offset"});
    if (invocation.has("dataset"))
        query["dataset_id"] = invocation.value("dataset");
    const QJsonObject list = invocation.api().json(Request::get("ingest-jobs", query));
    return invocation.show(list, [&] {
        printList(
            list, "No jobs.", {"ID", "KIND", "DATASET", "STATUS", "CREATED", "RESULT"}, [](const QJsonObject& job) {
                return QStringList{
                    cell(job["id"]),
                    cell(job["job_kind"]),
                    cell(job["dataset_id"]),
                    cell(job["status"]),
                    timeCell(job["created_at"]),
                    elided(client::hasEnded(job) ? client::describeResult(job) : client::describeProgress(job), 60)};
            });
    });
}

Exit showJob(Invocation& invocation)
{
    if (invocation.has("wait"))
        return showOutcome(invocation, waitForJob(invocation.api(), invocation.arguments()[0]));
    const QJsonObject job = invocation.api().json(Request::get(jobPath(invocation)));
    showOutcome(invocation, job);
    if (invocation.wantsJson())
        return Exit::Done;
    printFields({{"Kind", cell(job["job_kind"])},
                 {"Dataset", cell(job["dataset_id"])},
                 {"File", cell(job["file_id"])},
                 {"Tenant", cell(job["tenant_id"])},
                 {"Gateway", cell(job["gateway_id"])},
                 {"Progress", client::describeProgress(job)}});
    print();
    printList(invocation.api().json(Request::get(jobPath(invocation) + "/events", {{"limit", "200"}})), {},
              {"TIME", "EVENT", "MESSAGE"}, [](const QJsonObject& event) {
                  return QStringList{timeCell(event["created_at"]), cell(event["event"]), cell(event["message"])};
              });
    return Exit::Done;
}

Exit cancelJob(Invocation& invocation)
{
    const QJsonObject reply = invocation.api().json(Request::post(jobPath(invocation) + ":cancel"));
    return invocation.show(reply, [&] { print(reply["status"].toString() + ". " + reply["message"].toString()); });
}

} // namespace

Commands jobCommands()
{
    const Option wait = {"wait", "", "Show progress until the job ends, and exit as it ended"};
    return {
        {"jobs submit", "[FILE]", "Uploads and ingests a file of envelopes, or runs another kind of job on an upload",
         submitJob,
         joined({{"dataset", "NAME", "A label for the file: default"},
                 {"kind", "KIND", "REPARSE, DESCRIBE_PASS, RELATION_PASS or SAMPLE_REFRESH"},
                 {"file-id", "ID", "The upload to run it on; by default the dataset's newest"},
                 {"request", "KEY=VALUE", "A field of request_json, such as all=true or partitions=24"},
                 wait},
                callbackOptions())},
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
