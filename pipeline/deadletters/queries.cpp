#include "deadletters/queries.h"

#include "base/format.h"
#include "base/limits.h"
#include "deadletters/damaged_payloads.h"

namespace forebay::deadletters {
namespace {

constexpr const char* itemColumns =
    "id, state, reason, detail, position, query_hash, plan_version, source, peer_address, size, received_at, "
    "replay_attempts, tenant_id, job_id, file_id";
constexpr qint64 walkBatch = 2000;

QJsonArray itemsOf(Database& database, const Seqs& seqs, const QString& order)
{
    return database.jsonRows(
        QString("SELECT %1 FROM dead_letters WHERE seq IN %2 ORDER BY %3").arg(itemColumns, sqlList(seqs), order));
}

void walk(Matches matches, const IsCancelled& abandoned, const std::function<void(const Seqs&)>& visit)
{
    while (!matches.atEnd()) {
        if (abandoned && abandoned())
            throw Failure(Status::Timeout, FailureCode::Abandoned, "The search was abandoned.");
        if (const Seqs seqs = matches.next(walkBatch); !seqs.empty())
            visit(seqs);
    }
}

qint64 revisionOf(Store& store)
{
    return store.read(&Totals::read).revision;
}

QJsonObject searchedList(Store& store, const Selection& selection, Page page, const IsCancelled& abandoned)
{
    qint64 total = 0;
    Seqs shown;
    walk({store, selection, Matches::Order::NewestFirst}, abandoned, [&](const Seqs& seqs) {
        for (const Seq seq : seqs) {
            if (total++ >= page.offset && std::ssize(shown) < page.limit)
                shown.push_back(seq);
        }
    });
    return page.wrap(store.read([&](Database& database) { return itemsOf(database, shown, "seq DESC"); }), total);
}

struct Group
{
    QString value;
    qint64 count = 0;
    std::optional<Timestamp> firstSeen;
    std::optional<Timestamp> lastSeen;
    Seq newest = 0;

    static QString select(const QString& by, const QString& where)
    {
        return QString("SELECT %1, count(*), min(received_at), max(received_at), max(seq), count(*) OVER () FROM "
                       "dead_letters %2 GROUP BY %1")
            .arg(by, where);
    }

    void add(const Rows& row)
    {
        value = row.text(0);
        count += row.integer(1);
        firstSeen = firstSeen ? std::min(firstSeen, row.time(2)) : row.time(2);
        lastSeen = std::max(lastSeen, row.time(3));
        newest = std::max(newest, row.integer(4));
    }

