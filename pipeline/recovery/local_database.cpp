#include "recovery/local_database.h"

#include "base/files.h"
#include "sql/migrations.h"

#include <sys/stat.h>
#include <unistd.h>

namespace forebay {
namespace {

constexpr auto pauseBetweenRepairs = 2s;
// In a file's header: the version of SQLite's format that a writer must know. Above 2, the file opens read-only.
constexpr qsizetype writeVersionAt = 18;

ino_t inodeOf(const QString& path)
{
    struct stat status = {};
    return ::stat(QFile::encodeName(path).constData(), &status) == 0 ? status.st_ino : 0;
}

void move(const QString& from, const QString& to)
{
    if (::rename(QFile::encodeName(from).constData(), QFile::encodeName(to).constData()) != 0 && errno != ENOENT)
        throw Failure::storage("Cannot move " + from + " to " + to + ": " + qt_error_string(errno) + ".");
}

} // namespace

void requireIntact(bool holds, const char* otherwise)
{
    if (!holds)
        throw Failure::damaged(otherwise);
}

void requireIntegrity(Database& database, const QString& table)
{
    const QString verdict = database.texts("PRAGMA integrity_check(" + (table.isEmpty() ? "1" : table) + ')').value(0);
    if (verdict != "ok")
        throw Failure::damaged("SQLite's check fails: " + verdict.section('\n', -1) + ".");
}

LocalDatabase::LocalDatabase(QString dataDir, const Sealer& sealer, DamageLog& damageLog, RecoveryPolicy policy)
    : m_dataDir(std::move(dataDir)),
      m_sealer(sealer),
      m_damageLog(damageLog),
      m_policy(std::move(policy)),
      m_path(m_dataDir + '/' + fileName()),
      m_highWater(m_dataDir + "/high-water." + nameOf(m_policy.name)),
      m_readers(nameOf(m_policy.name) + "-read", m_policy.readers, [this] {
          auto reader = Database::openSqlite(m_path, Database::Access::Read);
          reader->interruptOn(m_stopping);
          return reader;
      })
{
}

void LocalDatabase::inspect(CheckDepth depth) const
{
    const HighWaterMark known = mark();
    // Format 1 had no high-water marks. It made uploads/ last, so that proves that this file existed.
    const bool hasExisted = known || (m_policy.name != StoreName::Topics && QFile::exists(m_dataDir + "/uploads"));
    // Looked at first, because SQLite deletes the log of an empty file.
    if (QFileInfo(m_path).size() == 0) {
        requireIntact(!hasExisted && QFileInfo(m_path + "-wal").size() == 0, "It is missing or empty.");
        return;
    }
    QFile file(m_path);
    requireIntact(!file.open(QFile::ReadOnly) || file.read(writeVersionAt + 1).mid(writeVersionAt) <= "\x02",
                  "Its header is wrong.");
    file.close();

    const auto database = Database::openSqlite(m_path, Database::Access::Inspect);
    try {
        if (checkFormat(*database, nameOf(m_policy.name), m_sealer.keyFingerprint()).isEmpty() && !hasExisted)
            return;
    } catch (const Failure& failure) {
        // identity.json has vouched for the key, and the mark shows that this file has opened under it.
        requireIntact(failure.code() != FailureCode::WrongKey || !known,
                      "It names another key than the data directory's.");
        throw;
    }
    requireLayout(*database, nameOf(m_policy.name));
    m_policy.check(*database, known, depth);
}

void LocalDatabase::scrub()
{
    const HighWaterMark known = mark();
    read([&](Database& database) { database.snapshot([&] { m_policy.check(database, known, CheckDepth::Full); }); });
}

void LocalDatabase::start(std::unique_ptr<Database>& writer, const std::function<void()>& load)
{
    if (QFile::exists(m_path + ".rebuilt"))
        moveIntoPlace(m_damageLog.newKeptDirectory(m_policy.name), writer);
    try {
        inspect(QFile::exists(suspectPath()) ? CheckDepth::Full : CheckDepth::Quick);
        load();
    } catch (const Failure& failure) {
        if (!failure.isDamage())
            throw;
        m_repairState.set({.damage = failure});
        repair(writer);
        load();
    }
    QFile::remove(suspectPath());
}

void LocalDatabase::checkFullyAtNextStart() const
{
    // Whoever may only read the directory still gets the diagnosis.
    std::ignore = QFile(suspectPath()).open(QFile::WriteOnly, QFile::ReadOwner | QFile::WriteOwner);
}

HighWaterMark LocalDatabase::mark() const
{
    const HighWaterMark set = m_mark.get();
    return set ? set : m_highWater.read();
}

void LocalDatabase::setMark(const QByteArray& mark)
{
    m_mark.change([&](HighWaterMark& set) {
        m_highWater.write(mark);
        set = mark;
    });
}

std::unique_ptr<Database> LocalDatabase::openWriter()
{
    return withDamageDetection([&] {
        // SQLite would make an empty one, and so hide the loss.
        requireIntact(!m_repairState.get().inodes || QFile::exists(m_path), "It is missing.");
        auto writer = Database::openSqlite(m_path, Database::Access::Write, m_policy.vacuumMode);
        migrate(*writer, nameOf(m_policy.name), m_sealer.keyFingerprint());
        m_repairState.change([&](RepairState& repairState) { repairState.inodes = currentInodes(); });
        return writer;
    });
}

std::pair<ino_t, ino_t> LocalDatabase::currentInodes() const
{
    return {inodeOf(m_path), inodeOf(m_path + "-wal")};
}

void LocalDatabase::noteFailure(const Failure& failure)
{
    if (failure.isDamage())
        m_repairState.change(
            [&](RepairState& repairState) { repairState.damage = repairState.damage.value_or(failure); });
}

bool LocalDatabase::needsRepair()
{
    m_mark.change([&](const HighWaterMark& mark) {
        if (mark)
            m_highWater.restoreIfRemoved(*mark);
    });
    return m_repairState.change([&](const RepairState& repairState) {
        return (repairState.damage || (repairState.inodes && *repairState.inodes != currentInodes())) &&
               Steady::now() >= repairState.nextRepair;
    });
}

std::optional<Failure> LocalDatabase::repairFailure() const
{
    return m_repairState.get().repairFailure;
}

void LocalDatabase::repair(std::unique_ptr<Database>& writer)
{
    const std::optional<Failure> damage = m_repairState.get().damage;
    if (!damage && !writer) // a writer that was closed took its log with it
        return;
    if (!needsRepair())
        return;
    const auto started = Steady::now();
    try {
        rebuild(damage ? damage->message() : "It was removed or replaced while it was in use.", writer);
    } catch (const Failure& failure) {
        m_repairState.change([&](RepairState& repairState) {
            repairState.repairFailure = failure;
            // Intake waits during a try, so tries take a small share of the time.
            repairState.nextRepair = Steady::now() + pauseBetweenRepairs + 20 * (Steady::now() - started);
        });
        throw;
    }
    m_repairState.set({.nextRepair = Steady::now() + pauseBetweenRepairs + 4 * (Steady::now() - started)});
}

void LocalDatabase::rebuild(const QString& cause, std::unique_ptr<Database>& writer)
{
    const QString draft = m_path + ".draft";
    DamageReport report{m_policy.name, fileName() + ": " + cause};
    try {
        report.losses = writeDraft(draft, writer.get());
        syncToDisk(draft);
        report.keptIn = m_damageLog.newKeptDirectory(m_policy.name);
        m_damageLog.reportDurably(report);
    } catch (const Failure& failure) {
        QFile::remove(draft);
        ::rmdir(QFile::encodeName(report.keptIn).constData());
        throw Failure::storage(m_path + " is damaged, and what can be read of it could not be copied to a new file. " +
                               failure.message() + " Free as much disk space as its records take.");
    }
    move(draft, m_path + ".rebuilt");
    syncToDisk(m_dataDir);
    moveIntoPlace(report.keptIn, writer);
}

Losses LocalDatabase::writeDraft(const QString& draft, Database* writer)
{
    QFile::remove(draft);
    if (writer && m_repairState.get().inodes != currentInodes()) {
        try {
            writer->execute("VACUUM INTO ?", {draft});
            return {};
        } catch (const Failure& failure) {
            if (!failure.isDamage())
                throw;
            QFile::remove(draft);
        }
    }
    const auto fresh = Database::openSqlite(draft, Database::Access::Unjournaled, m_policy.vacuumMode);
    migrate(*fresh, nameOf(m_policy.name), m_sealer.keyFingerprint());
    PageScanner damaged(m_path);
    const HighWaterMark known = mark();
    Losses losses = fresh->transaction([&] { return m_policy.salvage(*fresh, damaged, known); });
    losses.isComplete = losses.isComplete && known;
    return losses;
}

void LocalDatabase::moveIntoPlace(const QString& keptIn, std::unique_ptr<Database>& writer)
{
    m_readers.whileClosed([&] {
        // Moved while the writer is open, which then leaves them as they are rather than merge the log.
        for (const char* suffix : {"", "-wal", "-shm"})
            move(m_path + suffix, keptIn + '/' + fileName() + suffix);
        writer.reset();
        syncToDisk(keptIn);
        syncToDisk(m_dataDir);
        move(m_path + ".rebuilt", m_path);
        syncToDisk(m_dataDir);
    });
}

} // namespace forebay
