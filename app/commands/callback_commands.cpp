#include "base/format.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using client::Request;

Exit listAttempts(Invocation& invocation)
{
    const QJsonObject list =
        invocation.api().json(Request::get("callbacks/" + client::segment(invocation.arguments()[0]) + "/attempts",
                                           invocation.query({"limit", "offset"})));
    return invocation.show(list, [&] {
        printList(list, "No attempt yet.", {"TIME", "TOOK>", "STATUS>", "ERROR", "REPLY"},
                  [](const QJsonObject& attempt) {
                      return QStringList{timeCell(attempt["attempted_at"]),
                                         formatDuration(attempt["duration_ms"].toDouble() / 1000),
                                         cell(attempt["status_code"]), cell(attempt["error"]),
                                         elided(attempt["reply"].toString(), 80)};
                  });
    });
}

Exit listCallbacks(Invocation& invocation)
{
    if (!invocation.arguments().isEmpty())
        return listAttempts(invocation);
    const QJsonObject list =
        invocation.api().json(Request::get("callbacks", invocation.query({"status", "job-id", "limit", "offset"})));
    return invocation.show(list, [&] {
        printList(
            list, "No callbacks.", {"ID", "EVENT", "STATUS", "ATTEMPTS>", "NEXT", "URL", "LAST ERROR"},
            [](const QJsonObject& row) {
                return QStringList{
                    cell(row["id"]),        cell(row["event_type"]),          cell(row["status"]),
                    cell(row["attempts"]),  timeCell(row["next_attempt_at"]), elided(cell(row["callback_url"]), 60),
                    cell(row["last_error"])};
            });
    });
}

Exit redeliverCallbacks(Invocation& invocation)
{
    const client::Query filter = invocation.query({"status", "job-id"});
    if (invocation.arguments().isEmpty() == (filter.isEmpty() && !invocation.has("all")))
        throw Failure::usage("Give either the ids of callbacks, or --status, --job-id or --all.");
    const QJsonObject reply = invocation.api().json(Request::post(
        "callbacks:redeliver", invocation.arguments().isEmpty()
                                   ? QJsonObject{{"filter", client::toJson(filter)}}
                                   : QJsonObject{{"ids", QJsonArray::fromStringList(invocation.arguments())}}));
    const qint64 count = reply["count"].toInteger();
    invocation.show(reply, [&] { print(formatCount(count, "callback") + " will be sent again."); });
    return count < invocation.arguments().size() ? Exit::Failed : Exit::Done;
}

} // namespace

Commands callbackCommands()
{
    const std::vector<Option> filters = {{"status", "STATUS", "PENDING, DELIVERED or DEAD"},
                                         {"job-id", "ID", "Only those of this job"}};
    return {
        {"callbacks list", "[ID]", "Lists callbacks, or the attempts of one", listCallbacks,
         joined(filters, pageOptions())},
        {"callbacks redeliver", "[ID...]",
         "Starts the schedule of callbacks anew; a filter without --status means the dead ones", redeliverCallbacks,
         joined(filters, {{"all", "", "All that are dead"}})},
    };
}

} // namespace forebay::commands
