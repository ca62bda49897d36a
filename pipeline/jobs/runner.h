#pragma once

#include "jobs/task.h"

#include <list>

namespace forebay::jobs {

// Runs the jobs of this data directory, a step of each in turn, so that a long one holds up no other.
class Runner
{
public:
    Runner(JobContext context, QString dataDirId);
    // A job that is under way stays RUNNING, and resumes at the next start.
    ~Runner();
    Q_DISABLE_COPY_MOVE(Runner)

    // Looks for new and cancelled jobs now rather than at the next poll.
    void wake() { m_refreshSoon(); }
    std::optional<PersistentFailure> persistentFailure() const { return m_worker.persistentFailure(); }
    // For a job that may be running here: returns once its latest counts are in the store, so that a cancellation
    // that follows reports them. `cancel` runs between two of its steps.
    void interrupt(const QString& id, const std::function<void()>& cancel);

private:
    struct Active
    {
        Job job;
        std::unique_ptr<Task> task;
        std::optional<JobEnd> end;
        Steady::time_point nextStepAt;
        Steady::time_point nextReportAt;
        Steady::time_point seenAt = Steady::now();
        bool hasWaitedForTurn = false;
        bool begun = false;
        std::optional<FailureCode> lastDelay;
        std::pair<protocol::JobProgress, protocol::JobResult> reported;

        bool readsFile() const;
    };

    void refresh();
    void removeOrphans();
    void runRound();
    // Returns false once the job has ended.
    bool advance(Active& active);
    void takeStep(Active& active);
    bool report(Active& active);
    void recordEnd(const Active& active);
    void retryLater(Active& active, const Failure& failure);
    void noteWaiting(Active& active, const QString& why);
    void scheduleRound(Steady::time_point at);
    std::unique_ptr<Task> taskFor(const Job& job);

    JobContext m_context;
    const QString m_dataDirId;

    // Only the worker's thread uses these.
    std::list<Active> m_active;
    std::optional<Steady::time_point> m_roundAt;
    bool m_needsRefresh = true;
    bool m_mayHaveOrphans = true;
    Steady::time_point m_nextOrphanCheck;
    int m_ticks = 0;

    Worker m_worker{"jobs"};
    Wakeup m_refreshSoon{m_worker, [this] { refresh(); }};
    Wakeup m_roundSoon{m_worker, [this] { runRound(); }};
};

} // namespace forebay::jobs
