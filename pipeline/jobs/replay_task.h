#pragma once

#include "deadletters/match_cursor.h"
#include "jobs/task.h"

namespace forebay::jobs {

// A request to replay, checked, and with its defaults applied.
struct ReplaySpec
{
    protocol::ReplayRequest request;
    deadletters::Selection selection;
    qint64 rate = 0;
    EnvelopePatch patch;

    bool isDryRun() const { return request.dryRun.value_or(false); }

    // Throws a Failure that names the field at fault.
    static ReplaySpec from(const QByteArray& text, const Settings& settings, const SchemaSet& schemas);
};

// Needs no place of its own to resume from: a letter that it has dealt with is resolved, or has the failure in its
// history, and so no longer matches.
class ReplayTask : public Task
{
public:
    ReplayTask(JobContext& context, Job job, ReplaySpec spec);

    Step step() override;
    protocol::JobProgress progress() const override { return progressWith(m_outcome); }
    protocol::JobResult resultSoFar() const override { return resultWith(m_outcome); }

private:
    Step count();
    Step backOff(const QString& why);
    qint64 batchSize() const;
    Step replayBatch(const deadletters::ReplayOptions& options);
    protocol::JobProgress progressWith(const deadletters::ReplayCounts& outcome) const;
    protocol::JobResult resultWith(const deadletters::ReplayCounts& outcome) const;
    void loadOutcome();

    JobContext& m_context;
    const Job m_job;
    const ReplaySpec m_spec;
    const SchemaSetPtr m_draftSchemas;
    deadletters::MatchCursor m_counted;
    deadletters::MatchCursor m_matches;
    qint64 m_total = 0;
    deadletters::ReplayCounts m_outcome;
    bool m_outcomeIsStale = true;
    deadletters::Seqs m_batch;
    int m_backOffs = 0;
    std::optional<QString> m_waitingFor;
    Steady::time_point m_nextBatchAt;
};

// REPARSE: a replay of the file's open dead letters, and then an IngestTask.
std::unique_ptr<Task> makeReparseTask(JobContext& context, const Job& job);

} // namespace forebay::jobs
