// One of the data directory's SQLite files, with its high-water mark, and the one way to recover from damage to it:
//
//   1. Copy all that can be read to NAME.db.draft, and sync that.
//   2. Report what is missing.
//   3. Rename the draft to NAME.db.rebuilt. From here on, a start finishes the work.
//   4. Move the damaged file and its log to a directory under damaged/, and rename the new one into their place.
//
// | Damage                                     | Found                                                  |
// |--------------------------------------------|--------------------------------------------------------|
// | The file is gone, empty or no database     | At the start                                           |
// | Its log is cut, or has a bad frame         | At the start: it is behind its high-water mark         |
// | A bad page, or a missing row               | When it is read: SQLite fails, or a sequence has a gap |
// | The file or its log is removed while open  | By needsRepair(). The open file is copied, whole       |
#pragma once

#include "crypto/sealer.h"
#include "recovery/damage_log.h"
#include "recovery/high_water.h"
#include "recovery/page_scanner.h"
#include "sql/connection_pool.h"

#include <sys/types.h>

namespace forebay {

using HighWaterMark = std::optional<QByteArray>;

enum class CheckDepth {
    Quick, // takes the same time for a file of any size
    Full,
};

// What the owner of a file knows of its tables.
struct RecoveryPolicy
{
    StoreName name = StoreName::Spool;
    Database::VacuumMode vacuumMode = Database::VacuumMode::WhenNearlyEmpty;
    int readers = 1;
    // Throws a Failure that is damage if the content contradicts itself or the mark. It may be of any format.
    std::function<void(Database&, const HighWaterMark&, CheckDepth)> check;
    // Fills an empty database from a damaged one.
    std::function<Losses(Database&, PageScanner&, const HighWaterMark&)> salvage;
};

// The owner holds the one connection that writes, and calls those functions that take it on its thread. The rest are
// thread-safe.
class LocalDatabase
{
public:
    LocalDatabase(QString dataDir, const Sealer& sealer, DamageLog& damageLog, RecoveryPolicy policy);

    const QString& path() const { return m_path; }

    // Changes nothing. Throws a Failure, which is damage or says why the file cannot be used.
    void inspect(CheckDepth depth) const;
    // Checks all of a file that is in use.
    void scrub();
    // Inspects the file, rebuilds it if it is damaged, and calls `load`, which opens `writer`. If that meets damage,
    // it is called once more after a rebuild.
    void start(std::unique_ptr<Database>& writer, const std::function<void()>& load);

    // For damage that only a full check finds.
    void checkFullyAtNextStart() const;

    // Makes or migrates the file as needed.
    std::unique_ptr<Database> openWriter();
    HighWaterMark mark() const;
    // After a commit, and before anyone hears of it.
    void setMark(const QByteArray& mark);

    template <typename Function>
    auto read(Function work)
    {
        return withDamageDetection([&] { return m_readers.use(work); });
    }

    // Runs `work`, and notes it if that fails for damage.
    template <typename Function>
    auto withDamageDetection(Function work)
    {
        try {
            return work();
        } catch (const Failure& failure) {
            noteFailure(failure);
            throw;
        }
    }
    void noteFailure(const Failure& failure);

    // To be asked about once a second. False for a while after a repair was tried, so that a failing disk is not copied
    // over and over.
    bool needsRepair();
    // Leaves `writer` closed. Throws a Failure, having changed nothing, if there is no room for the copy.
    void repair(std::unique_ptr<Database>& writer);
    // Why a file that is known to be damaged has not been repaired.
    std::optional<Failure> repairFailure() const;

    // Ends long reads, for a stop.
    void interruptReaders(bool interrupts) { m_stopping = interrupts; }
    // Before the writer closes for good: only as the last connection does it merge the log into the file.
    void closeReaders()
    {
        m_readers.whileClosed([] {});
    }

private:
    struct RepairState
    {
        std::optional<Failure> damage;
        std::optional<Failure> repairFailure;
        Steady::time_point nextRepair;
        // Of the file and its log, as the writer opened them.
        std::optional<std::pair<ino_t, ino_t>> inodes;
    };

    QString fileName() const { return nameOf(m_policy.name) + ".db"; }
    QString suspectPath() const { return m_path + ".suspect"; }
    std::pair<ino_t, ino_t> currentInodes() const;
    void rebuild(const QString& cause, std::unique_ptr<Database>& writer);
    Losses writeDraft(const QString& draft, Database* writer);
    void moveIntoPlace(const QString& keptIn, std::unique_ptr<Database>& writer);

    const QString m_dataDir;
    const Sealer& m_sealer;
    DamageLog& m_damageLog;
    const RecoveryPolicy m_policy;
    const QString m_path;
    HighWaterFile m_highWater;
    Guarded<HighWaterMark> m_mark; // as it was last set, whatever becomes of its file
    Guarded<RepairState> m_repairState;
    std::atomic<bool> m_stopping = false;
    ConnectionPool m_readers;
};

// Throws a Failure that is damage unless `holds`.
void requireIntact(bool holds, const char* otherwise);
// SQLite's own check of a table and its indexes, or of all.
void requireIntegrity(Database& database, const QString& table = {});

} // namespace forebay
