#include "callbacks/outbox.h"

#include "base/failure.h"
#include "base/format.h"
#include "base/json.h"
#include "crypto/ids.h"
#include "sql/row_reader.h"

namespace forebay::callbacks {
namespace {

using protocol::CallbackStatus;

constexpr const char* outbox = "flyquery_callback_outbox";
constexpr const char* targetColumns = "callback_url, reach, sealed, ingest_job_id";
constexpr int targetColumnCount = 4;
// Writes of one moment are stamped a little apart.
constexpr auto clockSlack = 2s;

// From a row that starts with targetColumns.
std::optional<CallbackTarget> targetIn(const Rows& row, const Sealer& sealer)
{
    return CallbackTarget::open(row.text(0), AllowedAddresses(row.integer(1)), row.bytes(2), row.text(3), sealer);
}

// From a row with targetColumns, and then those of a Callback.
protocol::Callback callbackIn(const Rows& row, const Viewer& viewer)
{
    const bool isDefaultTarget = AllowedAddresses(row.integer(1)) == AllowedAddresses::Anywhere;
    const bool seesQuery = viewer.urlQueries == Viewer::UrlQueries::All ||
                           (viewer.urlQueries == Viewer::UrlQueries::OfRequests && !isDefaultTarget);
    const std::optional<CallbackTarget> target = seesQuery ? targetIn(row, viewer.sealer) : std::nullopt;
    auto callback = readRow<protocol::Callback>(row, targetColumnCount);
    callback.callbackUrl = target ? target->url : CallbackTarget::withoutQuery(callback.callbackUrl);
    return callback;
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
        "receiver, host, reach, sealed, body, traceparent) VALUES (?, ?, ?, ?, ?, 'PENDING', ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT DO NOTHING",
        {delivery.payload.id, delivery.payload.jobId, delivery.tenant, delivery.url, delivery.payload.eventType, due,
         now, delivery.receiver(), delivery.host(), int(delivery.allowed), delivery.sealed, delivery.payload.body,
         SqlValue::textOrNull(delivery.traceparent)});
}

std::vector<Delivery> claimDue(Database& database, const ClaimRequest& claim)
{
    Conditions due;
    due.add("status = 'PENDING' AND next_attempt_at <= ? AND (leased_until IS NULL OR leased_until <= ?)",
            {claim.now, claim.now});
    // A receiver that heard of an incident's end first would take it to be open for ever.
    due.add("(event_type <> 'alert.resolved' OR NOT EXISTS (SELECT 1 FROM flyquery_callback_outbox AS firing WHERE "
            "firing.ingest_job_id = flyquery_callback_outbox.ingest_job_id AND firing.event_type = 'alert.firing' AND "
            "firing.status || '' = 'PENDING'))");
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
        const Delivery delivery{{rows.text(0), rows.text(1), columnAs<protocol::CallbackEvent>(rows, 2), rows.bytes(3)},
                                rows.text(4),
                                rows.text(5),
                                AllowedAddresses(rows.integer(6)),
                                rows.bytes(7),
                                rows.text(8),
                                lease};
        if (claim.take(delivery)) {
            claimed.push_back(delivery);
            ids += delivery.payload.id;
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
    // A wait that a receiver may have asked for stays, unless its attempt lies ahead too.
    for (qint64 attempts = 0; const Millis wait : backoff)
        database.execute(
            "UPDATE flyquery_callback_outbox SET next_attempt_at = ?, leased_until = CASE WHEN lease IS NULL "
            "THEN NULL ELSE coalesce(?, leased_until) END "
            "WHERE status = 'PENDING' AND next_attempt_at > ? AND attempts = ? "
            "AND (attempts = 0 OR coalesce(last_status_code, 0) NOT IN (429, 503) OR last_attempt_at > ?)",
            {now + wait, longestLease, now + wait + clockSlack, attempts++, now + clockSlack});
}

Recorded record(Database& database, const Delivery& delivery, const Attempt& attempt,
                const std::vector<Millis>& backoff, Timestamp now)
{
    const QString& id = delivery.payload.id;
    const SqlValue error = SqlValue::textOrNull(attempt.error);
    database.execute(
        "INSERT INTO callback_attempts (callback_id, attempted_at, duration_ms, status_code, error, reply) VALUES (?, "
        "?, ?, ?, ?, ?)",
        {id, attempt.startedAt, qint64(attempt.duration.count()), attempt.statusCode, error, attempt.reply});

    const qint64 attempts =
        1 + database.integer("SELECT attempts FROM flyquery_callback_outbox WHERE id = ?" + database.forUpdate(), {id});
    const bool delivered = attempt.error.isEmpty();
    const bool willRetry = !delivered && attempts < std::ssize(backoff);
    CallbackStatus status = delivered ? CallbackStatus::Delivered : CallbackStatus::Dead;
    std::optional<Timestamp> nextAttemptAt;
    std::optional<Timestamp> finishedAt = now;
    if (willRetry) {
        status = CallbackStatus::Pending;
        nextAttemptAt = now + std::clamp(attempt.retryAfter, backoff[size_t(attempts)], std::ranges::max(backoff));
        finishedAt.reset();
    }

    // A failure counts only under its lease: past that, another worker has the row. A delivery always counts.
    Conditions row = Conditions().equals("id", id);
    if (!delivered)
        row.equals("lease", delivery.lease);
    const qint64 changed = database.execute(
        "UPDATE flyquery_callback_outbox SET status = ?, attempts = ?, last_attempt_at = ?, "
        "last_status_code = ?, last_error = ?, next_attempt_at = ?, finished_at = ?, "
        "lease = NULL, leased_until = NULL" +
            row.where(),
        row.values({status, attempts, attempt.startedAt, attempt.statusCode, error, nextAttemptAt, finishedAt}));
    if (delivered)
        return {CallbackOutcome::Delivered, attempts};
    return {willRetry || changed == 0 ? CallbackOutcome::Failed : CallbackOutcome::Dead, attempts};
}

Conditions Selection::conditions(const Viewer& viewer) const
{
    Conditions conditions = viewer.scope.conditions();
    conditions.equalsIfGiven("status", filter.status)
        .equalsIfGiven("ingest_job_id", filter.jobId ? filter.jobId : filter.ingestJobId);
    // One who may not see a query must not be able to guess at it either.
    const QString url = filter.callbackUrl.value_or("");
    if (!url.isEmpty() && viewer.urlQueries == Viewer::UrlQueries::None)
        conditions.equals("receiver", CallbackTarget::withoutQuery(url));
    else if (!url.isEmpty())
        conditions.among("callback_url", {url, CallbackTarget::storedUrlOf(url, viewer.sealer)});
    if (!ids.isEmpty())
        conditions.among("id", ids);
    if (asOf)
        conditions.add("coalesce(finished_at, created_at) <= ?", {*asOf});
    return conditions;
}

protocol::List<protocol::Callback> list(Database& database, const Viewer& viewer, const Selection& selection,
                                        protocol::Page page)
{
    const QString columns = QString(targetColumns) + ", " + columnsOf<protocol::Callback>();
    return selectList(database, {outbox, selection.conditions(viewer), "seq DESC", page}, columns,
                      [&](const Rows& row) { return callbackIn(row, viewer); });
}

protocol::Callback find(Database& database, const Viewer& viewer, const QString& id)
{
    const std::vector<protocol::Callback> found = list(database, viewer, {.ids = {id}}, {}).items;
    if (found.empty())
        throw noSuchCallback(id);
    return found.front();
}

protocol::List<protocol::CallbackAttempt> listAttempts(Database& database, const Viewer& viewer, const QString& id,
                                                       protocol::Page page)
{
    const Conditions own = viewer.scope.conditions().equals("id", id);
    Rows callback = database.query(QString("SELECT %1 FROM %2").arg(targetColumns, outbox) + own.where(), own.values());
    if (!callback.next())
        throw noSuchCallback(id);
    auto attempts = selectList<protocol::CallbackAttempt>(
        database, {"callback_attempts", Conditions().equals("callback_id", id), "id", page});

    // Format 1 stored the URL with its query, and a reply that echoed that query as it came.
    const CallbackTarget stored{{callback.text(0)}};
    if (targetIn(callback, viewer.sealer).value_or(stored).url == stored.url) {
        for (protocol::CallbackAttempt& attempt : attempts.items)
            attempt.reply = QString::fromUtf8(stored.withoutSecrets(attempt.reply.toUtf8()));
    }
    return attempts;
}

qint64 redeliver(Database& database, const Viewer& viewer, const Selection& selection, const Actor& actor,
                 Timestamp due)
{
    const Conditions conditions = selection.conditions(viewer);
    const qint64 count = database.execute("UPDATE flyquery_callback_outbox SET status = 'PENDING', attempts = 0, "
                                          "next_attempt_at = ?, finished_at = NULL" +
                                              conditions.where(),
                                          conditions.values({due}));
    if (count == 0)
        return 0;
    const protocol::CallbackFilter& filter = selection.filter;
    addAuditEntry(database, actor, "redeliver",
                  {{"count", count},
                   {"ids", QJsonArray::fromStringList(selection.ids.mid(0, auditedIds))},
                   {"status", textOrNull(filter.status ? nameOf(*filter.status) : "")},
                   {"job_id", textOrNull(filter.jobId.value_or(filter.ingestJobId.value_or("")))}});
    return count;
}

protocol::CallbackCounts countByStatus(Database& database)
{
    std::map<CallbackStatus, qint64> counts;
    for (Rows rows = database.query("SELECT status, count(*) FROM flyquery_callback_outbox GROUP BY status");
         rows.next();)
        counts[columnAs<CallbackStatus>(rows, 0)] = rows.integer(1);
    return {counts[CallbackStatus::Pending], counts[CallbackStatus::Delivered], counts[CallbackStatus::Dead]};
}

qint64 countPending(Database& database)
{
    return database.integer("SELECT count(*) FROM flyquery_callback_outbox WHERE status = 'PENDING'");
}

} // namespace forebay::callbacks
