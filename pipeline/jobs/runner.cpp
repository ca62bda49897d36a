#include "jobs/runner.h"

#include "base/invariant.h"
#include "jobs/analysis_task.h"
#include "jobs/ingest_task.h"
#include "jobs/replay_task.h"

namespace forebay::jobs {
namespace {

// Later ones wait their turn in the store.
constexpr int activeJobs = 100;
// Each holds buffers for its file.
constexpr SharedBound analysesAtOnce{2, 4};
constexpr qsizetype readersAtOnce = 8;
// A shorter wait for its turn is not worth an event.
constexpr auto notedWait = 2s;
constexpr auto reportInterval = 250ms;
constexpr auto retryPause = 1s;
constexpr int ticksBetweenOrphanChecks = 10;

// What the earlier jobs of a round are using, so that later ones wait their turn.
class RoundResources
{
public:
    // Nothing if it may run.
    std::optional<QString> obstacleTo(const Job& job, bool readsFile) const
    {
        if (!job.sendsFile()) {
            const bool isFree = job.kind == JobKind::Replay || m_analyses.allows(job.actor, 1, analysesAtOnce);
            return isFree ? std::nullopt : std::optional<QString>("Earlier analyses are running.");
        }
        if (m_senderOfFile.contains(job.fileId))
            return "The job " + m_senderOfFile[job.fileId] + " is sending the same file.";
        if (readsFile && m_readerOfSource.contains(job.actor))
            return "The job " + m_readerOfSource[job.actor] + ", of the same source, reads its file first.";
        if (readsFile && m_readerOfSource.size() >= readersAtOnce)
            return "The files of other sources are being read.";
        return std::nullopt;
    }

