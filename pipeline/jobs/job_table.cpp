#include "jobs/job_table.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/format.h"
#include "callbacks/outbox.h"
#include "spool/admission.h"

#include <QJsonDocument>

namespace forebay::jobs {
namespace {

constexpr const char* jobColumns =
    "started_at, finished_at, id, tenant_id, workspace_id, dataset_id, table_id, file_id, job_kind, status, attempts, "
    "request_json, result_json, progress_json, created_at, gateway_id";
constexpr const char* isUnfinished = "status IN ('PENDING', 'RUNNING')";
constexpr std::array outcomeStatuses = {"SUCCEEDED", "FAILED", "CANCELLED"};

const QStringList& kindNames()
{
    static const QStringList names = {"PARSE_AND_INGEST", "REPARSE",        "DESCRIBE_PASS",
                                      "RELATION_PASS",    "SAMPLE_REFRESH", "REPLAY"};
    return names;
}

QString jsonText(const QJsonObject& object)
{
    return QString::fromUtf8(toJsonText(object));
}

std::string requestContext(const QString& id)
{
    return "job/" + id.toStdString();
}

QJsonObject itemOf(const Rows& row)
{
    QJsonObject job = row.toJson();
    job["ingest_job_id"] = job.value("id");
    job["snapshot_id"] = QJsonValue();
    if (job.value("tenant_id") == allTenants)
        job["tenant_id"] = "default";
    if (job.value("job_kind") == nameOf(Kind::Replay)) // format 1 stored the values
        job["request_json"] = withoutSetValues(job.value("request_json").toObject());
    const QJsonObject progress = job.take("progress_json").toObject();
    job["progress"] = row.isNull(1) ? progress : merged(progress, {{"phase", "ended"}});
    const std::optional<Timestamp> startedAt = row.time(0);
    job["elapsed_ms"] = startedAt
                            ? QJsonValue(qint64(std::max(0ms, row.time(1).value_or(wallClock()) - *startedAt).count()))
                            : QJsonValue();
    return job;
}

QJsonObject findItem(Database& database, const QString& id, const AccessScope& scope)
{
    const Conditions conditions = scope.conditions("actor").equals("id", id);
    Rows row = database.query(QString("SELECT %1 FROM jobs").arg(jobColumns) + conditions.where(), conditions.values());
    if (!row.next())
        throw Failure::notFound("job " + escapeControls(elided(id, 64)));
    return itemOf(row);
}

void addEvent(Database& database, const QString& id, const QString& event, const QString& message)
{
    database.execute("INSERT INTO job_events (job_id, created_at, event, message) VALUES (?, ?, ?, ?)",
                     {id, wallClock(), event, message});
}

std::optional<QJsonObject> firstReplyTo(Database& database, const Idempotency& request)
{
    // Two gateways that get the same key at once take turns, so that the second finds the first's row.
    if (database.isPostgres())
        database.execute("SELECT pg_advisory_xact_lock(hashtext(?))", {request.keyHash});
    database.execute("UPDATE jobs SET idempotency_key = NULL WHERE idempotency_key = ? AND created_at < ?",
                     {request.keyHash, earliestNow() - limits::idempotencyWindow});
    Rows row =
        database.query("SELECT body_checksum, first_reply_json FROM jobs WHERE idempotency_key = ?", {request.keyHash});
    if (!row.next())
        return std::nullopt;
    if (row.text(0) != request.bodyChecksum)
        throw idempotencyConflict();
    return QJsonDocument::fromJson(row.bytes(1)).object();
}

} // namespace

QString nameOf(Kind kind)
{
    return kindNames()[int(kind)];
}

Kind kindNamed(const QString& name)
{
    if (!kindNames().contains(name.toUpper()))
        throw Failure::invalid("job_kind", "job_kind must be one of " + kindNames().join(", ") + ".");
    return Kind(kindNames().indexOf(name.toUpper()));
}

JobTable::Created JobTable::create(Job job, const std::optional<callbacks::CallbackTarget>& callback,
                                   const std::optional<Idempotency>& idempotency,
                                   const std::function<void(Database&, Job&)>& prepare,
                                   const std::function<QJsonObject(const QJsonObject&)>& replyOf)
{
    job.id = newUuid();
    return m_store.write([&](Database& database) {
        if (const std::optional<QJsonObject> first = idempotency ? firstReplyTo(database, *idempotency) : std::nullopt)
            return Created{*first, false};
        if (!m_store.isShared() && freeDiskBytes(m_settings.dataDir) < m_settings.diskReserveBytes)
            throw diskFull(m_settings);
        prepare(database, job);
        const auto orNull = &SqlValue::textOrNull;
        database.execute("INSERT INTO jobs (id, tenant_id, workspace_id, dataset_id, table_id, file_id, job_kind, "
                         "status, request_json, request_sealed, "
                         "created_at, holder, gateway_id, actor, peer_address, traceparent) VALUES (?, ?, ?, ?, ?, ?, "
                         "?, 'PENDING', ?, ?, ?, ?, ?, ?, ?, ?)",
                         {job.id, job.tenant, job.workspace, orNull(job.dataset), orNull(job.tableId),
                          orNull(job.fileId), nameOf(job.kind), jsonText(job.request),
                          m_store.sealer().seal(view(toJsonText(job.secretRequest)), requestContext(job.id)),
                          wallClock(), job.location.holder, job.location.gatewayId, job.actor, orNull(job.peerAddress),
                          orNull(job.traceparent)});
        if (callback)
            database.execute("UPDATE jobs SET callback_url = ?, callback_reach = ?, callback_sealed = ? WHERE id = ?",
                             {callbacks::CallbackTarget::storedUrlOf(callback->url, m_store.sealer()),
                              int(callback->allowed), callback->sealFor(job.id, m_store.sealer()), job.id});
        addEvent(database, job.id, "created", "Created by " + job.actor + ".");

        const QJsonObject stored = findItem(database, job.id, AccessScope::everything());
        const QJsonObject reply = replyOf ? replyOf(stored) : stored;
        if (idempotency)
            database.execute(
                "UPDATE jobs SET idempotency_key = ?, body_checksum = ?, first_reply_json = ? WHERE id = ?",
                {idempotency->keyHash, idempotency->bodyChecksum, jsonText(reply), job.id});
        return Created{reply, true};
    });
}

QJsonObject JobTable::item(const QString& id, const AccessScope& scope)
{
    return m_store.read([&](Database& database) { return findItem(database, id, scope); });
}

QJsonObject JobTable::list(const Filter& filter, Page page)
{
    const QString status = filter.status.toUpper();
    if (!QStringList{"", "PENDING", "RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"}.contains(status))
        throw Failure::invalid("status", "status must be PENDING, RUNNING, SUCCEEDED, FAILED or CANCELLED.");
    const Conditions conditions =
        filter.scope.conditions("actor")
            .equalsIfGiven("workspace_id", filter.workspace)
            .equalsIfGiven("status", status)
            .equalsIfGiven("job_kind", filter.kind.isEmpty() ? QString() : nameOf(kindNamed(filter.kind)))
            .equalsIfGiven("dataset_id", filter.dataset);
    return m_store.read(
        [&](Database& database) { return conditions.list(database, "jobs", jobColumns, "seq DESC", page, itemOf); });
}

QJsonObject JobTable::events(const QString& id, Page page)
{
    return m_store.read([&](Database& database) {
        return Conditions().equals("job_id", id).list(database, "job_events", "created_at, event, message", "id", page);
    });
}

std::vector<Job> JobTable::unfinished(const QString& holder, int limit)
{
    return m_store.read([&](Database& database) {
        std::vector<Job> found;
        Rows rows = database.query(
            QString("SELECT id, job_kind, tenant_id, workspace_id, dataset_id, table_id, file_id, request_json, "
                    "request_sealed, gateway_id, "
                    "actor, peer_address, traceparent FROM jobs WHERE %1 AND holder = ? ORDER BY seq LIMIT ?")
                .arg(isUnfinished),
            {holder, limit});
        while (rows.next()) {
            const QByteArray secret =
                m_store.sealer().open(view(rows.bytes(8)), requestContext(rows.text(0))).value_or(QByteArray());
            found.push_back({rows.text(0),
                             kindNamed(rows.text(1)),
                             rows.text(2),
                             rows.text(3),
                             rows.text(4),
                             rows.text(5),
                             rows.text(6),
                             QJsonDocument::fromJson(rows.bytes(7)).object(),
                             QJsonDocument::fromJson(secret).object(),
                             {holder, rows.text(9)},
                             rows.text(10),
                             rows.text(11),
                             rows.text(12)});
        }
        return found;
    });
}

bool JobTable::begin(const QString& id)
{
    return m_store.write([&](Database& database) {
        const qint64 attempt = database.integer(
            QString("UPDATE jobs SET status = 'RUNNING', attempts = attempts + 1, started_at = coalesce(started_at, ?) "
                    "WHERE id = ? AND %1 RETURNING attempts")
                .arg(isUnfinished),
            {wallClock(), id});
        if (attempt > 0)
            addEvent(database, id, attempt == 1 ? "started" : "resumed",
                     attempt == 1 ? "Started." : "Resumed where it had stopped.");
        return attempt > 0;
    });
}

bool JobTable::report(Database& database, const QString& id, const QJsonObject& progress, const QJsonObject& result)
{
    return database.execute("UPDATE jobs SET progress_json = ?, result_json = ? WHERE id = ? AND status = 'RUNNING'",
                            {jsonText(progress), jsonText(result), id}) > 0;
}

bool JobTable::end(const QString& id, JobOutcome outcome, const std::optional<QJsonObject>& result,
                   const QString& message, const std::function<void(Database&)>& alongside)
{
    const bool ended = m_store.write([&](Database& database) {
        if (alongside)
            alongside(database);
        const Timestamp now = wallClock();
        const QString status = outcomeStatuses.at(size_t(outcome));
        if (database.execute(QString("UPDATE jobs SET status = ?, finished_at = ?, result_json = coalesce(?, "
                                     "result_json) WHERE id = ? AND %1")
                                 .arg(isUnfinished),
                             {status, now, result ? SqlValue(jsonText(*result)) : std::nullopt, id}) == 0)
            return false;
        addEvent(database, id, status.toLower(), message);
        enqueueCallback(database, id, outcome, now);
        return true;
    });
    if (ended)
        m_onEnded();
    return ended;
}

void JobTable::enqueueCallback(Database& database, const QString& id, JobOutcome outcome, Timestamp now) const
{
    callbacks::Delivery delivery{
        {newUuid(), id, "ingest." + QString(outcomeStatuses.at(size_t(outcome))).toLower(), {}}};
    if (Rows row = database.query(
            "SELECT tenant_id, callback_url, callback_reach, callback_sealed, traceparent FROM jobs WHERE id = ?",
            {id});
        row.next())
        delivery = {delivery.notice, row.text(0), row.text(1), callbacks::AllowedAddresses(row.integer(2)),
                    row.bytes(3),    row.text(4)};
    if (delivery.url.isEmpty())
        return;
    delivery.notice.body = toJsonText(findItem(database, id, AccessScope::everything()));
    callbacks::enqueue(database, delivery, now, now + m_settings.callbackBackoff.front());
}

void JobTable::note(const QString& id, const QString& event, const QString& message)
{
    m_store.write([&](Database& database) { addEvent(database, id, event, message); });
}

} // namespace forebay::jobs
