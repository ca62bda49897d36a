#pragma once

#include "jobs/job.h"
#include "jobs/sealed_file.h"
#include "store/audit.h"
#include "store/store.h"

#include <QSet>

namespace forebay::jobs {

// Uploaded files: sealed in the data directory, and listed in the store. The store has the last word: a file that it
// does not list is removed. Thread-safe.
class Uploads
{
public:
    // A file while it is written and until its row is committed. The destructor removes it, unless insertRow() was
    // called.
    class Incoming
    {
    public:
        Incoming(Uploads& uploads, const QByteArray& source);
        ~Incoming();
        Q_DISABLE_COPY_MOVE(Incoming)

        const QString& id() const { return m_id; }
        SealedFileWriter& writer() { return *m_writer; }
        // Adds its row, within the transaction that creates `job`.
        void insertRow(Database& database, const Job& job, const QString& name);

    private:
        Uploads& m_uploads;
        QString m_id;
        qint64 m_reserved = 0;
        bool m_rowMayExist = false;
        std::unique_ptr<SealedFileWriter> m_writer;
    };

    // `onDiskShort` has the other stores make room.
    Uploads(const Settings& settings, Store& store, QString dataDirId, std::function<void()> onDiskShort);

    ByteSourcePtr open(const QString& id, std::function<void(qint64)> onRead) const;
    qint64 sizeOf(const QString& id);

    // Gives `job` its file, or the newest of its dataset, and that file's gateway. Throws a Failure if there is none
    // within the scope.
    static void assign(Database& database, Job& job, const AccessScope& scope);
    static void markIngested(Database& database, const QString& id);
    static void markUnreadable(Database& database, const QString& id);

    protocol::List<protocol::File> list(const AccessScope& scope, const protocol::FileFilter& filter,
                                        protocol::Page page);
    // Throws a Failure if a job is using it.
    void remove(const QString& id, const AccessScope& scope, const Actor& actor);
    // Deletes one idle file that nothing is left to send from, an unreadable one first. Returns false if there is none.
    bool reclaimOne();
    // Removes the files that have no row. Returns the ids of those that have one, or are still being uploaded.
    QSet<QString> sweep();

    // Of this gateway's files, those that would not be reclaimed to make room.
    qint64 pinnedBytes(Database& database) const;
    QStringList unsent(Database& database) const;

private:
    QString pathOf(const QString& id) const { return m_directory + '/' + id; }
    void reserve(const QByteArray& source, qint64 bytes, qint64 ownSoFar);
    Shares storedShares();
    void removeFromDisk(const QString& id);

    const Settings& m_settings;
    Store& m_store;
    const QString m_dataDirId;
    const QString m_directory;
    const std::function<void()> m_onDiskShort;
    std::atomic<qint64> m_bytes = 0;
    std::mutex m_sweeping;
    Guarded<QSet<QString>> m_incoming;
};

} // namespace forebay::jobs
