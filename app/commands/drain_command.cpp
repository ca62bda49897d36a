#include "base/format.h"
#include "commands/advice.h"
#include "commands/command.h"
#include "commands/terminal.h"

#include <QThread>

namespace forebay::commands {
namespace {

using protocol::DrainProgress;

QStringList leftBehind(const DrainProgress& progress)
{
    QStringList lines;
    if (progress.openDeadLetters > 0)
        lines += formatCount(progress.openDeadLetters, "open dead letter") +
                 ": replay or discard them; `forebay dlq export` makes a copy.";
    if (progress.pendingCallbacks > 0)
        lines += formatCount(progress.pendingCallbacks, "pending callback") +
                 ": wait for them (forebay callbacks list --status PENDING).";
    if (progress.strandedRecords > 0)
        lines += formatCount(progress.strandedRecords, "unread record") +
                 " in the embedded broker: run `forebay embedded forward`, and drain again.";
    for (const QString& id : progress.unsentUploads)
        lines += "The unsent upload " + id + ": send it with a REPARSE job, or delete it.";
    return lines;
}

// Empty if the gateway does not answer.
protocol::GatewayStatus statusOf(client::ApiClient& api)
{
    return api.wait(client::readStatus(wallClock())).value;
}

QString obstacleOf(client::ApiClient& api)
{
    for (const protocol::Problem& problem : statusOf(api).problems) {
        if (problem.blocking)
            return escapeControls(problem.what + ' ' + withCommand(problem.remedy, problem.action));
    }
    return {};
}

void warnOfUnreadRecords(client::ApiClient& api)
{
    for (const protocol::StoreUsage& store : statusOf(api).stores) {
        if (store.name == protocol::CappedStore::EmbeddedBroker && store.bytes > 0)
            tell("Its embedded broker holds " + formatBytes(store.bytes) +
                 " of records that no group, or not every group, has read. `forebay consume` prints them.");
    }
}

client::Reply<DrainProgress> waitUntilDrained(client::ApiClient& api)
{
    Progress progress;
    qint64 largestBacklog = 0;
    bool hasAnswered = false;
    QString lastObstacle;
    const auto reportOnce = [&](const QString& obstacle) {
        if (!obstacle.isEmpty() && std::exchange(lastObstacle, obstacle) != obstacle)
            tell("Still waiting. " + obstacle);
    };
    for (;; QThread::msleep(100)) {
        const auto reply = api.wait(client::readDrain());
        if (reply.failure) {
            const bool willPass =
                reply.status == int(Status::Unavailable) || (hasAnswered && reply.failure->worthRetrying());
            if (!willPass)
                throw Failure(*reply.failure);
            reportOnce(reply.failure->message());
            continue;
        }
        hasAnswered = true;
        const DrainProgress& state = reply.value;
        if (!state.draining)
            throw Failure(Status::Conflict, FailureCode::DrainCancelled,
                          "The drain was cancelled, and the gateway takes records again.");
        if (state.drained)
            return reply;
        reportOnce(obstacleOf(api));
        largestBacklog = std::max(largestBacklog, state.spoolRecords);
        progress.update(largestBacklog - state.spoolRecords, largestBacklog, [&] {
            return "draining: " + formatCount(state.spoolRecords, "record") + " in the spool, " +
                   formatCount(state.jobs, "job");
        });
    }
}

Exit drainGateway(Invocation& invocation)
{
    client::ApiClient& api = invocation.api();
    if (invocation.has("cancel"))
        return invocation.show(api.call(client::cancelDrain()), [] { print("The gateway takes records again."); });

    api.call(client::startDrain());
    const client::Reply<DrainProgress> drained = waitUntilDrained(api);
    warnOfUnreadRecords(api);
    const QStringList left = leftBehind(drained.value);
    invocation.show(drained, [&] {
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
