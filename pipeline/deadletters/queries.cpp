#include "deadletters/queries.h"

#include "base/format.h"
#include "deadletters/damaged_payloads.h"
#include "sql/row_reader.h"

namespace forebay::deadletters {
namespace {

using protocol::DeadLetter;
using protocol::DeadLetterGroup;
using protocol::GroupBy;
using protocol::Page;

constexpr qint64 exportedAtOnce = 1000;

std::vector<DeadLetter> newestFirst(Database& database, const Seqs& seqs)
{
    return selectAll<DeadLetter>(database, "FROM dead_letters WHERE seq IN " + sqlList(seqs) + " ORDER BY seq DESC");
}

// Throws a Failure if it has been purged meanwhile.
DeadLetter letterAt(Database& database, Seq seq)
{
    const std::vector<DeadLetter> found = newestFirst(database, {seq});
    if (found.empty())
        throw Failure::notFound("such dead letter any more");
    return found.front();
}

protocol::List<DeadLetter> searchLetters(Store& store, const Selection& selection, Page page,
                                         const IsCancelled& isCancelled)
{
    qint64 total = 0;
    Seqs shown;
    MatchCursor(store, selection, MatchCursor::Order::NewestFirst).forEachBatch(isCancelled, [&](const Seqs& seqs) {
        for (const Seq seq : seqs) {
            if (total++ >= page.offset() && std::ssize(shown) < page.limit())
                shown.push_back(seq);
        }
    });
    return page.listOf(store.read([&](Database& database) { return newestFirst(database, shown); }), total);
}

protocol::List<DeadLetter> selectLetters(Store& store, const Selection& selection, Page page)
{
    ListQuery query{"dead_letters", selection.conditions(), "seq DESC", page};
    if (selection.isCountedInTotals())
        query.countSql = "SELECT CAST(sum(letters) AS BIGINT) FROM dead_letter_totals";
    return store.read([&](Database& database) { return selectList<DeadLetter>(database, query); });
}

struct GroupTotals
{
    QString value;
    qint64 count = 0;
    Timestamp firstSeen = Timestamp::max();
    Timestamp lastSeen = Timestamp::min();
    Seq newest = 0;

    // The last column is the number of all groups.
    static QString select(GroupBy by, const QString& where)
    {
        return QString("SELECT %1, count(*), min(received_at), max(received_at), max(seq), count(*) OVER () "
                       "FROM dead_letters %2 GROUP BY %1")
            .arg(nameOf(by), where);
    }

