#include "base/format.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using client::Request;

Exit showDamage(Invocation& invocation)
{
    if (invocation.has("acknowledge")) {
        invocation.refuse({"limit", "offset"}, "--acknowledge");
        const QJsonObject reply = invocation.api().json(Request::post("damage:acknowledge"));
        return invocation.show(reply,
                               [&] { print(formatCount(reply["count"].toInteger(), "report") + " acknowledged."); });
    }
    const QJsonObject list = invocation.api().json(Request::get("damage", invocation.query({"limit", "offset"})));
    return invocation.show(list, [&] {
        printList(list, "No damage has been found.",
                  {"FOUND", "STORE", "RECORDS LOST>", "UPLOADS>", "ACKNOWLEDGED", "KEPT IN", "CAUSE"},
                  [](const QJsonObject& report) {
                      return QStringList{timeCell(report["found_at"]),
                                         cell(report["store"]),
                                         cell(report["lost_records"]) +
                                             (report["fully_counted"].toBool() ? "" : " or more"),
                                         cell(report["lost_uploads"]),
                                         timeCell(report["acknowledged_at"]),
                                         cell(report["kept_in"]),
                                         cell(report["cause"])};
                  });
    });
}

} // namespace

Commands damageCommands()
{
    return {{"damage", "", "Lists the damage that was found on the gateway's disk, and what it cost", showDamage,
             joined({{"acknowledge", "", "End the alerts of all open reports"}}, pageOptions())}};
}

} // namespace forebay::commands
