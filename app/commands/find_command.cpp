#include "client/typed_values.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

constexpr qint64 foundByDefault = 50;

protocol::RecordSearch searchOf(const Invocation& invocation)
{
    protocol::RecordSearch search = client::parseSearchTerms(invocation.arguments().join(' '));
    for (const auto& [name, field] :
         {std::pair{"query-hash", &search.queryHash}, {"source", &search.source}, {"record-id", &search.recordId}}) {
        if (invocation.has(name))
            *field = invocation.value(name);
    }
    search.since = invocation.time("since");
    search.until = invocation.time("until");
    if (invocation.has("at")) {
        invocation.refuse({"since", "until"}, "--at");
        const std::optional<Timestamp> minute = client::parseMinute(invocation.value("at"), wallClock());
        if (!minute)
            throw Failure::usage("--at must be a minute in UTC, such as 10:02 or '2027-01-04 10:02'.");
        search.since = *minute;
        search.until = *minute + 1min;
    }
    return search;
}

Exit findRecords(Invocation& invocation)
{
    protocol::RecordSearch search = searchOf(invocation);
    const qint64 limit = invocation.option<protocol::Bounded<1>>("limit").value_or(foundByDefault);
    protocol::FoundRecords found;
    std::optional<Failure> failure;
    do {
        search.limit = limit - std::ssize(found.items);
        const auto reply = invocation.api().wait(client::findRecords(search));
        if ((failure = reply.failure))
            break;
        for (const protocol::FoundRecord& record : reply.value.items)
            found.add(record);
        search.cursor = found.cursor = reply.value.cursor;
    } while (found.cursor && std::ssize(found.items) < limit);

    if (!failure || !found.items.empty()) {
        invocation.show(found, [&] {
            QList<QStringList> rows;
            for (const protocol::FoundRecord& record : found.items)
                rows += cells(record.acceptedAt, record.state, record.partition,
                              record.offset ? QString::number(*record.offset) : "-", record.source, record.queryHash,
                              record.recordId);
            printRows(rows, rows.size(), "No such record.",
                      {"ACCEPTED", "STATE", "PARTITION>", "OFFSET>", "SOURCE", "FINGERPRINT", "ID"});
        });
    }
    if (failure)
        throw found.items.empty() ? *failure : failure->at("The search is not complete");
    if (found.cursor)
        tell("There may be more; see --limit and --since.");
    return Exit::Done;
}

} // namespace

Commands findCommands()
{
    return {{"find",
             "[TERM...]",
             "Says where records are, by fingerprint, source or id: in the spool, on the topic, or dead letters",
             findRecords,
             {{"query-hash", "HEX", "Of this fingerprint"},
              {"source", "NAME", "From this source"},
              {"record-id", "ID", "With this id"},
              {"at", "MINUTE", "Accepted in this minute, in UTC, such as 10:02"},
              {"since", "TIME", "Accepted since a time, or an age such as 2h"},
              {"until", "TIME", "Accepted before that"},
              {"limit", "N", "At most so many; 50 by default"}}}};
}

} // namespace forebay::commands
