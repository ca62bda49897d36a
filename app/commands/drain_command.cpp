#include "base/format.h"
#include "client/documents.h"
#include "commands/command.h"
#include "commands/terminal.h"

#include <QThread>

namespace forebay::commands {
namespace {

using client::Request;

QStringList leftBehind(const QJsonObject& progress)
{
    QStringList lines;
    if (const qint64 count = progress["open_dead_letters"].toInteger(); count > 0)
        lines +=
            formatCount(count, "open dead letter") + ": replay or discard them; `forebay dlq export` makes a copy.";
    if (const qint64 count = progress["pending_callbacks"].toInteger(); count > 0)
        lines += formatCount(count, "pending callback") + ": wait for them (forebay callbacks list --status PENDING).";
    for (const QJsonValue id : progress["unsent_uploads"].toArray())
        lines += "The unsent upload " + id.toString() + ": send it with a REPARSE job, or delete it.";
    return lines;
}

QJsonObject statusOf(client::ApiClient& api)
{
    return api.wait(client::statusRequest(wallClock())).json();
}

QString obstacleOf(client::ApiClient& api)
{
    for (const QJsonValue problem : statusOf(api).value("problems").toArray()) {
        if (problem["blocking"].toBool())
            return escapeControls(problem["what"].toString() + ' ' + problem["remedy"].toString());
    }
    return {};
}

void tellOfUnreadRecords(client::ApiClient& api)
{
    for (const QJsonValue store : statusOf(api).value("stores").toArray()) {
        if (store["name"] == "embedded_broker" && store["bytes"].toInteger() > 0)
            tell("Its embedded broker holds " + formatBytes(store["bytes"].toInteger()) +
                 " of records that no group, or not every group, has read. `forebay consume` prints them.");
    }
}

Exit drainGateway(Invocation& invocation)
{
    client::ApiClient& api = invocation.api();
    if (invocation.has("cancel"))
        return invocation.show(api.json({"DELETE", "drain"}), [] { print("The gateway takes records again."); });

    api.json(Request::post("drain"));
    Progress progress;
    QJsonObject state;
    qint64 backlog = 0;
    for (QString told; !state.value("drained").toBool(); QThread::msleep(100)) {
        const client::Reply reply = api.wait(Request::get("drain"));
        if (reply.failure &&
            (reply.status != int(Status::Unavailable) && (state.isEmpty() || !reply.failure->worthRetrying())))
            throw Failure(*reply.failure);
        if (reply.failure) {
            if (std::exchange(told, reply.failure->message()) != reply.failure->message())
                tell("Still waiting. " + told);
            continue;
        }
        state = reply.json();
        if (!state.value("draining").toBool())
            throw Failure(Status::Conflict, FailureCode::DrainCancelled,
                          "The drain was cancelled, and the gateway takes records again.");
        if (const QString obstacle = obstacleOf(api); !obstacle.isEmpty() && std::exchange(told, obstacle) != obstacle)
            tell("Still waiting. " + obstacle);
        const qint64 left = state.value("spool_records").toInteger();
        backlog = std::max(backlog, left);
        progress.update(backlog - left, backlog, [&] {
            return "draining: " + formatCount(left, "record") + " in the spool, " +
                   formatCount(state.value("jobs").toInteger(), "job");
        });
    }

    tellOfUnreadRecords(api);
    const QStringList left = leftBehind(state);
    invocation.show(state, [&] {
        print(left.isEmpty() ? "Drained: its jobs have ended and its spool is empty. It can be stopped."
                             : "The spool is empty, but these exist only on this machine:\n  " + left.join("\n  "));
    });
    return left.isEmpty() ? Exit::Done : Exit::Failed;
}

} // namespace

Commands drainCommands()
{
    return {
        {"drain",
         "",
         "Retires a gateway: it takes nothing new, and this returns once its jobs have ended and its spool is empty",
         drainGateway,
         {{"cancel", "", "Let it take records again"}}},
    };
}

} // namespace forebay::commands
