#include "client/documents.h"
#include "client/wording.h"
#include "commands/command.h"
#include "commands/terminal.h"
#include "config/data_directory.h"
#include "gateway/diagnosis.h"

namespace forebay::commands {
namespace {

Check checkRunningGateway(Invocation& invocation)
{
    Check check{"gateway"};
    try {
        const QJsonObject status = invocation.api().json(client::statusRequest(wallClock()));
        check.summary = "Running at " + invocation.api().endpoint().url.toString() + ", on the " +
                        status["broker"]["kind"].toString() + " broker and the " + status["store"]["kind"].toString() +
                        " store.";
        if (status["gateway"]["state"] == "draining")
            check.problems.push_back({"draining", false, "It is being drained, and refuses new records.",
                                      "`forebay drain --cancel` ends that."});
        for (const client::Alert& alert : client::alertsIn(status))
            check.problems.push_back(
                {alert.name,
                 alert.severity == client::Alert::Severity::Urgent || !status["store"]["available"].toBool(),
                 (alert.summary + ' ' + alert.cause).trimmed(), alert.nextStep});
    } catch (const Failure& failure) {
        if (failure.code() == FailureCode::NoGateway)
            check.summary = "Not running.";
        else
            check.problems.push_back({nameOf(failure.code()), true, failure.message(), {}});
    }
    return check;
}

bool isAboutAnotherGateway(Invocation& invocation, const Settings& settings)
{
    if (!invocation.has("url") && !invocation.environment().contains("FOREBAY_URL"))
        return client::serviceHoldsPort(settings);
    const GatewayAddress own =
        DataDirectoryLock::holder(settings.dataDir).value_or(GatewayAddress::of(settings, settings.listenPort));
    return invocation.api().endpoint().url != QUrl(own.url);
}

std::vector<Check> allChecks(Invocation& invocation)
{
    try {
        const Settings settings = invocation.settings();
        // This machine's settings say nothing of a gateway that runs under others.
        if (isAboutAnotherGateway(invocation, settings))
            return {checkRunningGateway(invocation)};
        std::vector<Check> checks = diagnose(settings, DataDirectoryLock::isHeld(settings.dataDir));
        for (const QString& warning : unknownVariableWarnings(invocation.environment()))
            checks.front().problems.push_back(
                {"unknown_variable", false, warning, "Check its spelling against `forebay --help settings`."});
        Check running = checkRunningGateway(invocation);
        for (const Check& check : checks) {
            for (const Problem& known : check.problems)
                std::erase_if(running.problems, [&](const Problem& again) { return again.what == known.what; });
        }
        checks.push_back(running);
        return checks;
    } catch (const Failure& failure) {
        return {{"settings", {}, {{nameOf(failure.code()), true, failure.message(), {}}}}};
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

Commands doctorCommands()
{
    return {{"doctor", "", "Checks settings, key, disk, stores, broker and topics, and says how to mend each fault",
             runDoctor}};
}

} // namespace forebay::commands