    QJsonObject toJson(Database& database, const QString& by) const
    {
        return {{"value", textOrNull(value)},
                {by, textOrNull(value)},
                {"count", count},
                {"first_seen", timeOrNull(firstSeen)},
                {"last_seen", timeOrNull(lastSeen)},
                {"newest", itemsOf(database, {newest}, "seq").first()}};
    }
};

// The page's groups, and the number of all.
std::pair<std::vector<Group>, qint64> searchedGroups(Store& store, const Selection& selection, const QString& by,
                                                     Page page, const IsCancelled& abandoned)
{
    QHash<QString, Group> byValue;
    walk({store, selection}, abandoned, [&](const Seqs& seqs) {
        store.read([&](Database& database) {
            for (Rows rows = database.query(Group::select(by, "WHERE seq IN " + sqlList(seqs))); rows.next();)
                byValue[rows.text(0)].add(rows);
        });
    });
    std::vector<Group> all(byValue.cbegin(), byValue.cend());
    std::ranges::sort(all, std::greater(), [](const Group& group) { return std::pair(group.count, group.newest); });
    const auto first = all.begin() + std::min(page.offset, qint64(all.size()));
    return {{first, first + std::min(page.limit, qint64(all.end() - first))}, std::ssize(all)};
}

} // namespace

QJsonObject list(Store& store, const Selection& selection, Page page, const IsCancelled& abandoned)
{
    // Read before the count, so that all that is unchanged since has been counted.
    const qint64 revision = revisionOf(store);
    QJsonObject found =
        !selection.text.isEmpty()
            ? searchedList(store, selection, page, abandoned)
            : store.read([&](Database& database) {
                  return selection.conditions().list(
                      database, "dead_letters", itemColumns, "seq DESC", page, &Rows::toJson,
                      selection.isCountedInTotals() ? "SELECT CAST(sum(letters) AS BIGINT) FROM dead_letter_totals"
                                                    : "");
              });
    found["as_of"] = revision;
    return found;
}

QJsonObject groups(Store& store, const Selection& selection, const QString& by, Page page, const IsCancelled& abandoned)
{
    if (!QStringList{"reason", "detail", "query_hash", "plan_version", "source"}.contains(by))
        throw Failure::invalid("by", "by must be reason, detail, query_hash, plan_version or source.");
    const qint64 revision = revisionOf(store);
    std::vector<Group> shown;
    qint64 total = 0;
    if (!selection.text.isEmpty())
        std::tie(shown, total) = searchedGroups(store, selection, by, page, abandoned);

    QJsonObject found = store.read([&](Database& database) {
        if (const Conditions conditions = selection.conditions(); selection.text.isEmpty()) {
            const QString select = Group::select(by, conditions.where()) + " ORDER BY 2 DESC, 5 DESC LIMIT ? OFFSET ?";
            for (Rows rows = database.query(select, conditions.values({}, {page.limit, page.offset})); rows.next();) {
                shown.emplace_back().add(rows);
                total = rows.integer(5);
            }
            if (shown.empty() && page.offset > 0) {
                Rows first = database.query(select, conditions.values({}, {1, 0}));
                total = first.next() ? first.integer(5) : 0;
            }
        }
        return page.wrap(toJsonArray(shown, [&](const Group& group) { return group.toJson(database, by); }), total);
    });
    found["as_of"] = revision;
    return found;
}

QJsonObject exportPage(Store& store, const Selection& selection, Seq after)
{
    Matches matches(store, selection, Matches::Order::OldestFirst, after);
    const Seqs seqs = matches.next(walkBatch / 2);
    QJsonArray items;
    Seqs damaged;
    store.read([&](Database& database) {
        QHash<Seq, QJsonObject> bySeq;
        for (Rows rows = database.query(
                 QString("SELECT seq, %1 FROM dead_letters WHERE seq IN %2").arg(itemColumns, sqlList(seqs)));
             rows.next();)
            bySeq[rows.integer(0)] = rows.toJson();
        forEachPayload(database, store.sealer(), seqs, [&](Seq seq, const std::optional<QByteArray>& payload) {
            QJsonObject item = bySeq.take(seq);
            item.remove("seq");
            item["payload_base64"] = payload ? QJsonValue(QString::fromLatin1(payload->toBase64())) : QJsonValue();
            items.append(item);
            if (!payload)
                damaged.push_back(seq);
        });
    });
    reportDamagedPayloads(store, damaged);
    return {{"items", items}, {"next", matches.atEnd() ? QJsonValue() : matches.position()}};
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

QJsonObject itemWithHistory(Store& store, Seq seq)
{
    return store.read([&](Database& database) {
        QJsonObject item = itemsOf(database, {seq}, "seq").first().toObject();
        QJsonArray history = database.jsonRows(
            "SELECT created_at, event, actor, job_id, reason, detail FROM dead_letter_events WHERE seq = ? "
            "ORDER BY event <> 'rejected', id",
            {seq});
        if (item.value("replay_attempts") == 0)
            history.prepend(QJsonObject{{"created_at", item.value("received_at")},
                                        {"event", "rejected"},
                                        {"actor", item.value("source")},
                                        {"job_id", item.value("job_id")},
                                        {"reason", item.value("reason")},
                                        {"detail", item.value("detail")}});
        item["history"] = history;
        item["claimed"] = database.integer("SELECT count(claim) FROM dead_letters WHERE seq = ?", {seq}) > 0;
        return item;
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

QString nameOf(Action action)
{
    return action == Action::Discard ? "discard" : action == Action::Restore ? "restore" : "purge";
}

QStringList usualStatesFor(Action action)
{
    if (action == Action::Purge)
        return {"replayed", "discarded"};
    return {action == Action::Discard ? "open" : "discarded"};
}

QJsonObject apply(Store& store, Action action, Selection selection, const Actor& actor, const QJsonObject& request)
{
    selection.asOf = selection.asOf.value_or(revisionOf(store));
    qint64 changed = 0;
    qint64 mayBeSent = 0;
    std::optional<qint64> auditEntry;
    std::optional<qint64> firstRevision;
    qint64 lastRevision = 0;
    walk({store, selection}, {}, [&](const Seqs& seqs) {
        const QString unchanged = "revision <= " + QString::number(*selection.asOf);
        store.write([&](Database& database) {
            DeadLetterTable table(database);
            lastRevision = table.revision();
            firstRevision = firstRevision.value_or(lastRevision);
            if (action == Action::Discard) {
                changed += table.setState(seqs, unchanged + " AND state = 'open' AND claim IS NULL", "discarded",
                                          {"discarded", actor.name});
            } else if (action == Action::Restore) {
                const qint64 sent = table.setState(seqs, unchanged + " AND (state = 'replayed' OR claim IS NOT NULL)",
                                                   "open", {"restored", actor.name});
                mayBeSent += sent;
                changed += sent + table.setState(seqs, unchanged + " AND state = 'discarded'", "open",
                                                 {"restored", actor.name});
            } else {
                changed += table.purge(seqs);
            }
            // With each batch, so that an action that is cut short is in the trail as far as it got.
            QJsonObject detail = auditDetailOf(request);
            detail["count"] = changed;
            if (changed > 0)
                auditEntry = addAuditEntry(database, actor, nameOf(action), detail, auditEntry);
        });
    });
    if (action == Action::Purge)
        store.shrink(32 * MiB);

    QJsonObject result = {{"count", changed},
                          {action == Action::Discard ? "discarded" : nameOf(action) + 'd', changed}};
    if (action == Action::Discard) {
        QJsonObject undo = merged(request, {{"changed_after", firstRevision.value_or(1) - 1}, {"as_of", lastRevision}});
        if (!selection.ids)
            undo["filter"] = merged(request["filter"].toObject(), {{"state", "discarded"}});
        result["undo"] = undo;
    }
    if (mayBeSent > 0)
        result["warning"] = formatCount(mayBeSent) + " of them had been replayed, or were being replayed. Replaying "
                                                     "those again can put a duplicate on the topic.";
    return result;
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

void forgetDiscards(Database& database, const QString& fileId)
{
    database.execute("DELETE FROM purged_discards WHERE file_id = ?", {fileId});
}

QJsonObject auditDetailOf(const QJsonObject& request)
{
    constexpr qsizetype listedIds = 20;
    QJsonObject detail;
    for (const char* name : {"filter", "set", "remove", "rate"}) {
        if (request.contains(name))
            detail[name] = request[name];
    }
    if (QJsonObject filter = request["filter"].toObject(); filter.contains("q")) {
        filter["q"] = "(a search)";
        detail["filter"] = filter;
    }
    if (request.contains("ids"))
        detail["ids"] = QJsonArray::fromVariantList(request["ids"].toArray().toVariantList().mid(0, listedIds));
    return withoutSetValues(detail);
}

} // namespace forebay::deadletters
