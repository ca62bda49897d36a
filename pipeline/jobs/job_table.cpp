#include "jobs/job_table.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/format.h"
#include "base/json.h"
#include "callbacks/outbox.h"
#include "spool/admission.h"
#include "sql/row_reader.h"

namespace forebay::jobs {
namespace {

using protocol::CallbackEvent;
using protocol::JobEventKind;

constexpr const char* isUnfinished = "status IN ('PENDING', 'RUNNING')";

// Each other field of protocol::Job is the column of its name. jobIn() computes those that are NULL here.
const QString& jobColumns()
{
    using protocol::fieldName;
    static const QString columns = columnsOf<protocol::Job>({
        {fieldName(&protocol::Job::ingestJobId), "id"},
        {fieldName(&protocol::Job::progress), "progress_json"},
        {fieldName(&protocol::Job::snapshotId), "NULL"},
        {fieldName(&protocol::Job::elapsedMs), "NULL"},
    });
    return columns;
}

protocol::Job jobIn(const Rows& row)
{
    auto job = readRow<protocol::Job>(row);
    if (job.tenantId == allTenants)
        job.tenantId = "default";
    if (job.jobKind == JobKind::Replay)
        job.requestJson = withoutSetValues(job.requestJson); // format 1 stored the values
    if (job.finishedAt) {
        job.progress.phase = protocol::JobPhase::Ended;
        job.progress.waitingFor.reset();
    }
    if (job.startedAt)
        job.elapsedMs = std::max(0ms, job.finishedAt.value_or(wallClock()) - *job.startedAt).count();
    return job;
}

protocol::Job findJob(Database& database, const QString& id, const AccessScope& scope)
{
    const Conditions conditions = scope.conditions("actor").equals("id", id);
    Rows row = database.query("SELECT " + jobColumns() + " FROM jobs" + conditions.where(), conditions.values());
    if (!row.next())
        throw Failure::notFound("job " + escapeControls(elided(id, 64)));
    return jobIn(row);
}

std::string requestContext(const QString& id)
{
    return "job/" + id.toStdString();
}

void addEvent(Database& database, const QString& id, JobEventKind event, const QString& message)
{
    database.execute("INSERT INTO job_events (job_id, created_at, event, message) VALUES (?, ?, ?, ?)",
                     {id, wallClock(), event, message});
}

std::pair<JobEventKind, CallbackEvent> eventsOfEnd(JobStatus status)
{
    if (status == JobStatus::Succeeded)
        return {JobEventKind::Succeeded, CallbackEvent::IngestSucceeded};
    if (status == JobStatus::Cancelled)
        return {JobEventKind::Cancelled, CallbackEvent::IngestCancelled};
    return {JobEventKind::Failed, CallbackEvent::IngestFailed};
}

std::optional<JobTable::Created> earlierCreation(Database& database, const Idempotency& request)
{
    // Two gateways that get the same key at once take turns, so that the second finds the first's row.
    if (database.isPostgres())
        database.execute("SELECT pg_advisory_xact_lock(hashtext(?))", {request.keyHash});
    database.execute("UPDATE jobs SET idempotency_key = NULL WHERE idempotency_key = ? AND created_at < ?",
                     {request.keyHash, earliestNow() - limits::idempotencyWindow});
    Rows row = database.query("SELECT body_checksum, id, first_reply_json FROM jobs WHERE idempotency_key = ?",
                              {request.keyHash});
    if (!row.next())
        return std::nullopt;
    if (row.text(0) != request.bodyChecksum)
        throw idempotencyConflict();
    return JobTable::Created{row.text(1), row.bytes(2), false};
}

} // namespace

void JobTable::insert(Database& database, const Job& job,
                      const std::optional<callbacks::CallbackTarget>& callback) const
{
    const Sealer& sealer = m_store.sealer();
    const auto orNull = &SqlValue::textOrNull;
    const QString request = QString::fromUtf8(toJsonText(job.request));
    const QByteArray secretRequest = sealer.seal(view(protocol::encode(job.secretRequest)), requestContext(job.id));
    database.execute("INSERT INTO jobs (id, tenant_id, workspace_id, dataset_id, table_id, file_id, job_kind, status, "
                     "request_json, request_sealed, created_at, holder, gateway_id, actor, peer_address, traceparent) "
                     "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {job.id, job.tenant, job.workspace, orNull(job.dataset), orNull(job.tableId), orNull(job.fileId),
                      job.kind, JobStatus::Pending, request, secretRequest, wallClock(), job.location.dataDirId,
                      job.location.gatewayId, job.actor, orNull(job.peerAddress), orNull(job.traceparent)});
    if (callback) {
        const QString url = callbacks::CallbackTarget::storedUrlOf(callback->url, sealer);
        database.execute("UPDATE jobs SET callback_url = ?, callback_reach = ?, callback_sealed = ? WHERE id = ?",
                         {url, int(callback->allowed), callback->sealFor(job.id, url, sealer), job.id});
    }
    addEvent(database, job.id, JobEventKind::Created, "Created by " + job.actor + ".");
}

