#include "base/format.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

QStringList damageRow(const protocol::DamageReport& report)
{
    const QString lostRecords = cell(report.lostRecords) + (report.fullyCounted ? "" : " or more");
    return cells(report.foundAt, report.store, lostRecords, report.lostUploads, report.acknowledgedAt, report.keptIn,
                 report.cause);
}

Exit showDamage(Invocation& invocation)
{
    if (invocation.has("acknowledge")) {
        invocation.refuse({"limit", "offset"}, "--acknowledge");
        const auto reply = invocation.api().call(client::acknowledgeDamage({}));
        return invocation.show(reply, [&] { print(formatCount(reply.value.count, "report") + " acknowledged."); });
    }
    const auto list = invocation.api().call(client::listDamage(invocation.page()));
    return invocation.show(list, [&] {
        printList(list.value, "No damage has been found.",
                  {"FOUND", "STORE", "RECORDS LOST>", "UPLOADS>", "ACKNOWLEDGED", "KEPT IN", "CAUSE"}, damageRow);
    });
}

} // namespace

Commands damageCommands()
{
    return {{"damage", "", "Lists the damage that was found on the gateway's disk, and what it cost", showDamage,
             joined({{"acknowledge", "", "End the alerts of all open reports"}}, pageOptions())}};
}

} // namespace forebay::commands
