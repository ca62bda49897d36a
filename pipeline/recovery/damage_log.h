#pragma once

#include "base/worker.h"
#include "protocol/operations.h"

#include <array>

namespace forebay {

using protocol::StoreName;

struct Losses
{
    // At most this many: one that had been passed on just before may be among them.
    qint64 records = 0;
    // Files whose records were not all sent. How many records that is cannot be told.
    qint64 uploads = 0;
    // False if there may be more, because nothing is left that says what the file held.
    bool isComplete = true;

    void add(const Losses& other);
    // "580 records are lost."
    QString inWords() const;
};

struct DamageReport
{
    StoreName store = StoreName::Spool;
    QString cause;
    Losses losses;
    // The directory with the damaged file; empty if that stays where it is.
    QString keptIn;

    // The log sets these.
    qint64 id = 0;
    Timestamp foundAt;
    std::optional<Timestamp> acknowledgedAt;

    protocol::DamageReport toProtocol() const;
};

// The damage that was found in a data directory, in damage.json. A report stands until an operator acknowledges it.
// It is a file of its own because any of the databases may be the one that is damaged. Thread-safe.
class DamageLog
{
public:
    // Since the data directory was made.
    struct Totals
    {
        qint64 reports = 0;
        qint64 lostRecords = 0;
    };

    struct Summary
    {
        Totals totals;
        // The rest is of the reports that are not acknowledged.
        qint64 openReports = 0;
        Losses losses;
        DamageReport newest;

        QString what() const;
        QString cause() const;
        static QString remedy();
    };
    // By StoreName.
    using Summaries = std::array<Summary, enumeratorCount<StoreName>>;

    // Only in memory.
    DamageLog() = default;
    explicit DamageLog(QString dataDir);

    // Does not throw: a report that cannot be written now stays in memory for saveIfChanged().
    void report(DamageReport report);
    // Throws a Failure, and keeps nothing, if it cannot be written now.
    void reportDurably(const DamageReport& report);
    void saveIfChanged();
    // Those up to `newestId`. Returns how many were open. Throws a Failure if that cannot be saved.
    qint64 acknowledge(qint64 newestId);

    // Newest first.
    std::vector<DamageReport> reports() const;
    Summaries summaries() const;

    // Makes a directory for a damaged file of `store`, and removes the surplus of earlier ones.
    QString newKeptDirectory(StoreName store) const;
    // For a short disk.
    void removeAcknowledgedFiles() const;

private:
    struct State
    {
        std::vector<DamageReport> reports;
        std::array<Totals, enumeratorCount<StoreName>> totals{};
        bool isSaved = true;
    };

    QString path() const { return m_dataDir + "/damage.json"; }
    static void add(State& state, DamageReport report);
    void save(State& state) const;
    // The change counts only once it is saved.
    void changeDurably(const std::function<void(State&)>& change);

    const QString m_dataDir;
    Guarded<State> m_state;
};

} // namespace forebay