JobTable::Created JobTable::create(Job job, const Creation& creation)
{
    job.id = newUuid();
    const std::optional<Idempotency>& idempotency = creation.idempotency;
    return m_store.write([&](Database& database) {
        if (const std::optional<Created> earlier = idempotency ? earlierCreation(database, *idempotency) : std::nullopt)
            return *earlier;
        if (!m_store.isShared() && freeDiskBytes(m_settings.dataDir) < m_settings.diskReserveBytes)
            throw diskFull(m_settings);
        if (creation.prepare)
            creation.prepare(database, job);
        insert(database, job, creation.callback);

        const protocol::Job stored = findJob(database, job.id, AccessScope::everything());
        const QByteArray reply = creation.replyOf ? creation.replyOf(stored) : protocol::encode(stored);
        if (idempotency)
            database.execute(
                "UPDATE jobs SET idempotency_key = ?, body_checksum = ?, first_reply_json = ? WHERE id = ?",
                {idempotency->keyHash, idempotency->bodyChecksum, QString::fromUtf8(reply), job.id});
        return Created{job.id, reply, true};
    });
}

protocol::Job JobTable::find(const QString& id, const AccessScope& scope)
{
    return m_store.read([&](Database& database) { return findJob(database, id, scope); });
}

protocol::List<protocol::Job> JobTable::list(const AccessScope& scope, const std::optional<QString>& workspace,
                                             const protocol::JobFilter& filter, protocol::Page page)
{
    const Conditions conditions = scope.conditions("actor")
                                      .equalsIfGiven("workspace_id", workspace)
                                      .equalsIfGiven("status", filter.status)
                                      .equalsIfGiven("job_kind", filter.kind)
                                      .equalsIfGiven("dataset_id", filter.datasetId);
    return m_store.read([&](Database& database) {
        return selectList(database, {"jobs", conditions, "seq DESC", page}, jobColumns(), jobIn);
    });
}

protocol::List<protocol::JobEvent> JobTable::events(const QString& id, protocol::Page page)
{
    return m_store.read([&](Database& database) {
        return selectList<protocol::JobEvent>(database, {"job_events", Conditions().equals("job_id", id), "id", page});
    });
}

std::vector<Job> JobTable::unfinished(const QString& dataDirId, int limit)
{
    const QString select =
        QString("SELECT id, job_kind, tenant_id, workspace_id, dataset_id, table_id, file_id, "
                "request_json, request_sealed, gateway_id, actor, peer_address, traceparent "
                "FROM jobs WHERE seq IN (SELECT seq FROM (SELECT seq, job_kind <> 'REPLAY' AS is_later, row_number() "
                "OVER (PARTITION BY actor, job_kind = 'REPLAY' ORDER BY seq) AS turn FROM jobs WHERE %1 AND holder = "
                "?) AS waiting ORDER BY turn, is_later, seq LIMIT ?) ORDER BY seq")
            .arg(isUnfinished);
    return m_store.read([&](Database& database) {
        std::vector<Job> found;
        for (Rows rows = database.query(select, {dataDirId, limit}); rows.next();) {
            const std::optional<QByteArray> secret =
                m_store.sealer().open(view(rows.bytes(8)), requestContext(rows.text(0)));
            found.push_back({.id = rows.text(0),
                             .kind = columnAs<JobKind>(rows, 1),
                             .tenant = rows.text(2),
                             .workspace = rows.text(3),
                             .dataset = rows.text(4),
                             .tableId = rows.text(5),
                             .fileId = rows.text(6),
                             .request = columnAs<QJsonObject>(rows, 7),
                             .secretRequest = protocol::decode<SecretRequest>(secret.value_or(QByteArray())),
                             .location = {dataDirId, rows.text(9)},
                             .actor = rows.text(10),
                             .peerAddress = rows.text(11),
                             .traceparent = rows.text(12)});
        }
        return found;
    });
}