    void take(const Job& job, bool readsFile, bool isRunning)
    {
        // One that waits keeps its source's later files behind it.
        if (readsFile && !m_readerOfSource.contains(job.actor))
            m_readerOfSource[job.actor] = job.id;
        if (job.sendsFile() && !m_senderOfFile.contains(job.fileId))
            m_senderOfFile[job.fileId] = job.id;
        if (!job.sendsFile() && job.kind != JobKind::Replay && isRunning)
            m_analyses.add(job.actor, 1);
    }

private:
    QHash<QString, QString> m_senderOfFile;
    QHash<QString, QString> m_readerOfSource;
    SharesOf<QString> m_analyses;
};

} // namespace

bool Runner::Active::readsFile() const
{
    return !end && (task ? task->isReadingFile() : job.kind == JobKind::ParseAndIngest);
}

Runner::Runner(JobContext context, QString dataDirId) : m_context(std::move(context)), m_dataDirId(std::move(dataDirId))
{
    m_worker.every(1s, [this] {
        // Other gateways create and cancel jobs, and delete files, only in a shared store.
        const bool shared = m_context.store.isShared();
        m_mayHaveOrphans = m_mayHaveOrphans || (shared && ++m_ticks % ticksBetweenOrphanChecks == 0);
        if (shared || m_needsRefresh || m_mayHaveOrphans)
            refresh();
    });
    wake();
}

Runner::~Runner()
{
    m_worker.stop();
}

void Runner::interrupt(const QString& id, const std::function<void()>& cancel)
{
    m_worker.call([&] {
        const auto active = std::ranges::find(m_active, id, [](const Active& each) { return each.job.id; });
        if (active != m_active.end() && active->task)
            report(*active);
        cancel();
        refresh();
    });
}

void Runner::refresh()
{
    m_needsRefresh = true;
    if (m_context.store.outage())
        return;
    m_context.replayer.recover();
    std::list<Active> current;
    for (Job& job : m_context.table.unfinished(m_dataDirId, activeJobs)) {
        const auto known = std::ranges::find(m_active, job.id, [](const Active& each) { return each.job.id; });
        if (known == m_active.end())
            current.push_back({.job = std::move(job)});
        else
            current.splice(current.end(), m_active, known);
    }
    m_mayHaveOrphans = m_mayHaveOrphans || !m_active.empty();
    m_active = std::move(current);
    m_needsRefresh = false;
    if (!m_active.empty())
        m_roundSoon();
    if (m_mayHaveOrphans && Steady::now() >= m_nextOrphanCheck)
        removeOrphans();
}

// Removes what is kept for jobs and files that are gone. It looks at every file, so it is done less often as it takes
// longer.
void Runner::removeOrphans()
{
    const auto started = Steady::now();
    QSet<QString> alive = m_context.uploads.sweep();
    for (const Active& active : m_active)
        alive += active.job.id;
    ProgressEntries stale;
    for (const char* prefix : {"job/", "file/"}) {
        for (const QString& name : m_context.spool.progress(prefix).keys()) {
            if (!alive.contains(name.section('/', 1, 1)))
                stale[name] = {};
        }
    }
    if (!stale.isEmpty())
        m_context.spool.submitAndWait({}, stale);
    m_mayHaveOrphans = false;
    m_nextOrphanCheck = Steady::now() + std::max<Steady::duration>(1s, 100 * (Steady::now() - started));
}

void Runner::runRound()
{
    std::optional<Steady::time_point> earliest;
    RoundResources resources;
    bool anyEnded = false;
    for (auto active = m_active.begin(); active != m_active.end();) {
        const std::optional<QString> obstacle = resources.obstacleTo(active->job, active->readsFile());
        const bool mustWait = obstacle.has_value();
        if (obstacle && Steady::now() - active->seenAt > notedWait && !std::exchange(active->hasWaitedForTurn, true))
            noteWaiting(*active, *obstacle);
        if (!mustWait && Steady::now() >= active->nextStepAt && !advance(*active)) {
            active = m_active.erase(active);
            anyEnded = true;
            continue;
        }
        resources.take(active->job, active->readsFile(), !mustWait);
        if (!mustWait)
            earliest = std::min(earliest.value_or(active->nextStepAt), active->nextStepAt);
        ++active;
    }

    if (anyEnded) {
        m_mayHaveOrphans = true;
        m_refreshSoon();
    }
    if (earliest)
        scheduleRound(*earliest);
}

void Runner::scheduleRound(Steady::time_point at)
{
    const auto now = Steady::now();
    if (at <= now) {
        m_roundSoon();
    } else if (!m_roundAt || at < *m_roundAt) {
        m_roundAt = at;
        m_worker.after(std::chrono::ceil<Millis>(at - now), [this] {
            m_roundAt.reset();
            m_roundSoon();
        });
    }
}

bool Runner::advance(Active& active)
{
    try {
        if (!active.begun && !m_context.table.begin(active.job.id))
            return false;
        active.begun = true;
        if (!active.end)
            takeStep(active);
        if (active.end) {
            recordEnd(active);
            return false;
        }
        // A file goes on into the spool while the store is away.
        return Steady::now() < active.nextReportAt || m_context.store.outage() || report(active);
    } catch (const Failure& failure) {
        retryLater(active, failure);
        return true;
    }
}

void Runner::recordEnd(const Active& active)
{
    const QString& id = active.job.id;
    const JobEnd& end = *active.end;
    const protocol::JobProgress progress = active.task ? active.task->progress() : protocol::JobProgress();
    const bool ended = m_context.table.end(id, end.status, end.message, [&](Database& database) {
        JobTable::report(database, id, progress, end.result);
        if (end.inSameTransaction)
            end.inSameTransaction(database);
    });
    if (ended)
        log::info(
            "job_ended",
            {{"job_id", id}, {"kind", nameOf(active.job.kind)}, {"succeeded", end.status == JobStatus::Succeeded}});
}

void Runner::retryLater(Active& active, const Failure& failure)
{
    active.nextStepAt = Steady::now() + retryPause;
    if (failure.code() == FailureCode::StorageFailing || failure.isDamage())
        m_worker.noteFailure(failure.message());
    if (std::exchange(active.lastDelay, failure.code()) == failure.code())
        return;
    log::warning("job_delayed", {{"job_id", active.job.id}, {"error", failure.message()}});
    noteWaiting(active, failure.message());
}

void Runner::noteWaiting(Active& active, const QString& why)
{
    active.reported = {};
    const protocol::JobProgress progress = active.task ? active.task->progress() : protocol::JobProgress();
    m_worker.post([this, id = active.job.id, why, progress] {
        if (!m_context.store.outage())
            m_context.table.noteWaiting(id, why, progress);
    });
}

void Runner::takeStep(Active& active)
{
    try {
        if (!active.task)
            active.task = taskFor(active.job);
        Step step = active.task->step();

        active.end = std::move(step.end);
        active.nextStepAt = Steady::now() + step.wait;
    } catch (const Failure& failure) {
        if (failure.worthRetrying())
            throw;
        active.end = JobEnd::failed(active.task ? active.task->resultSoFar() : protocol::JobResult(), failure);
    } catch (const std::exception& unexpected) { // left to the thread, it would stop every job's next step
        abortInTestsIfBug(unexpected);
        log::error("task_failed", {{"job_id", active.job.id}, {"error", unexpected.what()}});
        active.end = JobEnd::failed(
            {}, {Status::Internal, FailureCode::InternalError, "The gateway failed at this job; its log says why."});
    }
}

// Returns false if the job has been cancelled.
bool Runner::report(Active& active)
{
    active.nextReportAt = Steady::now() + reportInterval;
    std::pair latest(active.task->progress(), active.task->resultSoFar());
    if (latest == active.reported)
        return true;
    const bool running = m_context.store.write(
        [&](Database& database) { return JobTable::report(database, active.job.id, latest.first, latest.second); });
    active.reported = std::move(latest);
    active.lastDelay.reset();
    return running;
}

std::unique_ptr<Task> Runner::taskFor(const Job& job)
{
    if (job.kind == JobKind::ParseAndIngest)
        return std::make_unique<IngestTask>(m_context, job, IngestTask::From::WhereItStopped);
    if (job.kind == JobKind::Reparse)
        return makeReparseTask(m_context, job);
    if (job.kind == unknownEnumerator<JobKind>())
        throw Failure::invalid("job_kind", "A newer Forebay made this kind of job, and this gateway cannot run it.");
    if (job.kind != JobKind::Replay)
        return makeAnalysisTask(m_context, job);
    ReplaySpec spec = ReplaySpec::from(job.secretRequest.order.value_or("").toUtf8(), m_context.settings,
                                       *m_context.registry.current());
    spec.selection.scope = job.tenant == allTenants ? AccessScope::everything() : AccessScope::ofTenant(job.tenant);
    return std::make_unique<ReplayTask>(m_context, job, std::move(spec));
}

} // namespace forebay::jobs
