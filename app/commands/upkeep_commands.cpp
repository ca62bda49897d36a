// `drain` and `doctor`.
#include "client/wording.h"
#include "commands/command.h"
#include "commands/terminal.h"
#include "core/data_directory.h"
#include "core/format.h"
#include "gateway/checkup.h"

#include <QThread>

namespace forebay::commands {
namespace {

using client::Request;

QStringList leftBehind(const QJsonObject& progress)
{
    QStringList lines;
    if (const qint64 count = progress["open_dead_letters"].toInteger(); count > 0)
        lines += formatCount(count, "open dead letter") + ": replay, discard or export them (forebay dlq list).";
    if (const qint64 count = progress["pending_callbacks"].toInteger(); count > 0)
        lines += formatCount(count, "pending callback") + ": wait for them (forebay callbacks list --status PENDING).";
    for (const QJsonValue id : progress["unsent_uploads"].toArray())
        lines += "The unsent upload " + id.toString() + ": send it with a REPARSE job, or delete it.";
    return lines;
}

Exit drainGateway(Invocation& invocation)
{
    client::ApiClient& api = invocation.api();
    if (invocation.has("cancel"))
        return invocation.show(api.json({"DELETE", "drain"}), [] { print("The gateway takes records again."); });

    Progress progress;
    QJsonObject state;
    qint64 backlog = 0;
    for (QString told; !state.value("drained").toBool(); QThread::msleep(100)) {
        // Asked for anew each time, since a gateway that restarts forgets it.
        client::Reply reply = api.wait(Request::post("drain"));
        if (!reply.failure)
            reply = api.wait(Request::get("drain"));
        if (reply.failure &&
            (reply.status != int(Status::Unavailable) && (state.isEmpty() || !reply.failure->worthRetrying())))
            throw Failure(*reply.failure);
        if (reply.failure) {
            if (std::exchange(told, reply.failure->message()) != reply.failure->message())
                tell("Still waiting. " + told);
            continue;
        }
        state = reply.json();
        const qint64 left = state.value("spool_records").toInteger();
        backlog = std::max(backlog, left);
        progress.update(backlog - left, backlog, [&] {
            return "draining: " + formatCount(left, "record") + " in the spool, " +
                   formatCount(state.value("jobs").toInteger(), "job");
        });
    }

    const QStringList left = leftBehind(state);
    invocation.show(state, [&] {
        print(left.isEmpty() ? "Drained: its jobs have ended and its spool is empty. It can be stopped."
                             : "The spool is empty, but these exist only on this machine:\n  " + left.join("\n  "));
    });
    return left.isEmpty() ? Exit::Done : Exit::Failed;
}

Check checkRunningGateway(Invocation& invocation)
{
    Check check{"gateway"};
    try {
        const QJsonObject status = invocation.api().json(client::statusRequest(wallClock()));
        check.summary = "Running at " + invocation.api().endpoint().url.toString() + ", with a healthy " +
                        status["broker"]["kind"].toString() + " broker and " + status["store"]["kind"].toString() +
                        " store.";
        for (const client::Trouble& trouble : client::troublesIn(status))
            check.problems.push_back(
                {trouble.name,
                 trouble.gravity == client::Trouble::Gravity::Urgent || !status["store"]["available"].toBool(),
                 (trouble.summary + ' ' + trouble.cause).trimmed(), trouble.nextStep});
    } catch (const Failure& failure) {
        if (failure.code() == "no_gateway")
            check.summary = "Not running.";
        else
            check.problems.push_back({failure.code(), true, failure.message(), {}});
    }
    return check;
}

std::vector<Check> allChecks(Invocation& invocation)
{
    try {
        const Settings settings = invocation.settings();
        if (client::serviceHoldsPort(settings))
            return {checkRunningGateway(invocation)};
        std::vector<Check> checks = checkUp(settings, DataDirectoryLock::isHeld(settings.dataDir));
        for (const QString& warning : unknownVariableWarnings(invocation.environment()))
            checks.front().problems.push_back(
                {"unknown_variable", false, warning, "Check its spelling against `forebay --help settings`."});
        checks.push_back(checkRunningGateway(invocation));
        return checks;
    } catch (const Failure& failure) {
        return {{"settings", {}, {{failure.code(), true, failure.message(), {}}}}};
    }
}

Exit runDoctor(Invocation& invocation)
{
    bool healthy = true;
    QJsonArray listed;
    QList<QStringList> rows;
    for (const Check& check : allChecks(invocation)) {
        const bool passed = std::ranges::none_of(check.problems, &Problem::blocking);
        healthy = healthy && passed;
        listed.append(QJsonObject{{"subject", check.subject},
                                  {"ok", passed},
                                  {"summary", check.summary},
                                  {"problems", toJsonArray(check.problems, &Problem::toJson)}});
        if (check.problems.empty())
            rows += {"ok", check.subject, check.summary};
        for (const Problem& problem : check.problems) {
            rows += {problem.blocking ? "FAULT" : "warning", check.subject, problem.what};
            rows += {"", "", problem.remedy};
        }
    }
    invocation.show({{"ok", healthy}, {"checks", listed}}, [&] { printTable({"", "", ""}, rows); });
    return healthy ? Exit::Done : Exit::Failed;
}

} // namespace

Commands upkeepCommands()
{
    return {
        {"drain",
         "",
         "Retires a gateway: it takes nothing new, and this returns once its jobs have ended and its spool is empty",
         drainGateway,
         {{"cancel", "", "Let it take records again"}}},
        {"doctor", "", "Checks settings, key, disk, stores, broker and topics, and says how to mend each fault",
         runDoctor},
    };
}

} // namespace forebay::commands
