#include "base/format.h"
#include "commands/command.h"
#include "commands/stop_signals.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

constexpr auto firstAttemptTimeout = 15s;

void printIncident(const protocol::Incident& incident)
{
    const QString end = incident.endedAt ? " to " + cell(*incident.endedAt) + " (" +
                                               formatDuration(toSeconds(*incident.endedAt - incident.startedAt)) + ')'
                                         : QString(", still open");
    print(QString("%1 (%2) on %3: %4%5")
              .arg(incident.name, nameOf(incident.severity), incident.gatewayId, cell(incident.startedAt), end));
    print("    " + escapeControls(incident.summary));
    print("    " + costInWords(incident));
}

Exit listIncidents(Invocation& invocation)
{
    const auto list = invocation.api().call(client::listIncidents({invocation.time("since")}, invocation.page()));
    return invocation.show(list, [&] {
        if (list.value.items.empty())
            print("No incidents.");
        std::ranges::for_each(list.value.items, printIncident);
        if (const qint64 older = list.value.total - list.value.offset - std::ssize(list.value.items); older > 0)
            tell(formatCount(older) + " more; see --limit and --offset.");
    });
}

Exit testAlert(Invocation& invocation)
{
    const auto reply = invocation.api().call(client::testAlert());
    const QString id = reply.value.callbackId;
    std::vector<protocol::CallbackAttempt> attempts;
    for (const auto deadline = Steady::now() + firstAttemptTimeout; attempts.empty() && Steady::now() < deadline;) {
        StopSignals::sleep(100ms);
        const auto listed = invocation.api().wait(client::listCallbackAttempts(id, {}));
        if (listed.status == int(Status::Unavailable)) // the store is away
            break;
        attempts = listed.value.items;
    }
    if (!attempts.empty() && attempts[0].error)
        throw Failure(Status::Unavailable, FailureCode::Unreachable,
                      "The alert was not delivered: " + attempts[0].error.value_or("") +
                          ". It is tried again as the callback " + id + '.');
    return invocation.show(reply, [&] {
        print(attempts.empty() ? "The alert is on its way, as the callback " + id + '.'
                               : "The receiver took the alert, and answered " + cell(attempts[0].statusCode) + '.');
    });
}

} // namespace

Commands incidentCommands()
{
    return {
        {"incidents", "", "Lists what has been wrong, for how long, and what it cost", listIncidents,
         joined(
             {{"since", "TIME", "Only those that were open since an RFC 3339 time, or within the last 30m, 2h or 7d"}},
             pageOptions())},
        {"alerts test", "", "Sends a test alert to alert_url, and says how the receiver answered", testAlert},
    };
}

} // namespace forebay::commands
