#pragma once

#include "deadletters/matches.h"
#include "jobs/task.h"

namespace forebay::jobs {

// What POST dead-letters:replay asks for.
struct ReplayOrder
{
    deadletters::Selection selection;
    qint64 rate = 0;
    bool dryRun = false;
    Repair repair;
    // Takes the place of a version, in a dry run.
    QString draftVersion;
    QByteArray draftSchema;

    // Throws a Failure that names the field at fault.
    static ReplayOrder from(const QByteArray& text, const Settings& settings, const SchemaSet& schemas);
};

// Needs no place of its own to resume from: a letter that it has dealt with is resolved, or has the failure in its
// history, and so no longer matches.
class ReplayTask : public Task
{
public:
    ReplayTask(JobContext& context, Job job, ReplayOrder order);

    Step step() override;
    QJsonObject progress() const override { return progressWith(m_outcome); }
    QJsonObject resultSoFar() const override { return resultWith(m_outcome); }

    // The ids of what this job has replayed, before a restart too.
    void forEachReplayed(const std::function<void(const RecordId&)>& visit);

private:
    Step count();
    Step backOff(const QString& why);
    QJsonObject progressWith(const deadletters::Outcome& outcome) const;
    QJsonObject resultWith(const deadletters::Outcome& outcome) const;
    void loadOutcome();

    JobContext& m_context;
    const Job m_job;
    const ReplayOrder m_order;
    const SchemaSetPtr m_draftSchemas;
    deadletters::Matches m_counted;
    deadletters::Matches m_matches;
    qint64 m_total = 0;
    deadletters::Outcome m_outcome;
    bool m_outcomeIsStale = true;
    deadletters::Seqs m_batch;
    int m_backOffs = 0;
    Steady::time_point m_nextBatchAt;
};

// REPARSE: a replay of the file's open dead letters, and then an IngestTask.
std::unique_ptr<Task> makeReparseTask(JobContext& context, const Job& job);

} // namespace forebay::jobs
