#include "callbacks/outbox.h"

#include "core/failure.h"
#include "core/format.h"
#include "core/ids.h"

namespace forebay::callbacks {
namespace {

constexpr const char* outbox = "flyquery_callback_outbox";
constexpr const char* listedColumns =
    "id, ingest_job_id, callback_url, event_type, status, attempts, last_attempt_at, last_status_code, "
    "last_error, next_attempt_at, created_at, finished_at";

} // namespace

QString Delivery::receiver() const
{
    return url.section('?', 0, 0);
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
         delivery.receiver(), delivery.host(), int(delivery.reach), delivery.sealed, delivery.notice.body,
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
                                Reach(rows.integer(6)),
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
    const Conditions held =
        Conditions().add("status = 'PENDING' AND lease IS NOT NULL").equals("id", id).equals("lease", lease);
    database.execute("UPDATE flyquery_callback_outbox SET lease = NULL, leased_until = NULL" + held.where(),
                     held.values());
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
    const Conditions row = Conditions().equals("id", id).equals("lease", delivered ? QString() : delivery.lease);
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

Conditions Filter::conditions() const
{
    if (!QStringList{"", "PENDING", "DELIVERED", "DEAD"}.contains(status.toUpper()))
        throw Failure::invalid("status", "status must be PENDING, DELIVERED or DEAD.");
    Conditions conditions;
    conditions.equals("tenant_id", tenant)
        .equals("status", status.toUpper())
        .equals("ingest_job_id", jobId)
        .equals("callback_url", url);
    if (!ids.isEmpty())
        conditions.among("id", ids);
    if (asOf)
        conditions.add("coalesce(finished_at, created_at) <= ?", {*asOf});
    return conditions;
}

QJsonObject list(Database& database, const Filter& filter, Page page)
{
    const Timestamp now = wallClock();
    QJsonObject found = filter.conditions().list(database, outbox, listedColumns, "seq DESC", page);
    found["as_of"] = formatTime(now);
    return found;
}

QJsonObject item(Database& database, const QString& id, const QString& tenant)
{
    const QJsonArray items = list(database, {.tenant = tenant, .ids = {id}}, {2, 0})["items"].toArray();
    if (items.isEmpty())
        throw Failure::notFound("callback " + harmless(elided(id, 64)));
    return items[0].toObject();
}

QJsonObject listAttempts(Database& database, const QString& id, Page page)
{
    return Conditions()
        .equals("callback_id", id)
        .list(database, "callback_attempts", "reply, attempted_at, duration_ms, status_code, error", "id", page,
              [](const Rows& row) {
                  QJsonObject attempt = row.toJson();
                  attempt["reply"] = QString::fromUtf8(row.bytes(0));
                  return attempt;
              });
}

qint64 redeliver(Database& database, const Filter& filter, const Actor& actor, Timestamp due)
{
    const Conditions conditions = filter.conditions();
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
