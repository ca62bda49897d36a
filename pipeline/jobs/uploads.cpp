#include "jobs/uploads.h"

#include "core/files.h"
#include "core/format.h"
#include "core/ids.h"
#include "spool/admission.h"

#include <QDir>

namespace forebay::jobs {
namespace {

constexpr const char* isInUse =
    "EXISTS (SELECT 1 FROM jobs WHERE jobs.file_id = files.id AND status IN ('PENDING', 'RUNNING'))";

} // namespace

Uploads::Incoming::Incoming(Uploads& uploads) : m_uploads(uploads), m_id(newUuid())
{
    uploads.m_incoming.change([&](QSet<QString>& ids) {
        m_writer = std::make_unique<SealedFileWriter>(uploads.pathOf(m_id), m_id, uploads.m_store.sealer(),
                                                      [this](qint64 bytes) {
                                                          m_uploads.reserve(bytes, m_reserved);
                                                          m_reserved += bytes;
                                                      });
        ids += m_id;
    });
}

Uploads::Incoming::~Incoming()
{
    // A commit that failed may yet have happened, so once it was tried the sweep decides.
    if (!m_mayBeListed) {
        QFile::remove(m_uploads.pathOf(m_id));
        m_uploads.m_bytes -= m_reserved;
    }
    m_uploads.m_incoming.change([&](QSet<QString>& ids) { ids -= m_id; });
}

void Uploads::Incoming::list(Database& database, const Job& job, const QString& name)
{
    m_mayBeListed = true;
    database.execute("INSERT INTO files (id, tenant_id, workspace_id, dataset_id, name, size, stored_bytes, holder, "
                     "gateway_id, created_at) "
                     "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {m_id, job.tenant, job.workspace, job.dataset, elided(name, 255), m_writer->size(), m_reserved,
                      job.home.holder, job.home.gatewayId, wallClock()});
}

Uploads::Uploads(const Settings& settings, Store& store, QString holder)
    : m_settings(settings), m_store(store), m_holder(std::move(holder)), m_directory(settings.dataDir + "/uploads")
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
void Uploads::reserve(qint64 bytes, qint64 ownSoFar)
{
    const auto diskIsFull = [&] { return freeDiskBytes(m_directory) - bytes < m_settings.diskReserveBytes; };
    while ((m_bytes + bytes > m_settings.uploadsMaxBytes && m_bytes > ownSoFar) || diskIsFull()) {
        if (reclaimOne())
            continue;
        if (diskIsFull())
            throw diskFull(m_settings);
        throw Failure(Status::Unavailable, "uploads_full",
                      QString("Uploads have reached uploads_max_bytes (%1). Nothing was stored: wait for jobs to end, "
                              "delete files that were "
                              "not ingested (DELETE /api/v1/files/ID), or raise uploads_max_bytes.")
                          .arg(formatBytes(m_settings.uploadsMaxBytes)));
    }
    m_bytes += bytes;
}

bool Uploads::reclaimOne()
{
    const QString reclaimed = m_store.write([&](Database& database) {
        const QString id = database
                               .texts(QString("SELECT id FROM files WHERE holder = ? AND ingested_at IS NOT NULL AND "
                                              "NOT %1 ORDER BY seq LIMIT 1")
                                              .arg(isInUse) +
                                          database.forUpdate(),
                                      {m_holder})
                               .value(0);
        // Asked again, now that the row is locked.
        return database.texts(QString("DELETE FROM files WHERE id = ? AND NOT %1 RETURNING id").arg(isInUse), {id})
            .value(0);
    });
    if (reclaimed.isEmpty())
        return false;
    log::info("upload_reclaimed", {{"file_id", reclaimed}});
    sweep();
    return true;
}

void Uploads::assign(Database& database, Job& job)
{
    const Conditions conditions = Conditions()
                                      .equals("tenant_id", job.tenant)
                                      .equals("dataset_id", job.dataset)
                                      .equals("id", job.fileId)
                                      .equals("workspace_id", job.fileId.isEmpty() ? job.workspace : QString());
    Rows row = database.query("SELECT id, holder, gateway_id FROM files" + conditions.where() +
                                  "ORDER BY seq DESC LIMIT 1" + database.forUpdate(),
                              conditions.values());
    if (!row.next())
        throw Failure::notFound((job.fileId.isEmpty() ? "file" : "file " + harmless(elided(job.fileId, 64))) +
                                " in the dataset " + job.dataset + " of the tenant " + job.tenant +
                                (job.fileId.isEmpty() ? " and the workspace " + job.workspace : QString()));
    job.fileId = row.text(0);
    job.home = {row.text(1), row.text(2)};
}

void Uploads::markIngested(Database& database, const QString& id)
{
    database.execute("UPDATE files SET ingested_at = coalesce(ingested_at, ?) WHERE id = ?", {wallClock(), id});
}

void Uploads::unlist(Database& database, const QString& id)
{
    database.execute("DELETE FROM files WHERE id = ?", {id});
}

QJsonObject Uploads::list(const QString& tenant, const QString& dataset, Page page)
{
    return m_store.read([&](Database& database) {
        return Conditions()
            .equals("tenant_id", tenant)
            .equals("dataset_id", dataset)
            .list(database, "files",
                  "id, tenant_id, workspace_id, dataset_id, name, size, gateway_id, created_at, ingested_at",
                  "seq DESC", page);
    });
}

void Uploads::remove(const QString& id, const Actor& actor)
{
    m_store.write([&](Database& database) {
        const Conditions file = Conditions().add("id = ?", {id}).equals("tenant_id", actor.tenant);
        if (database.texts("SELECT id FROM files" + file.where() + database.forUpdate(), file.values()).isEmpty())
            throw Failure::notFound("file " + harmless(elided(id, 64)));
        if (database.execute(QString("DELETE FROM files WHERE id = ? AND NOT %1").arg(isInUse), {id}) == 0)
            throw Failure(Status::Conflict, "file_in_use", "A job is using this file. Cancel it, or wait for its end.");
        addAuditEntry(database, actor, "delete_file", {{"file_id", id}});
    });
    sweep();
}

QSet<QString> Uploads::sweep()
{
    const std::scoped_lock lock(m_sweeping);
    // In this order: a file that is on disk and no longer incoming has had its row committed, if ever.
    const QStringList onDisk = QDir(m_directory).entryList(QDir::Files, QDir::Unsorted);
    QSet<QString> kept = m_incoming.with([](const QSet<QString>& ids) { return QSet(ids.begin(), ids.end()); });
    if (onDisk.isEmpty())
        return kept;
    for (const QString& id : m_store.read(
             [&](Database& database) { return database.texts("SELECT id FROM files WHERE holder = ?", {m_holder}); }))
        kept += id;
    for (const QString& id : onDisk) {
        if (const qint64 size = kept.contains(id) ? -1 : QFileInfo(pathOf(id)).size();
            size >= 0 && QFile::remove(pathOf(id)))
            m_bytes -= size;
    }
    return kept;
}

qint64 Uploads::pinnedBytes(Database& database) const
{
    return database.integer(
        QString("SELECT CAST(sum(stored_bytes) AS BIGINT) FROM files WHERE holder = ? AND (ingested_at IS NULL OR %1)")
            .arg(isInUse),
        {m_holder});
}

QStringList Uploads::unsent(Database& database) const
{
    return database.texts("SELECT id FROM files WHERE holder = ? AND ingested_at IS NULL ORDER BY seq", {m_holder});
}

} // namespace forebay::jobs
