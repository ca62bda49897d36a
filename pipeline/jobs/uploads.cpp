#include "jobs/uploads.h"

#include "base/files.h"
#include "base/format.h"
#include "crypto/ids.h"
#include "deadletters/actions.h"
#include "spool/admission.h"
#include "sql/row_reader.h"

#include <QDir>

namespace forebay::jobs {
namespace {

constexpr const char* isInUse =
    "EXISTS (SELECT 1 FROM jobs WHERE jobs.file_id = files.id AND status IN ('PENDING', 'RUNNING'))";

// Returns false if a job is using it.
bool deleteRow(Database& database, const QString& id)
{
    if (database.execute(QString("DELETE FROM files WHERE id = ? AND NOT %1").arg(isInUse), {id}) == 0)
        return false;
    deadletters::forgetDiscards(database, id);
    return true;
}

} // namespace

Uploads::Incoming::Incoming(Uploads& uploads, const QByteArray& source) : m_uploads(uploads), m_id(newUuid())
{
    uploads.m_incoming.change([&](QSet<QString>& ids) {
        m_writer = std::make_unique<SealedFileWriter>(uploads.pathOf(m_id), m_id, uploads.m_store.sealer(),
                                                      [this, source](qint64 bytes) {
                                                          m_uploads.reserve(source, bytes, m_reserved);
                                                          m_reserved += bytes;
                                                      });
        ids += m_id;
    });
}

Uploads::Incoming::~Incoming()
{
    // A commit that failed may yet have happened, so once it was tried the sweep decides.
    if (!m_rowMayExist) {
        QFile::remove(m_uploads.pathOf(m_id));
        m_uploads.m_bytes -= m_reserved;
    }
    m_uploads.m_incoming.change([&](QSet<QString>& ids) { ids -= m_id; });
}

void Uploads::Incoming::insertRow(Database& database, const Job& job, const QString& name)
{
    m_rowMayExist = true;
    // A repair of the store lists every file on disk, also one that is still coming in.
    database.execute("DELETE FROM files WHERE id = ?", {m_id});
    database.execute("INSERT INTO files (id, tenant_id, workspace_id, dataset_id, name, size, stored_bytes, holder, "
                     "gateway_id, created_at, source) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {m_id, job.tenant, job.workspace, job.dataset, elided(name, 255), m_writer->size(), m_reserved,
                      job.location.dataDirId, job.location.gatewayId, wallClock(), job.actor});
}

Uploads::Uploads(const Settings& settings, Store& store, QString dataDirId, std::function<void()> onDiskShort)
    : m_settings(settings),
      m_store(store),
      m_dataDirId(std::move(dataDirId)),
      m_directory(settings.dataDir + "/uploads"),
      m_onDiskShort(std::move(onDiskShort))
{
    makePrivateDirectory(m_directory);
    for (const QFileInfo& file : QDir(m_directory).entryInfoList(QDir::Files, QDir::Unsorted))
        m_bytes += file.size();
}

ByteSourcePtr Uploads::open(const QString& id, std::function<void(qint64)> onRead) const
{
    return sealedFileSource(pathOf(id), id, m_store.sealer(), std::move(onRead));
}

qint64 Uploads::sizeOf(const QString& id)
{
    return m_store.read(
        [&](Database& database) { return database.integer("SELECT size FROM files WHERE id = ?", {id}); });
}

// Like an empty spool, a store with nothing else in it takes a file of any size.
void Uploads::reserve(const QByteArray& source, qint64 bytes, qint64 ownSoFar)
{
    const auto diskIsFull = [&] { return freeDiskBytes(m_directory) - bytes < m_settings.diskReserveBytes; };
    if (diskIsFull())
        m_onDiskShort();
    const SharedBound bound = SharedBound::within(m_settings.uploadsMaxBytes);
    while ((m_bytes + bytes > bound.common && m_bytes > ownSoFar) || diskIsFull()) {
        if (reclaimOne())
            continue;
        if (diskIsFull())
            throw diskFull(m_settings);
        Shares shares = storedShares();
        shares.add(source, ownSoFar);
        if (shares.reserveAllows(source, bytes, bound, m_bytes))
            break;
        throw Failure(Status::Unavailable, FailureCode::UploadsFull,
                      QString("Uploads have reached this sender's share of uploads_max_bytes (%1). Nothing was stored: "
                              "wait for jobs to end, "
                              "delete files that were "
                              "not ingested (DELETE /api/v1/files/ID), or raise uploads_max_bytes.")
                          .arg(formatBytes(m_settings.uploadsMaxBytes)));
    }
    m_bytes += bytes;
}

Shares Uploads::storedShares()
{
    return m_store.read([&](Database& database) {
        Shares shares;
        for (Rows rows = database.query(
                 "SELECT source, CAST(sum(stored_bytes) AS BIGINT) FROM files WHERE holder = ? GROUP BY source",
                 {m_dataDirId});
             rows.next();)
            shares.add(rows.text(0).toUtf8(), rows.integer(1));
        return shares;
    });
}

