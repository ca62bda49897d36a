#include "base/files.h"
#include "base/format.h"
#include "client/documents.h"
#include "commands/job_support.h"
#include "commands/terminal.h"

#include <QFileInfo>
#include <QRegularExpression>

namespace forebay::commands {
namespace {

using client::Query;
using client::Request;

std::vector<Option> filterOptions()
{
    return {{"state", "STATE", "open, replayed, discarded, resolved or all"},
            {"reason", "REASON", "Only those rejected for this reason"},
            {"detail", "TEXT", "Only those with just this detail"},
            {"query-hash", "HEX", "Only those of this fingerprint"},
            {"plan-version", "VERSION", "Only those that name this version"},
            {"source", "NAME", "Only those sent with the token of this name"},
            {"job-id", "ID", "Only those from this job"},
            {"since", "TIME", "Only those received since an RFC 3339 time, or within the last 30m, 2h or 7d"},
            {"until", "TIME", "Only those received up to then"},
            {"search", "TEXT", "Only those whose payload holds this text"}};
}

QString timeMeantBy(const QString& text)
{
    static const QRegularExpression age(R"(^(\d{1,6})([smhd])$)");
    const QRegularExpressionMatch match = age.match(text);
    if (!match.hasMatch())
        return text;
    const QMap<QString, Millis> units = {{"s", 1s}, {"m", 1min}, {"h", 1h}, {"d", 24h}};
    return formatTime(wallClock() - match.captured(1).toInt() * units[match.captured(2)]);
}

Query filterOf(const Invocation& invocation)
{
    Query filter;
    for (const Option& option : filterOptions())
        filter.insert(invocation.query({option.name}));
    if (filter.contains("search"))
        filter["q"] = filter.take("search");
    for (const char* name : {"since", "until"}) {
        if (filter.contains(name))
            filter[name] = timeMeantBy(filter[name]);
    }
    return filter;
}

void printGroups(const QJsonObject& groups, const QString& by)
{
    printList(groups, "No dead letters match.",
              {"COUNT>", "FIRST SEEN", "LAST SEEN", "LATEST SOURCE", by == "detail" ? "CAUSE" : by.toUpper()},
              [&](const QJsonObject& group) {
                  const QJsonValue newest = group["newest"];
                  return QStringList{cell(group["count"]), timeCell(group["first_seen"]), timeCell(group["last_seen"]),
                                     cell(newest["source"]) + " at " + cell(newest["peer_address"]),
                                     (by == "detail" ? cell(newest["reason"]) + ": " : QString()) +
                                         cell(group["value"])};
              });
}

Exit listLetters(Invocation& invocation)
{
    const Query filter = filterOf(invocation);
    if (invocation.has("by")) {
        const QString by = invocation.value("by").replace('-', '_');
        const QJsonObject groups = invocation.api().json(Request::search(
            "dead-letters/groups", filter, client::with({{"by", by}}, invocation.query({"limit", "offset"}))));
        return invocation.show(groups, [&] { printGroups(groups, by); });
    }
    const QJsonObject list = invocation.api().json(Request::search(
        "dead-letters", filter,
        client::with({{"limit", invocation.wantsJson() ? "50" : "10"}}, invocation.query({"limit", "offset"}))));
    return invocation.show(list, [&] {
        if (list["total"].toInteger() > 1 && !filter.contains("q")) {
            printGroups(invocation.api().json(
                            Request::search("dead-letters/groups", filter, {{"by", "detail"}, {"limit", "10"}})),
                        "detail");
            print();
        }
        printList(list, "No dead letters match.", {"ID", "RECEIVED", "STATE", "SOURCE", "SIZE>", "CAUSE"},
                  [](const QJsonObject& item) {
                      return QStringList{cell(item["id"]),
                                         timeCell(item["received_at"]),
                                         cell(item["state"]),
                                         cell(item["source"]),
                                         formatBytes(item["size"].toInteger()),
                                         cell(item["reason"]) + ": " + cell(item["detail"])};
                  });
    });
}

Exit showLetter(Invocation& invocation)
{
    constexpr qsizetype shownBytes = 2000;
    const QString path = "dead-letters/" + client::segment(invocation.arguments()[0]);
    const QJsonObject item = invocation.api().json(Request::get(path));
    if (invocation.wantsJson() && !invocation.has("payload"))
        return invocation.show(item, {});
    const client::Reply payload = invocation.api().wait(Request::get(path + "/payload"));
    if (invocation.has("payload")) {
        if (payload.failure)
            throw Failure(*payload.failure);
        printBytes(payload.body);
        return Exit::Done;
    }

    printFields({{"State", cell(item["state"])},
                 {"Reason", cell(item["reason"])},
                 {"Detail", cell(item["detail"])},
                 {"At byte", cell(item["position"]) + " of " + cell(item["size"])},
                 {"Fingerprint", cell(item["query_hash"])},
                 {"Plan version", cell(item["plan_version"])},
                 {"Source", cell(item["source"]) + " at " + cell(item["peer_address"])},
                 {"Tenant", cell(item["tenant_id"])},
                 {"Job", cell(item["job_id"])}});
    print();
    printList({{"items", item["history"]}}, {}, {"TIME", "EVENT", "BY", "DETAIL"}, [](const QJsonObject& event) {
        return QStringList{timeCell(event["created_at"]), cell(event["event"]), cell(event["actor"]),
                           cell(event["detail"])};
    });
    const qint64 from =
        payload.body.size() > shownBytes ? std::max<qint64>(0, item["position"].toInteger() - shownBytes / 2) : 0;
    print('\n' + (payload.failure ? "The payload is not shown: " + payload.failure->message()
                                  : escapeControls(payload.body.mid(from, shownBytes), LineBreaks::Keep)));
    if (!payload.failure && payload.body.size() > shownBytes)
        print("\nThat is the part from byte " + formatCount(from) + ". --payload prints all of it.");
    return Exit::Done;
}

// The request for what the arguments or filters name, pinned to what is there now, and the count of that.
std::pair<QJsonObject, qint64> selectionOf(Invocation& invocation, const QString& usualState)
{
    Query filter = filterOf(invocation);
    if (invocation.arguments().isEmpty() == (filter.isEmpty() && !invocation.has("all")))
        throw Failure::usage("Give either the ids of dead letters, or filters such as --reason, or --all.");
    if (!invocation.arguments().isEmpty())
        return {{{"ids", QJsonArray::fromStringList(invocation.arguments())}}, invocation.arguments().size()};
    filter = client::with({{"state", usualState}}, filter);
    const QJsonObject counted = invocation.api().json(Request::search("dead-letters", filter, {{"limit", "1"}}));
    return {{{"filter", client::toJson(filter)}, {"as_of", counted["as_of"]}}, counted["total"].toInteger()};
}

Exit act(Invocation& invocation, const QString& action, const QString& usualState, const QString& question,
         const QString& done)
{
    const auto [request, count] = selectionOf(invocation, usualState);
    if (count > 0 && !question.isEmpty() && !invocation.has("yes"))
        confirm(question.arg(formatCount(count, "dead letter")));
    const QJsonObject reply = invocation.api().json(Request::post("dead-letters:" + action, request));
    const qint64 changed = reply["count"].toInteger();
    if (reply.contains("warning"))
        tell(reply["warning"].toString());
    if (changed < count)
        tell(formatCount(count - changed) + " were left as they are: they are not " + usualState +
             ", are being replayed, or do not exist.");
    invocation.show(reply, [&] { print(formatCount(changed, "dead letter") + ' ' + done + '.'); });
    return changed == 0 && count > 0 ? Exit::Failed : Exit::Done;
}

Exit resubmitLetter(Invocation& invocation)
{
    if (invocation.arguments().size() != 1 || !filterOf(invocation).isEmpty())
        throw Failure::usage("--edited goes with the id of one dead letter.");
    invocation.refuse({"all", "dry-run", "set", "remove", "rate", "schema", "no-wait", "callback-url"}, "--edited");
    const QJsonObject reply =
        invocation.api().json({"POST",
                               "dead-letters/" + client::segment(invocation.arguments()[0]) + ":resubmit",
                               {},
                               readFile(invocation.value("edited"))});
    const bool accepted = reply["accepted"] == 1;
    invocation.show(reply, [&] {
        print(accepted ? "The edited copy was accepted."
                       : "The edited copy was rejected too: " + escapeControls(cell(reply["rejections"][0]["detail"])));
    });
    return accepted ? Exit::Done : Exit::SomeRejected;
}

Exit replayLetters(Invocation& invocation)
{
    if (invocation.has("edited"))
        return resubmitLetter(invocation);
    QJsonObject request =
        merged(selectionOf(invocation, "open").first, {{"dry_run", invocation.has("dry-run")},
                                                       {"rate", numberOrNull(invocation.number("rate", 1))},
                                                       {"callback", callbackOf(invocation)}});
    if (invocation.has("set"))
        request["set"] = objectOfPairs(invocation.values("set"), "set");
    if (invocation.has("remove"))
        request["remove"] = QJsonArray::fromStringList(invocation.values("remove"));
    if (const QString path = invocation.value("schema"); !path.isEmpty())
        request["draft"] = QJsonObject{{"version", QFileInfo(path).completeBaseName()}, {"text", readTextFile(path)}};
    const QJsonObject job = invocation.api().json(Request::post("dead-letters:replay", request));
    if (invocation.has("no-wait"))
        return showOutcome(invocation, job);
    if (!invocation.has("dry-run"))
        tell("Replaying as job " + job["id"].toString() +
             ". It goes on if you stop waiting; `forebay jobs cancel` stops it.");
    return showOutcome(invocation, waitForJob(invocation.api(), job["id"].toString()));
}

Exit exportLetters(Invocation& invocation)
{
    qint64 count = 0;
    qint64 damaged = 0;
    const Query filter = filterOf(invocation);
    for (QJsonValue after = 0; after.isDouble();) {
        const QJsonObject page = invocation.api().json(
            Request::search("dead-letters:export", filter, {{"after", QString::number(after.toInteger())}}));
        for (const QJsonValue item : page["items"].toArray()) {
            ++count;
            damaged += item["payload_base64"].isNull() ? 1 : 0;
            printBytes(invocation.wantsJson() ? toJsonText(item) + '\n' : client::exportLineOf(item));
        }
        after = page["next"];
    }
    tell(formatCount(count - damaged, "dead letter") + " exported" +
         (damaged > 0 ? "; " + formatCount(damaged) + " more are damaged in the store." : "."));
    return damaged > 0 ? Exit::Failed : Exit::Done;
}

} // namespace

Commands deadLetterCommands()
{
    const std::vector<Option> selecting = joined(filterOptions(), {{"all", "", "All of them"}});
    const std::vector<Option> asking = joined(selecting, {{"yes", "", "Do not ask first"}});
    return {
        {"dlq list", "", "Shows the causes of open dead letters, and the newest of them", listLetters,
         joined(joined({{"by", "FIELD", "Only count them, by reason, detail, query_hash, plan_version or source"}},
                       filterOptions()),
                pageOptions())},
        {"dlq show",
         "ID",
         "Shows a dead letter with its history",
         showLetter,
         {{"payload", "", "Print only its original bytes"}}},
        {"dlq replay", "[ID...]", "Sends open dead letters through the gate again", replayLetters,
         joined(joined(selecting, {{"dry-run", "", "Only say how many would pass"},
                                   {"set", "KEY=VALUE", "Set a field of each envelope; repeatable"},
                                   {"remove", "KEY", "Remove a field of each envelope; repeatable"},
                                   {"rate", "N", "Records a second; by default the gateway's replay_rate"},
                                   {"schema", "FILE", "In a dry run, try this draft, named VERSION.json"},
                                   {"edited", "FILE", "Send this copy in place of one dead letter"},
                                   {"no-wait", "", "Return once the job is created"}}),
                callbackOptions())},
        {"dlq discard", "[ID...]", "Marks open dead letters as not to be sent",
         [](Invocation& invocation) {
             return act(invocation, "discard", "open",
                        "Discard %1? They can be restored until they are purged or their room is needed.", "discarded");
         },
         asking},
        {"dlq restore", "[ID...]", "Opens resolved dead letters again",
         [](Invocation& invocation) { // Restoring what was discarded is harmless; what was replayed could then reach
                                      // the topic twice.
             const bool mayRepeat = invocation.has("state") && invocation.value("state") != "discarded";
             return act(invocation, "restore", "discarded",
                        mayRepeat ? "Open %1 again? Those that were replayed could then be sent twice." : "",
                        "restored");
         },
         asking},
        {"dlq purge", "[ID...]", "Deletes dead letters that were replayed or discarded",
         [](Invocation& invocation) { return act(invocation, "purge", "resolved", "Delete %1 for good?", "deleted"); },
         asking},
        {"dlq export", "", "Prints the payloads of dead letters, oldest first, as `forebay send` takes them",
         exportLetters, filterOptions()},
    };
}

} // namespace forebay::commands
