#include "store/source_table.h"

#include "base/format.h"
#include "sql/row_reader.h"

namespace forebay::source_table {
namespace {

constexpr qint64 mostSamplingRules = 1000;

void deleteExpired(Database& database)
{
    database.execute("DELETE FROM sampling WHERE expires_at <= ?", {wallClock()});
}

} // namespace

SourceRules readRules(Database& database)
{
    return {selectAll<SourceRule>(
                database, "FROM sources WHERE rate_limit IS NOT NULL OR expect_every_s IS NOT NULL ORDER BY name"),
            selectAll<protocol::SamplingRule>(database, "FROM sampling ORDER BY query_hash")};
}

void change(Database& database, const Actor& actor, const QString& name, const protocol::SourceChange& change)
{
    const auto numberOf = [](const auto& given) { return given ? SqlValue(given->value) : SqlValue(std::nullopt); };
    database.execute("INSERT INTO sources (name) VALUES (?) ON CONFLICT DO NOTHING", {name});
    if (change.rateLimit)
        database.execute("UPDATE sources SET rate_limit = ? WHERE name = ?", {numberOf(*change.rateLimit), name});
    if (change.expectEveryS)
        database.execute("UPDATE sources SET expect_every_s = ?, expected_since = ? WHERE name = ?",
                         {numberOf(*change.expectEveryS), wallClock(), name});
    QJsonObject detail = protocol::encodeObject(change);
    detail["name"] = name;
    addAuditEntry(database, actor, "set_source", detail);
}

void forget(Database& database, const QString& name)
{
    database.execute("DELETE FROM sources WHERE name = ? AND name NOT IN (SELECT name FROM tokens)", {name});
}

void putSampling(Database& database, const Actor& actor, const protocol::SamplingRule& rule)
{
    deleteExpired(database);
    database.execute("INSERT INTO sampling VALUES (?, ?, ?, ?) ON CONFLICT (query_hash) DO UPDATE SET keep = "
                     "excluded.keep, expires_at = excluded.expires_at, created_by = excluded.created_by",
                     {rule.queryHash, QString::number(rule.keep, 'g', QLocale::FloatingPointShortest), rule.expiresAt,
                      rule.createdBy});
    if (database.integer("SELECT count(*) FROM sampling") > mostSamplingRules)
        throw Failure::invalid(
            "query_hash",
            formatCount(mostSamplingRules) +
                " fingerprints are being sampled already. Clear one, or limit their source's rate instead.");
    addAuditEntry(database, actor, "set_sampling",
                  {{"query_hash", rule.queryHash}, {"keep", rule.keep}, {"expires_at", formatTime(rule.expiresAt)}});
}

void deleteSampling(Database& database, const Actor& actor, const QString& queryHash)
{
    deleteExpired(database);
    if (database.execute("DELETE FROM sampling WHERE query_hash = ?", {queryHash}) == 0)
        throw Failure::notFound("sampling of " + queryHash);
    addAuditEntry(database, actor, "clear_sampling", {{"query_hash", queryHash}});
}

LastSeenTimes readLastSeen(Database& database, Of sources)
{
    LastSeenTimes times;
    for (Rows rows = database.query(QString("SELECT name, last_seen_at FROM sources WHERE last_seen_at IS NOT NULL") +
                                    (sources == Of::Expected ? " AND expect_every_s IS NOT NULL" : ""));
         rows.next();)
        times.insert(rows.text(0).toUtf8(), columnAs<Timestamp>(rows, 1));
    return times;
}

void saveLastSeen(Database& database, const LastSeenTimes& times)
{
    // In one order, so that two gateways cannot deadlock.
    QByteArrayList names = times.keys();
    std::ranges::sort(names);
    for (const QByteArray& name : std::as_const(names))
        database.execute(
            "INSERT INTO sources (name, last_seen_at) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET last_seen_at = "
            "excluded.last_seen_at WHERE sources.last_seen_at IS NULL OR sources.last_seen_at < excluded.last_seen_at",
            {QString::fromUtf8(name), times[name]});
}

} // namespace forebay::source_table