    void add(const Rows& row)
    {
        value = row.text(0);
        count += row.integer(1);
        firstSeen = std::min(firstSeen, columnAs<Timestamp>(row, 2));
        lastSeen = std::max(lastSeen, columnAs<Timestamp>(row, 3));
        newest = std::max(newest, row.integer(4));
    }
};

protocol::List<GroupTotals> searchGroups(Store& store, const Selection& selection, GroupBy by, Page page,
                                         const IsCancelled& isCancelled)
{
    QHash<QString, GroupTotals> byValue;
    MatchCursor(store, selection).forEachBatch(isCancelled, [&](const Seqs& seqs) {
        store.read([&](Database& database) {
            for (Rows rows = database.query(GroupTotals::select(by, "WHERE seq IN " + sqlList(seqs))); rows.next();)
                byValue[rows.text(0)].add(rows);
        });
    });
    std::vector<GroupTotals> all(byValue.cbegin(), byValue.cend());
    std::ranges::sort(all, std::greater(),
                      [](const GroupTotals& group) { return std::pair(group.count, group.newest); });
    return page.cutFrom(all);
}

protocol::List<GroupTotals> selectGroups(Store& store, const Selection& selection, GroupBy by, Page page)
{
    const Conditions conditions = selection.conditions();
    const QString select = GroupTotals::select(by, conditions.where()) + " ORDER BY 2 DESC, 5 DESC LIMIT ? OFFSET ?";
    protocol::List<GroupTotals> groups = page.listOf<GroupTotals>({}, 0);
    store.read([&](Database& database) {
        for (Rows rows = database.query(select, conditions.values({}, {page.limit(), page.offset()})); rows.next();) {
            groups.items.emplace_back().add(rows);
            groups.total = rows.integer(5);
        }
        if (groups.items.empty() && page.offset() > 0) {
            Rows first = database.query(select, conditions.values({}, {1, 0}));
            groups.total = first.next() ? first.integer(5) : 0;
        }
    });
    return groups;
}

DeadLetterGroup groupOf(const GroupTotals& totals, GroupBy by, DeadLetter newest)
{
    // In the order of GroupBy.
    constexpr std::array fields = {&DeadLetterGroup::reason, &DeadLetterGroup::detail, &DeadLetterGroup::queryHash,
                                   &DeadLetterGroup::planVersion, &DeadLetterGroup::source};
    static_assert(fields.size() == enumeratorCount<GroupBy>);
    DeadLetterGroup group{.value = protocol::nullIfEmpty(totals.value),
                          .count = totals.count,
                          .firstSeen = totals.firstSeen,
                          .lastSeen = totals.lastSeen,
                          .newest = std::move(newest)};
    (group.*fields.at(size_t(by))).emplace(group.value);
    return group;
}

} // namespace

qint64 currentRevision(Store& store)
{
    return store.read(&Totals::read).revision;
}

protocol::DeadLetterList list(Store& store, const Selection& selection, Page page, const IsCancelled& isCancelled)
{
    // Read before the count, so that all that is unchanged since has been counted.
    const qint64 revision = currentRevision(store);
    return {selection.searchesPayloads() ? searchLetters(store, selection, page, isCancelled)
                                         : selectLetters(store, selection, page),
            revision};
}

protocol::DeadLetterGroupList listGroups(Store& store, const Selection& selection, GroupBy by, Page page,
                                         const IsCancelled& isCancelled)
{
    const qint64 revision = currentRevision(store);
    const protocol::List<GroupTotals> totals = selection.searchesPayloads()
                                                   ? searchGroups(store, selection, by, page, isCancelled)
                                                   : selectGroups(store, selection, by, page);
    std::vector<DeadLetterGroup> groups;
    store.read([&](Database& database) {
        for (const GroupTotals& each : totals.items) {
            // One whose newest letter has just been purged is left out.
            for (DeadLetter& newest : newestFirst(database, {each.newest}))
                groups.push_back(groupOf(each, by, std::move(newest)));
        }
    });
    return {page.listOf(std::move(groups), totals.total), revision};
}

protocol::ExportPage exportPage(Store& store, const Selection& selection, Seq after)
{
    MatchCursor matches(store, selection, MatchCursor::Order::OldestFirst, after);
    const Seqs seqs = matches.next(exportedAtOnce);
    protocol::ExportPage page{.next = matches.atEnd() ? std::nullopt : std::optional(matches.position())};
    Seqs damaged;
    store.read([&](Database& database) {
        QHash<Seq, DeadLetter> bySeq;
        const QString select = "SELECT seq, " + columnsOf<DeadLetter>() + " FROM dead_letters WHERE seq IN ";
        for (Rows rows = database.query(select + sqlList(seqs)); rows.next();)
            bySeq[rows.integer(0)] = readRow<DeadLetter>(rows, 1);
        forEachPayload(database, store.sealer(), seqs, [&](Seq seq, const std::optional<QByteArray>& payload) {
            page.items.push_back({bySeq.take(seq)});
            if (payload)
                page.items.back().payloadBase64 = {*payload};
            else
                damaged.push_back(seq);
        });
    });
    reportDamagedPayloads(store, damaged);
    return page;
}

Seq seqOf(Store& store, const QString& id, const AccessScope& scope)
{
    const Conditions conditions = scope.conditions().equals("id", id.toLower());
    const Seq seq = store.read([&](Database& database) {
        return database.integer("SELECT seq FROM dead_letters" + conditions.where(), conditions.values());
    });
    if (seq == 0)
        throw Failure::notFound("dead letter " + escapeControls(elided(id, 64)));
    return seq;
}

protocol::DeadLetterWithHistory readWithHistory(Store& store, Seq seq)
{
    return store.read([&](Database& database) {
        protocol::DeadLetterWithHistory letter{letterAt(database, seq)};
        letter.claimed = database.integer("SELECT count(claim) FROM dead_letters WHERE seq = ?", {seq}) > 0;
        letter.history = selectAll<protocol::LetterEvent>(
            database, "FROM dead_letter_events WHERE seq = ? ORDER BY event <> 'rejected', id", {seq});
        // Until it is rejected again, the row itself is the record of its rejection.
        if (letter.replayAttempts == 0)
            letter.history.insert(letter.history.begin(), {letter.receivedAt, LetterEventKind::Rejected, letter.source,
                                                           letter.jobId, letter.reason, letter.detail});
        return letter;
    });
}

QByteArray payloadOf(Store& store, Seq seq)
{
    std::optional<QByteArray> found;
    store.read([&](Database& database) {
        forEachPayload(database, store.sealer(), {seq},
                       [&](Seq, const std::optional<QByteArray>& payload) { found = payload; });
    });
    if (found)
        return *found;
    reportDamagedPayloads(store, {seq});
    throw payloadDamaged();
}

void forEachDiscarded(Store& store, const QString& fileId, const std::function<void(const RecordId&)>& visit)
{
    store.read([&](Database& database) {
        for (Rows rows = database.query("SELECT id FROM dead_letters WHERE state = 'discarded' AND file_id = ? "
                                        "UNION ALL SELECT record_id FROM purged_discards WHERE file_id = ?",
                                        {fileId, fileId});
             rows.next();)
            visit(RecordId::fromString(rows.text(0)));
    });
}

} // namespace forebay::deadletters
