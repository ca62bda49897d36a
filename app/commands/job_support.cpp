#include "commands/job_support.h"

#include "base/json.h"
#include "client/job_summary.h"
#include "client/key_values.h"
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

std::optional<protocol::CallbackTarget> callbackOf(const Invocation& invocation)
{
    if (!invocation.has("callback-url"))
        return std::nullopt;
    const QProcessEnvironment& environment = invocation.environment();
    const QByteArray headers = environment.value("FOREBAY_CALLBACK_HEADERS", "{}").toUtf8();
    return protocol::CallbackTarget{invocation.value("callback-url"), environment.value("FOREBAY_CALLBACK_SECRET"),
                                    parseJsonObject(headers, "FOREBAY_CALLBACK_HEADERS")};
}

client::Reply<protocol::Job> waitForJob(client::ApiClient& api, const QString& id)
{
    Progress progress;
    bool isAway = false;
    for (Millis pause = 10ms;; pause = std::min<Millis>(pause * 3 / 2, 200ms)) {
        const auto reply = api.wait(client::readJob(id));
        const protocol::Job& job = reply.value;
        if (reply.failure && !reply.failure->worthRetrying())
            throw Failure(*reply.failure);
        // The job outlives an outage, so the wait does too.
        if (reply.failure && !isAway)
            tell("Still waiting. " + reply.failure->message());
        isAway = reply.failure.has_value();
        if (!isAway && job.hasEnded())
            return reply;
        if (!isAway)
            progress.update(job.progress.done.value_or(0), job.progress.total.value_or(0),
                            [&] { return client::describeProgress(job); });
        QThread::msleep(ulong(pause.count()));
    }
}

Exit showOutcome(const Invocation& invocation, const client::Reply<protocol::Job>& reply)
{
    const protocol::Job& job = reply.value;
    const protocol::JobResult& result = job.resultJson;
    invocation.show(reply, [&] {
        const QString outcome = client::describeResult(job);
        print("Job " + job.id + ": " + nameOf(job.status) + (outcome.isEmpty() ? "" : ". " + outcome));
        QList<QStringList> failures;
        for (const protocol::ReplayFailure& failure : result.failures.value_or(std::vector<protocol::ReplayFailure>()))
            failures += cells(failure.count, failure.reason, failure.detail);
        if (!failures.isEmpty())
            printTable({"COUNT>", "REASON", "DETAIL"}, failures);
        if (result.records) // an analysis, whose result is the point
            print(QString::fromUtf8(QJsonDocument(protocol::encodeObject(result)).toJson()).trimmed());
    });

    if (job.hasEnded() && job.status != protocol::JobStatus::Succeeded)
        return Exit::Failed;
    const qint64 refused = result.rejected.value_or(0) + result.failed.value_or(0) +
                           (job.jobKind == protocol::JobKind::Replay ? result.wouldFail.value_or(0) : 0);
    return job.hasEnded() && refused > 0 ? Exit::SomeRejected : Exit::Done;
}

QJsonObject objectOfPairs(const QStringList& pairs, const QString& option)
{
    if (const std::optional<QJsonObject> object = client::objectOfPairs(pairs))
        return *object;
    throw Failure::usage("--" + option + " takes KEY=VALUE.");
}

} // namespace forebay::commands