bool Uploads::reclaimOne()
{
    const QString reclaimed = m_store.write([&](Database& database) {
        for (const char* isSpent : {"ingested_at IS NULL AND unreadable_at IS NOT NULL", "ingested_at IS NOT NULL"}) {
            const QString select =
                QString("SELECT id FROM files WHERE holder = ? AND %1 AND NOT %2 ORDER BY seq LIMIT 1")
                    .arg(isSpent, isInUse);
            // Whether it is in use is asked again, now that the row is locked.
            if (QString id = database.texts(select + database.forUpdate(), {m_dataDirId}).value(0);
                deleteRow(database, id))
                return id;
        }
        return QString();
    });
    if (reclaimed.isEmpty())
        return false;
    log::info("upload_reclaimed", {{"file_id", reclaimed}});
    removeFromDisk(reclaimed);
    return true;
}

void Uploads::removeFromDisk(const QString& id)
{
    if (const qint64 size = QFileInfo(pathOf(id)).size(); QFile::remove(pathOf(id)))
        m_bytes -= size;
}

void Uploads::assign(Database& database, Job& job, const AccessScope& scope)
{
    Conditions conditions =
        scope.conditions("source").equals("tenant_id", job.tenant).equals("dataset_id", job.dataset);
    if (job.fileId.isEmpty())
        conditions.equals("workspace_id", job.workspace);
    else
        conditions.equals("id", job.fileId);
    Rows row = database.query("SELECT id, holder, gateway_id FROM files" + conditions.where() +
                                  "ORDER BY seq DESC LIMIT 1" + database.forUpdate(),
                              conditions.values());
    if (!row.next())
        throw Failure::notFound((job.fileId.isEmpty() ? "file" : "file " + escapeControls(elided(job.fileId, 64))) +
                                " in the dataset " + job.dataset + " of the tenant " + job.tenant +
                                (job.fileId.isEmpty() ? " and the workspace " + job.workspace : QString()));
    job.fileId = row.text(0);
    job.location = {row.text(1), row.text(2)};
}

void Uploads::markIngested(Database& database, const QString& id)
{
    database.execute("UPDATE files SET ingested_at = coalesce(ingested_at, ?) WHERE id = ?", {wallClock(), id});
}

void Uploads::markUnreadable(Database& database, const QString& id)
{
    database.execute("UPDATE files SET unreadable_at = coalesce(unreadable_at, ?) WHERE id = ?", {wallClock(), id});
}

protocol::List<protocol::File> Uploads::list(const AccessScope& scope, const protocol::FileFilter& filter,
                                             protocol::Page page)
{
    const Conditions conditions = scope.conditions("source").equalsIfGiven("dataset_id", filter.datasetId);
    return m_store.read([&](Database& database) {
        return selectList<protocol::File>(database, {"files", conditions, "seq DESC", page});
    });
}

void Uploads::remove(const QString& id, const AccessScope& scope, const Actor& actor)
{
    m_store.write([&](Database& database) {
        const Conditions file = scope.conditions("source").equals("id", id);
        if (database.texts("SELECT id FROM files" + file.where() + database.forUpdate(), file.values()).isEmpty())
            throw Failure::notFound("file " + escapeControls(elided(id, 64)));
        if (!deleteRow(database, id))
            throw Failure(Status::Conflict, FailureCode::FileInUse,
                          "A job is using this file. Cancel it, or wait for its end.");
        addAuditEntry(database, actor, "delete_file", {{"file_id", id}});
    });
    removeFromDisk(id); // on another gateway, that one's sweep does it
}

QSet<QString> Uploads::sweep()
{
    const std::scoped_lock lock(m_sweeping);
    // In this order: a file that is on disk and no longer incoming has had its row committed, if ever.
    const QStringList onDisk = QDir(m_directory).entryList(QDir::Files, QDir::Unsorted);
    QSet<QString> kept = m_incoming.with([](const QSet<QString>& ids) { return QSet(ids.begin(), ids.end()); });
    if (onDisk.isEmpty())
        return kept;
    for (const QString& id : m_store.read([&](Database& database) {
             return database.texts("SELECT id FROM files WHERE holder = ?", {m_dataDirId});
         }))
        kept += id;
    QStringList withoutRow = onDisk;
    withoutRow.removeIf([&](const QString& id) { return kept.contains(id); });
    // A damaged index could have hidden their rows.
    if (!withoutRow.isEmpty() && !m_store.isShared())
        m_store.read([](Database& database) { requireIntegrity(database, "files"); });
    for (const QString& id : withoutRow)
        removeFromDisk(id);
    return kept;
}

qint64 Uploads::pinnedBytes(Database& database) const
{
    // In two parts, each of which has an index, so that the files of long ago cost nothing.
    return database.integer("SELECT CAST(sum(stored_bytes) AS BIGINT) FROM files WHERE id IN ("
                            "SELECT id FROM files WHERE holder = ? AND ingested_at IS NULL AND unreadable_at IS NULL "
                            "UNION SELECT file_id FROM jobs WHERE status IN ('PENDING', 'RUNNING') AND holder = ?)",
                            {m_dataDirId, m_dataDirId});
}

QStringList Uploads::unsent(Database& database) const
{
    return database.texts("SELECT id FROM files WHERE holder = ? AND ingested_at IS NULL ORDER BY seq", {m_dataDirId});
}

} // namespace forebay::jobs
