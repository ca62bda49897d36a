#include "client/alerts.h"
#include "commands/advice.h"
#include "commands/command.h"
#include "commands/terminal.h"
#include "config/data_directory.h"
#include "gateway/diagnosis.h"

namespace forebay::commands {
namespace {

// These three are the output of `doctor --json`.
struct Fault
{
    // A problem's code, or an objective's name.
    QString code;
    bool blocking = false;
    QString what;
    QString remedy;
};
BOOST_DESCRIBE_STRUCT(Fault, (), (code, blocking, what, remedy))

struct CheckResult
{
    QString subject;
    QString summary;
    std::vector<Fault> problems;
    bool ok = true;

    void add(const Problem& problem)
    {
        problems.push_back(
            {nameOf(problem.code), problem.blocking, problem.what, withCommand(problem.remedy, problem.action)});
    }
};
BOOST_DESCRIBE_STRUCT(CheckResult, (), (subject, summary, problems, ok))

struct Diagnosis
{
    bool ok = true;
    std::vector<CheckResult> checks;
};
BOOST_DESCRIBE_STRUCT(Diagnosis, (), (ok, checks))

CheckResult checkRunningGateway(Invocation& invocation)
{
    CheckResult check{"gateway"};
    try {
        const protocol::GatewayStatus status = invocation.api().call(client::readStatus(wallClock())).value;
        check.summary = "Running at " + invocation.api().endpoint().url.toString() + ", on the " +
                        nameOf(status.broker.kind) + " broker and the " + nameOf(status.store.kind) + " store.";
        if (status.gateway.state == protocol::GatewayState::Draining)
            check.add({FailureCode::Draining, false, "It is being drained, and refuses new records.",
                       "`forebay drain --cancel` ends that."});
        for (const client::Alert& alert : client::alertsIn(status)) {
            const bool blocking = alert.severity == client::Alert::Severity::Urgent || !status.store.available;
            check.problems.push_back({alert.name, blocking, (alert.summary + ' ' + alert.cause).trimmed(),
                                      withCommand(alert.nextStep, alert.action)});
        }
    } catch (const Failure& failure) {
        if (failure.code() == FailureCode::NoGateway)
            check.summary = "Not running.";
        else
            check.add({failure.code(), true, failure.message()});
    }
    return check;
}

bool isAboutAnotherGateway(Invocation& invocation, const Settings& settings)
{
    if (!invocation.has("url") && !invocation.environment().contains("FOREBAY_URL"))
        return client::serviceHoldsPort(settings);
    const GatewayAddress own =
        DataDirectoryLock::runningGateway(settings.dataDir).value_or(GatewayAddress::of(settings, settings.listenPort));
    return invocation.api().endpoint().url != QUrl(own.url);
}

std::vector<CheckResult> checkThisMachine(Invocation& invocation, const Settings& settings)
{
    std::vector<CheckResult> results;
    CheckResult running = checkRunningGateway(invocation);
    for (const Check& check : diagnose(settings, DataDirectoryLock::isHeld(settings.dataDir))) {
        results.push_back({check.subject, check.summary});
        for (const Problem& problem : check.problems) {
            results.back().add(problem);
            std::erase_if(running.problems, [&](const Fault& again) { return again.what == problem.what; });
        }
    }
    for (const QString& warning : unknownVariableWarnings(invocation.environment()))
        results.front().add(
            {FailureCode::UnknownVariable, false, warning, "Check its spelling against `forebay --help settings`."});
    results.push_back(running);
    return results;
}

std::vector<CheckResult> allChecks(Invocation& invocation)
{
    try {
        const Settings settings = invocation.settings();
        // This machine's settings say nothing of a gateway that runs under others.
        if (isAboutAnotherGateway(invocation, settings))
            return {checkRunningGateway(invocation)};
        return checkThisMachine(invocation, settings);
    } catch (const Failure& failure) {
        CheckResult check{"settings"};
        check.add({failure.code(), true, failure.message()});
        return {check};
    }
}

Exit runDoctor(Invocation& invocation)
{
    Diagnosis diagnosis{.checks = allChecks(invocation)};
    QList<QStringList> rows;
    for (CheckResult& check : diagnosis.checks) {
        check.ok = std::ranges::none_of(check.problems, &Fault::blocking);
        diagnosis.ok = diagnosis.ok && check.ok;
        if (check.problems.empty())
            rows += {"ok", check.subject, check.summary};
        for (const Fault& problem : check.problems) {
            rows += {problem.blocking ? "FAULT" : "warning", check.subject, problem.what};
            rows += {"", "", problem.remedy};
        }
    }
    invocation.show(diagnosis, [&] { printTable({"", "", ""}, rows); });
    return diagnosis.ok ? Exit::Done : Exit::Failed;
}

} // namespace

Commands doctorCommands()
{
    return {{"doctor", "", "Checks settings, key, disk, stores, broker and topics, and says how to fix each fault",
             runDoctor}};
}

} // namespace forebay::commands
