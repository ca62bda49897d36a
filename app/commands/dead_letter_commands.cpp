#include "base/files.h"
#include "base/format.h"
#include "client/export_progress.h"
#include "commands/job_support.h"
#include "commands/terminal.h"

#include <QFileInfo>

namespace forebay::commands {
namespace {

using protocol::DeadLetterFilter;
using protocol::GroupBy;
using protocol::StateFilter;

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

DeadLetterFilter filterOf(const Invocation& invocation)
{
    return {.state = invocation.option<StateFilter>("state"),
            .reason = invocation.option<Reason>("reason"),
            .detail = invocation.option("detail"),
            .queryHash = invocation.option("query-hash"),
            .planVersion = invocation.option("plan-version"),
            .source = invocation.option("source"),
            .jobId = invocation.option("job-id"),
            .since = invocation.time("since"),
            .until = invocation.time("until"),
            .q = invocation.option("search")};
}

QString senderOf(const protocol::DeadLetter& letter)
{
    return letter.source + " at " + cell(letter.peerAddress);
}

void printGroups(const protocol::DeadLetterGroupList& groups, GroupBy by)
{
    const bool byCause = by == GroupBy::Detail;
    const auto toRow = [&](const protocol::DeadLetterGroup& group) {
        const QString reason = byCause ? cell(group.newest.reason) + ": " : QString();
        return cells(group.count, group.firstSeen, group.lastSeen, senderOf(group.newest), reason + cell(group.value));
    };
    printList(groups, "No dead letters match.",
              {"COUNT>", "FIRST SEEN", "LAST SEEN", "LATEST SOURCE", byCause ? "CAUSE" : nameOf(by).toUpper()}, toRow);
}

Exit listGroups(Invocation& invocation)
{
    const std::optional<GroupBy> by = enumeratorNamed<GroupBy>(invocation.value("by").replace('-', '_'));
    if (!by)
        throw Failure::usage("--by must be one of " + namesOf(GroupBy()).join(", ") + ".");
    const auto groups = invocation.api().call(client::groupDeadLetters(filterOf(invocation), *by, invocation.page()));
    return invocation.show(groups, [&] { printGroups(groups.value, *by); });
}

Exit listLetters(Invocation& invocation)
{
    constexpr qint64 shownByDefault = 10;
    if (invocation.has("by"))
        return listGroups(invocation);
    const DeadLetterFilter filter = filterOf(invocation);
    protocol::PageQuery page = invocation.page();
    if (!page.limit && !invocation.wantsJson())
        page.limit = shownByDefault;
    const auto list = invocation.api().call(client::listDeadLetters(filter, page));
    const auto toRow = [](const protocol::DeadLetter& letter) {
        return cells(letter.id, letter.receivedAt, letter.state, letter.source, formatBytes(letter.size),
                     cell(letter.reason) + ": " + letter.detail);
    };
    return invocation.show(list, [&] {
        if (list.value.total > 1 && !filter.q) {
            const auto causes =
                invocation.api().call(client::groupDeadLetters(filter, GroupBy::Detail, {shownByDefault}));
            printGroups(causes.value, GroupBy::Detail);
            print();
        }
        printList(list.value, "No dead letters match.", {"ID", "RECEIVED", "STATE", "SOURCE", "SIZE>", "CAUSE"}, toRow);
    });
}

void printLetter(const protocol::DeadLetterWithHistory& letter)
{
    printFields({{"State", cell(letter.state)},
                 {"Reason", cell(letter.reason)},
                 {"Detail", letter.detail},
                 {"At byte", cell(letter.position) + " of " + cell(letter.size)},
                 {"Fingerprint", cell(letter.queryHash)},
                 {"Plan version", cell(letter.planVersion)},
                 {"Source", senderOf(letter)},
                 {"Tenant", letter.tenantId},
                 {"Job", cell(letter.jobId)}});
    print();
    QList<QStringList> history;
    for (const protocol::LetterEvent& event : letter.history)
        history += cells(event.createdAt, event.event, event.actor, event.detail);
    printTable({"TIME", "EVENT", "BY", "DETAIL"}, history);
}

void printAround(const QByteArray& payload, qint64 position)
{
    constexpr qsizetype shownBytes = 2000;
    const bool isCut = payload.size() > shownBytes;
    const qint64 from = isCut ? std::max<qint64>(0, position - shownBytes / 2) : 0;
    print('\n' + escapeControls(payload.mid(from, shownBytes), LineBreaks::Keep));
    if (isCut)
        print("\nThat is the part from byte " + formatCount(from) + ". --payload prints all of it.");
}

Exit showLetter(Invocation& invocation)
{
    const QString& id = invocation.arguments()[0];
    if (invocation.has("payload")) {
        printBytes(invocation.api().call(client::readPayload(id)).body);
        return Exit::Done;
    }
    const auto letter = invocation.api().call(client::readDeadLetter(id));
    return invocation.show(letter, [&] {
        printLetter(letter.value);
        if (const auto payload = invocation.api().wait(client::readPayload(id)); payload.failure)
            print("\nThe payload is not shown: " + payload.failure->message());
        else
            printAround(payload.body, letter.value.position);
    });
}

struct CountedSelection
{
    protocol::LetterSelection selection;
    qint64 count = 0;
};

// What the arguments or filters name, pinned to what is there now.
CountedSelection selectionOf(Invocation& invocation, StateFilter defaultState)
{
    const QStringList& ids = invocation.arguments();
    DeadLetterFilter filter = filterOf(invocation);
    if (ids.isEmpty() == (filter == DeadLetterFilter() && !invocation.has("all")))
        throw Failure::usage("Give either the ids of dead letters, or filters such as --reason, or --all.");
    if (!ids.isEmpty())
        return {{.ids = ids}, ids.size()};
    filter.state = filter.state.value_or(defaultState);
    const protocol::DeadLetterList counted = invocation.api().call(client::listDeadLetters(filter, {1})).value;
    return {{.filter = filter, .asOf = counted.asOf}, counted.total};
}

struct ActionWording
{
    // With %1 for the count. Empty if it need not be asked.
    QString question;
    QString pastTense;
};

template <typename Result>
Exit runAction(Invocation& invocation, client::Request<Result> (*requestFor)(const protocol::LetterActionRequest&),
               StateFilter defaultState, const ActionWording& wording)
{
    const auto [selection, count] = selectionOf(invocation, defaultState);
    if (count > 0 && !wording.question.isEmpty() && !invocation.has("yes"))
        confirm(wording.question.arg(formatCount(count, "dead letter")));
    const client::Reply<Result> reply = invocation.api().call(requestFor({selection}));
    const qint64 changed = reply.value.count;
    if constexpr (std::is_same_v<Result, protocol::RestoreResult>) {
        if (reply.value.warning)
            tell(*reply.value.warning);
    }
    if (changed < count)
        tell(formatCount(count - changed) + " were left as they are: they are not " + nameOf(defaultState) +
             ", are being replayed, or do not exist.");
    invocation.show(reply, [&] { print(formatCount(changed, "dead letter") + ' ' + wording.pastTense + '.'); });
    return changed == 0 && count > 0 ? Exit::Failed : Exit::Done;
}

Exit discardLetters(Invocation& invocation)
{
    return runAction(invocation, client::discardDeadLetters, StateFilter::Open,
                     {"Discard %1? They can be restored until they are purged or their room is needed.", "discarded"});
}

Exit restoreLetters(Invocation& invocation)
{
    // Restoring what was discarded is harmless; what was replayed could then reach the topic twice.
    const bool mayRepeat = filterOf(invocation).state.value_or(StateFilter::Discarded) != StateFilter::Discarded;
    return runAction(
        invocation, client::restoreDeadLetters, StateFilter::Discarded,
        {mayRepeat ? "Open %1 again? Those that were replayed could then be sent twice." : "", "restored"});
}

Exit purgeLetters(Invocation& invocation)
{
    return runAction(invocation, client::purgeDeadLetters, StateFilter::Resolved, {"Delete %1 for good?", "deleted"});
}

Exit resubmitLetter(Invocation& invocation)
{
    if (invocation.arguments().size() != 1 || filterOf(invocation) != DeadLetterFilter())
        throw Failure::usage("--edited goes with the id of one dead letter.");
    invocation.refuse({"all", "dry-run", "set", "remove", "rate", "schema", "no-wait", "callback-url"}, "--edited");
    const auto reply = invocation.api().call(
        client::resubmitDeadLetter(invocation.arguments()[0], readFile(invocation.value("edited"))));
    invocation.show(reply, [&] {
        if (reply.value.accepted > 0)
            print("The edited copy was accepted.");
        for (const protocol::RejectedRecord& rejection : reply.value.rejections)
            print("The edited copy was rejected too: " + escapeControls(rejection.detail));
    });
    return reply.value.accepted > 0 ? Exit::Done : Exit::SomeRejected;
}

Exit replayLetters(Invocation& invocation)
{
    if (invocation.has("edited"))
        return resubmitLetter(invocation);
    protocol::ReplayRequest request{selectionOf(invocation, StateFilter::Open).selection};
    request.dryRun = invocation.has("dry-run");
    request.rate = invocation.option<protocol::ReplayRate>("rate");
    request.callback = callbackOf(invocation);
    if (invocation.has("set"))
        request.set = objectOfPairs(invocation.values("set"), "set");
    if (invocation.has("remove"))
        request.remove = invocation.values("remove");
    if (const QString path = invocation.value("schema"); !path.isEmpty())
        request.draft = protocol::DraftSchema{QFileInfo(path).completeBaseName(), readTextFile(path)};

    const auto job = invocation.api().call(client::replayDeadLetters(request));
    if (invocation.has("no-wait"))
        return showOutcome(invocation, job);
    if (!invocation.has("dry-run"))
        tell("Replaying as job " + job.value.id + ". It goes on if you stop waiting; `forebay jobs cancel` stops it.");
    return showOutcome(invocation, waitForJob(invocation.api(), job.value.id));
}

Exit exportLetters(Invocation& invocation)
{
    client::ExportProgress progress(filterOf(invocation));
    while (!progress.isDone()) {
        const protocol::ExportPage page = invocation.api().call(progress.nextRequest()).value;
        const QByteArray payloads = progress.add(page);
        if (!invocation.wantsJson()) {
            printBytes(payloads);
            continue;
        }
        for (const protocol::ExportedDeadLetter& letter : page.items)
            printBytes(protocol::encode(letter) + '\n');
    }
    const qint64 damaged = progress.damaged();
    tell(formatCount(progress.exported(), "dead letter") + " exported" +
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
        {"dlq discard", "[ID...]", "Marks open dead letters as not to be sent", discardLetters, asking},
        {"dlq restore", "[ID...]", "Opens resolved dead letters again", restoreLetters, asking},
        {"dlq purge", "[ID...]", "Deletes dead letters that were replayed or discarded", purgeLetters, asking},
        {"dlq export", "", "Prints the payloads of dead letters, oldest first, as `forebay send` takes them",
         exportLetters, filterOptions()},
    };
}

} // namespace forebay::commands
