#include "callbacks/outbox.h"

#include "base/failure.h"
#include "base/format.h"
#include "crypto/ids.h"

namespace forebay::callbacks {
namespace {

constexpr const char* outbox = "flyquery_callback_outbox";
constexpr const char* listedColumns = "id, event_type, status, attempts, last_attempt_at, last_status_code, "
                                      "last_error, next_attempt_at, created_at, finished_at";
constexpr const char* targetColumns = "callback_url, reach, sealed, ingest_job_id";
// Writes of one moment are stamped a little apart.
constexpr auto clockSlack = 2s;

// From a row that starts with bundleColumns.
std::optional<CallbackTarget> targetIn(const Rows& row, const Sealer& sealer)
{
    return CallbackTarget::open(row.text(0), AllowedAddresses(row.integer(1)), row.bytes(2), row.text(3), sealer);
}

QJsonObject itemOf(const Rows& row, const Reader& reader)
{
    QJsonObject item = row.toJson();
    item.remove("reach");
    item.remove("sealed");
    const bool seesQuery =
        reader.queries == Reader::Queries::All || (reader.queries == Reader::Queries::OfRequests &&
                                                   AllowedAddresses(row.integer(1)) != AllowedAddresses::Anywhere);
    const std::optional<CallbackTarget> target = seesQuery ? targetIn(row, reader.sealer) : std::nullopt;
    item["callback_url"] = target ? target->url : CallbackTarget::withoutQuery(row.text(0));
    return item;
}

Failure noSuchCallback(const QString& id)
{
    return Failure::notFound("callback " + escapeControls(elided(id, 64)));
}

} // namespace

QString Delivery::receiver() const
{
    return CallbackTarget::withoutQuery(url);
}

QString Delivery::host() const
{
    return QUrl(url).authority();
}

void enqueue(Database& database, const Delivery& delivery, Timestamp now, Timestamp due)
{
    database.execute(
        "INSERT INTO flyquery_callback_outbox (id, ingest_job_id, tenant_id, callback_url, event_type, status, "
        "next_attempt_at, created_at, "
        "receiver, host, reach, sealed, body, traceparent) VALUES (?, ?, ?, ?, ?, 'PENDING', ?, ?, ?, ?, ?, ?, ?, ?)",
        {delivery.notice.id, delivery.notice.jobId, delivery.tenant, delivery.url, delivery.notice.eventType, due, now,
         delivery.receiver(), delivery.host(), int(delivery.allowed), delivery.sealed, delivery.notice.body,
         SqlValue::textOrNull(delivery.traceparent)});
}

std::vector<Delivery> claimDue(Database& database, const Claim& claim)
{
    Conditions due;
    due.add("status = 'PENDING' AND next_attempt_at <= ? AND (leased_until IS NULL OR leased_until <= ?)",
            {claim.now, claim.now});
    for (const QString& receiver : claim.skippedReceivers)
        due.add("receiver <> ?", {receiver});
    for (const QString& host : claim.skippedHosts)
        due.add("host <> ?", {host});

    const QString lease = newUuid();
    std::vector<Delivery> claimed;
    QStringList ids;
    const QString select = "SELECT id, ingest_job_id, event_type, body, tenant_id, callback_url, reach, sealed, "
                           "traceparent FROM flyquery_callback_outbox" +
                           due.where() + "ORDER BY next_attempt_at LIMIT ?" + database.forUpdate("SKIP LOCKED");
    for (Rows rows = database.query(select, due.values({}, {claim.rows})); rows.next();) {
        const Delivery delivery{{rows.text(0), rows.text(1), rows.text(2), rows.bytes(3)},
                                rows.text(4),
                                rows.text(5),
                                AllowedAddresses(rows.integer(6)),
                                rows.bytes(7),
                                rows.text(8),
                                lease};
        if (claim.take(delivery)) {
            claimed.push_back(delivery);
            ids += delivery.notice.id;
        }
    }
    if (!ids.isEmpty()) {
        const Conditions taken = Conditions().among("id", ids);
        database.execute("UPDATE flyquery_callback_outbox SET lease = ?, leased_until = ?" + taken.where(),
                         taken.values({lease, claim.leasedUntil}));
    }
    return claimed;
}

std::optional<Timestamp> nextDue(Database& database, Timestamp now)
{
    Rows row = database.query(
        "SELECT min(next_attempt_at) FROM flyquery_callback_outbox WHERE status = 'PENDING' AND next_attempt_at > ?",
        {now});
    return row.next() ? row.time(0) : std::nullopt;
}

void release(Database& database, const QString& id, const QString& lease)
{
    database.execute("UPDATE flyquery_callback_outbox SET lease = NULL, leased_until = NULL WHERE id = ? AND lease = ?",
                     {id, lease});
}

void releaseAll(Database& database)
{
    database.execute("UPDATE flyquery_callback_outbox SET lease = NULL, leased_until = NULL "
                     "WHERE status = 'PENDING' AND lease IS NOT NULL");
}

void limitWaits(Database& database, Timestamp now, const std::vector<Millis>& backoff, Timestamp longestLease)
{
    for (qint64 attempts = 0; const Millis wait : backoff)
        database.execute(
            "UPDATE flyquery_callback_outbox SET next_attempt_at = ?, leased_until = CASE WHEN lease IS NULL "
            "THEN NULL ELSE coalesce(?, leased_until) END "
            "WHERE status = 'PENDING' AND next_attempt_at > ? AND attempts = ?",
            {now + wait, longestLease, now + wait + clockSlack, attempts++});
}

Recorded record(Database& database, const Delivery& delivery, const Attempt& attempt,
                const std::vector<Millis>& backoff, Timestamp now)
{
    const QString& id = delivery.notice.id;
    const SqlValue error = SqlValue::textOrNull(attempt.error);
    database.execute(
        "INSERT INTO callback_attempts (callback_id, attempted_at, duration_ms, status_code, error, reply) VALUES (?, "
        "?, ?, ?, ?, ?)",
        {id, attempt.startedAt, qint64(attempt.duration.count()), attempt.statusCode, error, attempt.reply});

    const qint64 attempts =
        1 + database.integer("SELECT attempts FROM flyquery_callback_outbox WHERE id = ?" + database.forUpdate(), {id});
    const bool delivered = attempt.error.isEmpty();
    const bool goesOn = !delivered && attempts < std::ssize(backoff);
    // A failure counts only under its lease: past that, another worker has the row. A delivery always counts.
    Conditions row = Conditions().equals("id", id);
    if (!delivered)
        row.equals("lease", delivery.lease);
    const qint64 changed =
        database.execute("UPDATE flyquery_callback_outbox SET status = ?, attempts = ?, last_attempt_at = ?, "
                         "last_status_code = ?, last_error = ?, "
                         "next_attempt_at = ?, finished_at = ?, lease = NULL, leased_until = NULL" +
                             row.where(),
                         row.values({delivered ? "DELIVERED"
                                     : goesOn  ? "PENDING"
                                               : "DEAD",
                                     attempts, attempt.startedAt, attempt.statusCode, error,
                                     goesOn ? SqlValue(now + backoff[size_t(attempts)]) : std::nullopt,
                                     goesOn ? std::nullopt : SqlValue(now)}));
    return {delivered                ? CallbackOutcome::Delivered
            : goesOn || changed == 0 ? CallbackOutcome::Failed
                                     : CallbackOutcome::Dead,
            attempts};
}

Conditions Filter::conditions(const Reader& reader) const
{
    if (!QStringList{"", "PENDING", "DELIVERED", "DEAD"}.contains(status.toUpper()))
        throw Failure::invalid("status", "status must be PENDING, DELIVERED or DEAD.");
    Conditions conditions = reader.scope.conditions();
    conditions.equalsIfGiven("status", status.toUpper()).equalsIfGiven("ingest_job_id", jobId);
    // One who may not see a query must not be able to guess at it either.
    if (!url.isEmpty() && reader.queries == Reader::Queries::None)
        conditions.equals("receiver", CallbackTarget::withoutQuery(url));
    else if (!url.isEmpty())
        conditions.among("callback_url", {url, CallbackTarget::storedUrlOf(url, reader.sealer)});
    if (!ids.isEmpty())
        conditions.among("id", ids);
    if (asOf)
        conditions.add("coalesce(finished_at, created_at) <= ?", {*asOf});
    return conditions;
}

QJsonObject list(Database& database, const Reader& reader, const Filter& filter, Page page, Timestamp now)
{
    QJsonObject found =
        filter.conditions(reader).list(database, outbox, QString("%1, %2").arg(targetColumns, listedColumns),
                                       "seq DESC", page, [&](const Rows& row) { return itemOf(row, reader); });
    found["as_of"] = formatTime(now);
    return found;
}

QJsonObject item(Database& database, const Reader& reader, const QString& id)
{
    const QJsonArray items = list(database, reader, {.ids = {id}}, {2, 0}, {})["items"].toArray();
    if (items.isEmpty())
        throw noSuchCallback(id);
    return items[0].toObject();
}

QJsonObject listAttempts(Database& database, const Reader& reader, const QString& id, Page page)
{
    const Conditions own = reader.scope.conditions().equals("id", id);
    Rows callback = database.query(QString("SELECT %1 FROM %2").arg(targetColumns, outbox) + own.where(), own.values());
    if (!callback.next())
        throw noSuchCallback(id);
    const CallbackTarget target = targetIn(callback, reader.sealer).value_or(CallbackTarget{callback.text(0)});
    return Conditions()
        .equals("callback_id", id)
        .list(database, "callback_attempts", "reply, attempted_at, duration_ms, status_code, error", "id", page,
              [&](const Rows& row) {
                  // Format 1 stored a reply that echoed the URL's query as it came.
                  const QByteArray reply = target.url == callback.text(0)
                                               ? CallbackTarget{target.url}.withoutSecrets(row.bytes(0))
                                               : row.bytes(0);
                  return merged(row.toJson(), {{"reply", QString::fromUtf8(reply)}});
              });
}

qint64 redeliver(Database& database, const Reader& reader, const Filter& filter, const Actor& actor, Timestamp due)
{
    const Conditions conditions = filter.conditions(reader);
    const qint64 count = database.execute("UPDATE flyquery_callback_outbox SET status = 'PENDING', attempts = 0, "
                                          "next_attempt_at = ?, finished_at = NULL" +
                                              conditions.where(),
                                          conditions.values({due}));
    if (count > 0)
        addAuditEntry(database, actor, "redeliver",
                      {{"count", count},
                       {"ids", QJsonArray::fromStringList(filter.ids.mid(0, 20))},
                       {"status", textOrNull(filter.status)},
                       {"job_id", textOrNull(filter.jobId)}});
    return count;
}

} // namespace forebay::callbacks
