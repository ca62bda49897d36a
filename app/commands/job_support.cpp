#include "commands/job_support.h"

#include "client/documents.h"
#include "client/wording.h"
#include "commands/terminal.h"

#include <QJsonDocument>
#include <QThread>

namespace forebay::commands {

std::vector<Option> callbackOptions()
{
    return {{"callback-url", "URL",
             "Where to report the job's end; its secret and headers come from FOREBAY_CALLBACK_SECRET and "
             "FOREBAY_CALLBACK_HEADERS"}};
}

QJsonObject callbackOf(const Invocation& invocation)
{
    if (!invocation.has("callback-url"))
        return {};
    const QProcessEnvironment& environment = invocation.environment();
    return {{"url", invocation.value("callback-url")},
            {"secret", environment.value("FOREBAY_CALLBACK_SECRET")},
            {"headers", parseJsonObject(environment.value("FOREBAY_CALLBACK_HEADERS", "{}").toUtf8(),
                                        "FOREBAY_CALLBACK_HEADERS")}};
}

QJsonObject waitForJob(client::ApiClient& api, const QString& id)
{
    Progress progress;
    bool waiting = false;
    for (Millis pause = 10ms;; pause = std::min<Millis>(pause * 3 / 2, 200ms)) {
        const client::Reply reply = api.wait(client::Request::get("ingest-jobs/" + client::segment(id)));
        if (reply.failure && !reply.failure->worthRetrying())
            throw Failure(*reply.failure);
        // The job outlives an outage, so the wait does too.
        if (reply.failure && !waiting)
            tell("Still waiting. " + reply.failure->message());
        waiting = reply.failure.has_value();
        const QJsonObject job = reply.json();
        if (!waiting && client::hasEnded(job))
            return job;
        if (!waiting)
            progress.update(job["progress"]["done"].toInteger(), job["progress"]["total"].toInteger(),
                            [&] { return client::describeProgress(job); });
        QThread::msleep(ulong(pause.count()));
    }
}

Exit showOutcome(const Invocation& invocation, const QJsonObject& job)
{
    const QJsonValue result = job["result_json"];
    invocation.show(job, [&] {
        const QString outcome = client::describeResult(job);
        print("Job " + job["id"].toString() + ": " + job["status"].toString() +
              (outcome.isEmpty() ? "" : ". " + outcome));
        QList<QStringList> failures;
        for (const QJsonValue failure : result["failures"].toArray())
            failures += {cell(failure["count"]), cell(failure["reason"]), cell(failure["detail"])};
        if (!failures.isEmpty())
            printTable({"COUNT>", "REASON", "DETAIL"}, failures);
        if (result["records"].isDouble())
            print(QString::fromUtf8(QJsonDocument(result.toObject()).toJson()).trimmed());
    });
    if (job["status"] == "FAILED" || job["status"] == "CANCELLED")
        return Exit::Failed;
    const qint64 refused = result["rejected"].toInteger() + result["failed"].toInteger() +
                           (job["job_kind"] == "REPLAY" ? result["would_fail"].toInteger() : 0);
    return client::hasEnded(job) && refused > 0 ? Exit::SomeRejected : Exit::Done;
}

QJsonObject objectOfPairs(const QStringList& pairs, const QString& option)
{
    if (const std::optional<QJsonObject> object = client::objectOfPairs(pairs))
        return *object;
    throw Failure::usage("--" + option + " takes KEY=VALUE.");
}

} // namespace forebay::commands
