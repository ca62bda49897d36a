#include "base/format.h"
#include "client/source_summary.h"
#include "client/typed_values.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

// Less is the time that a request takes, or an agent's batching.
QStringList sourceRow(const protocol::Source& source)
{
    const QString hottest =
        source.hottest ? source.hottest->queryHash + ' ' + formatPercent(source.hottest->share) : "-";
    return cells(source.name, source.tenant, source.lastSeenAt, formatRate(source.rate), source.accepted,
                 source.rejected, source.refused, source.sampledOut, hottest, client::notesOn(source));
}

Exit listSources(Invocation& invocation)
{
    const auto list = invocation.api().call(
        client::listSources({invocation.option("name"), invocation.option("query-hash")}, invocation.page()));
    return invocation.show(list, [&] {
        printList(list.value, "No such source.",
                  {"NAME", "TENANT", "LAST SEEN", "RATE>", "ACCEPTED>", "REJECTED>", "REFUSED>", "SAMPLED OUT>",
                   "HOTTEST", "NOTES"},
                  sourceRow);
    });
}

bool clears(const Invocation& invocation, const QString& option)
{
    return QStringList{"none", "null", "off"}.contains(invocation.value(option), Qt::CaseInsensitive);
}

Exit setSource(Invocation& invocation)
{
    protocol::SourceChange change;
    if (clears(invocation, "rate"))
        change.rateLimit.emplace();
    else if (const auto rate = invocation.option<protocol::SourceChange::Rate>("rate"))
        change.rateLimit.emplace(rate);
    if (clears(invocation, "expect-every"))
        change.expectEveryS.emplace();
    else if (const auto interval = invocation.duration("expect-every"))
        change.expectEveryS.emplace(interval->count());
    if (!change.rateLimit && !change.expectEveryS)
        throw Failure::usage("Give --rate or --expect-every. The value `none` clears either.");
    const auto reply = invocation.api().call(client::changeSource(invocation.arguments()[0], change));
    return invocation.show(reply, [&] {
        const QString rules = client::rulesOf(reply.value);
        print(reply.value.name + ": " + (rules.isEmpty() ? "no rules" : rules) + '.');
    });
}

Exit setSampling(Invocation& invocation)
{
    const std::optional<double> keep = client::parseShare(invocation.value("keep"));
    if (!keep)
        throw Failure::usage("--keep must be a share from 0 to 1, such as 0.01 or 1%.");
    protocol::SamplingRequest request{*keep};
    if (const std::optional<std::chrono::seconds> lifetime = invocation.duration("for"))
        request.forS = lifetime->count();
    const auto reply = invocation.api().call(client::setSampling(invocation.arguments()[0], request));
    return invocation.show(reply, [&] {
        print("Keeping " + formatPercent(reply.value.keep) + " of " + reply.value.queryHash + " until " +
              cell(reply.value.expiresAt) + ". The rest is counted, and not stored.");
    });
}

Exit clearSampling(Invocation& invocation)
{
    const QString queryHash = invocation.arguments()[0];
    invocation.api().call(client::clearSampling(queryHash));
    return invocation.show(QJsonObject{{"cleared", queryHash}},
                           [&] { print("Keeping all of " + queryHash + " again."); });
}

Exit listSampling(Invocation& invocation)
{
    const auto list = invocation.api().call(client::listSampling(invocation.page()));
    const auto toRow = [](const protocol::Sampling& rule) {
        return cells(rule.queryHash, formatPercent(rule.keep), rule.expiresAt, rule.sampledOut, rule.createdBy);
    };
    return invocation.show(list, [&] {
        printList(list.value, "Nothing is being sampled.", {"FINGERPRINT", "KEEP>", "UNTIL", "SAMPLED OUT>", "BY"},
                  toRow);
    });
}

} // namespace

Commands sourceCommands()
{
    return {
        {"sources", "", "Lists who sends how much, and when each was last seen", listSources,
         joined({{"name", "TEXT", "Only those with this in their name"},
                 {"query-hash", "HEX", "Only those that send much of this fingerprint"}},
                pageOptions())},
        {"sources set",
         "NAME",
         "Limits a source's rate, or has its silence raise an alert",
         setSource,
         {{"rate", "N", "Records a second on each gateway, or none"},
          {"expect-every", "TIME", "Its longest silence, such as 90s or 2h, or none"}}},
        {"sample set",
         "QUERY_HASH",
         "Keeps only a share of one fingerprint, for a while",
         setSampling,
         {{"keep", "SHARE", "Such as 0.01 or 1%"}, {"for", "TIME", "Such as 30m; 1h by default, and 7d at most"}}},
        {"sample clear", "QUERY_HASH", "Ends the sampling of a fingerprint", clearSampling},
        {"sample list", "", "Lists the fingerprints that are being sampled", listSampling, pageOptions()},
    };
}

} // namespace forebay::commands