protocol::JobCounts JobTable::countUnfinished(Database& database, const std::optional<QString>& dataDirId)
{
    const Conditions conditions = Conditions().add(isUnfinished).equalsIfGiven("holder", dataDirId);
    Rows rows = database.query("SELECT status, count(*) FROM jobs" + conditions.where() + "GROUP BY status",
                               conditions.values());
    std::map<JobStatus, qint64> counts;
    while (rows.next())
        counts[columnAs<JobStatus>(rows, 0)] = rows.integer(1);
    return {counts[JobStatus::Pending], counts[JobStatus::Running]};
}

bool JobTable::begin(const QString& id)
{
    return m_store.write([&](Database& database) {
        const qint64 attempt = database.integer(
            QString("UPDATE jobs SET status = 'RUNNING', attempts = attempts + 1, started_at = coalesce(started_at, ?) "
                    "WHERE id = ? AND %1 RETURNING attempts")
                .arg(isUnfinished),
            {wallClock(), id});
        if (attempt == 1)
            addEvent(database, id, JobEventKind::Started, "Started.");
        else if (attempt > 1)
            addEvent(database, id, JobEventKind::Resumed, "Resumed where it had stopped.");
        return attempt > 0;
    });
}

bool JobTable::report(Database& database, const QString& id, const protocol::JobProgress& progress,
                      const protocol::JobResult& result)
{
    return database.execute(
               "UPDATE jobs SET progress_json = ?, result_json = ? WHERE id = ? AND status = 'RUNNING'",
               {QString::fromUtf8(protocol::encode(progress)), QString::fromUtf8(protocol::encode(result)), id}) > 0;
}

bool JobTable::end(const QString& id, JobStatus status, const QString& message,
                   const std::function<void(Database&)>& inSameTransaction)
{
    const bool ended = m_store.write([&](Database& database) {
        if (inSameTransaction)
            inSameTransaction(database);
        const Timestamp now = wallClock();
        const QString update = QString("UPDATE jobs SET status = ?, finished_at = ? WHERE id = ? AND ") + isUnfinished;
        if (database.execute(update, {status, now, id}) == 0)
            return false;
        const auto [jobEvent, callbackEvent] = eventsOfEnd(status);
        addEvent(database, id, jobEvent, message);
        enqueueCallback(database, id, callbackEvent, now);
        return true;
    });
    if (ended)
        m_onEnded();
    return ended;
}

void JobTable::enqueueCallback(Database& database, const QString& id, CallbackEvent event, Timestamp now) const
{
    Rows row = database.query(
        "SELECT tenant_id, callback_url, callback_reach, callback_sealed, traceparent FROM jobs WHERE id = ?", {id});
    if (!row.next() || row.text(1).isEmpty())
        return;
    const QByteArray body = protocol::encode(findJob(database, id, AccessScope::everything()));
    const callbacks::Delivery delivery{.payload = {newUuid(), id, event, body},
                                       .tenant = row.text(0),
                                       .url = row.text(1),
                                       .allowed = callbacks::AllowedAddresses(row.integer(2)),
                                       .sealed = row.bytes(3),
                                       .traceparent = row.text(4)};
    callbacks::enqueue(database, delivery, now, now + m_settings.callbackBackoff.front());
}

void JobTable::noteWaiting(const QString& id, const QString& why, protocol::JobProgress progress)
{
    progress.phase = protocol::JobPhase::Waiting;
    progress.waitingFor = why;
    m_store.write([&](Database& database) {
        const QString update = QString("UPDATE jobs SET progress_json = ? WHERE id = ? AND ") + isUnfinished;
        if (database.execute(update, {QString::fromUtf8(protocol::encode(progress)), id}) > 0)
            addEvent(database, id, JobEventKind::Waiting, why);
    });
}

} // namespace forebay::jobs
