#include "jobs/replay_task.h"

#include "base/bytes.h"
#include "base/format.h"
#include "base/json.h"
#include "deadletters/damaged_payloads.h"
#include "deadletters/queries.h"
#include "jobs/ingest_task.h"
#include "protocol/codec.h"

namespace forebay::jobs {
namespace {

using deadletters::ReplayCounts;
using protocol::StateFilter;

constexpr qint64 largestBatch = 1000;
constexpr int longestBackOffPower = 6;
constexpr size_t listedFailures = 10;

deadletters::Selection stillToDo(deadletters::Selection selection, const Job& job)
{
    selection.untriedBy = job.id;
    return selection;
}

// The values come from the request's text, because QJsonValue would round a long number.
EnvelopePatch patchFrom(const protocol::ReplayRequest& request, std::string_view text)
{
    EnvelopePatch patch{.remove = request.remove.value_or(QStringList())};
    for (const QString& key : request.set.value_or(QJsonObject()).keys()) {
        patch.set[key] = minified(memberValue(memberValue(text, "set"), view(key.toUtf8())));
        if (patch.set[key].isEmpty())
            throw Failure::invalid("set", "set appears twice in the request.");
    }
    if (patch.set.contains("raw_explain_output") || patch.remove.contains("raw_explain_output"))
        throw Failure::invalid("set", "A replay keeps the plan's bytes, so set and remove cannot name "
                                      "raw_explain_output. To change a plan, resubmit an edited copy.");
    return patch;
}

// Null if the request has no draft.
SchemaSetPtr draftSchemasOf(const protocol::ReplayRequest& request, const SchemaSet& schemas)
{
    return request.draft ? withDraft(schemas, request.draft->version, request.draft->text.toUtf8()) : nullptr;
}

// Once the job has begun to read, the file's open dead letters include its own, which it must not take up again.
qint64 revisionToReplay(JobContext& context, const Job& job)
{
    return context.spool.progress(positionKey(job.id)).isEmpty() ? deadletters::currentRevision(context.store) : 0;
}

class ReparseTask final : public Task
{
public:
    ReparseTask(JobContext& context, const Job& job)
        : m_context(context),
          m_job(job),
          m_replay(context, job,
                   {.selection = {.filter = {.state = StateFilter::Open, .fileId = job.fileId},
                                  .asOf = revisionToReplay(context, job),
                                  .scope = AccessScope::everything()},
                    .rate = context.settings.replayRate})
    {
    }

    Step step() override
    {
        Step step = m_ingest ? m_ingest->step() : m_replay.step();
        if (step.end && !m_ingest) {
            startIngest();
            return {};
        }
        if (step.end)
            step.end->result = withReplayCounts(step.end->result);
        return step;
    }

    protocol::JobProgress progress() const override { return m_ingest ? m_ingest->progress() : m_replay.progress(); }
    protocol::JobResult resultSoFar() const override
    {
        return withReplayCounts(m_ingest ? m_ingest->resultSoFar() : protocol::JobResult());
    }
    bool isReadingFile() const override { return m_ingest && m_ingest->isReadingFile(); }

private:
    protocol::JobResult withReplayCounts(protocol::JobResult result) const
    {
        const protocol::JobResult replay = m_replay.resultSoFar();
        result.replayed = replay.replayed;
        result.failed = replay.failed;
        result.failures = replay.failures;
        return result;
    }

    void startIngest()
    {
        const bool all = protocol::decode<protocol::ReparseOptions>(m_job.request).all.value_or(false);
        std::vector<bool> leftOut;
        const auto leaveOut = [&, seed = IngestTask::seedOf(m_job.fileId)](const RecordId& id) {
            // A file has at most one record for each two bytes.
            const auto position = size_t(std::min(id.positionFrom(seed), limits::uploadBytes / 2));
            leftOut.resize(std::max(leftOut.size(), position + 1));
            leftOut[position] = true;
        };
        m_context.replayer.forEachReplayedBy(m_job.id, leaveOut);
        deadletters::forEachDiscarded(m_context.store, m_job.fileId, leaveOut);
        m_ingest = std::make_unique<IngestTask>(
            m_context, m_job, all ? IngestTask::From::TheStart : IngestTask::From::WhereItStopped, std::move(leftOut));
    }

    JobContext& m_context;
    Job m_job;
    ReplayTask m_replay;
    std::unique_ptr<IngestTask> m_ingest;
};

} // namespace

ReplaySpec ReplaySpec::from(const QByteArray& text, const Settings& settings, const SchemaSet& schemas)
{
    const auto request = protocol::decodeBody<protocol::ReplayRequest>(parseJsonObject(text, "The body"));
    ReplaySpec spec{request, deadletters::Selection::fromRequest(request, StateFilter::Open),
                    request.rate.value_or(settings.replayRate), patchFrom(request, view(text))};
    const StateFilter state = spec.selection.filter.state.value_or(StateFilter::Open);
    if (state != StateFilter::Open && state != StateFilter::All)
        throw Failure::invalid("state", "Only open dead letters are replayed. Restore the others first.");
    spec.selection.filter.state = StateFilter::Open;
    if (request.draft && !spec.isDryRun())
        throw Failure::invalid("draft", "A draft schema is for a dry run only. To replay under it, save it first.");
    draftSchemasOf(request, schemas); // throws if it does not compile
    return spec;
}

ReplayTask::ReplayTask(JobContext& context, Job job, ReplaySpec spec)
    : m_context(context),
      m_job(std::move(job)),
      m_spec(std::move(spec)),
      m_draftSchemas(draftSchemasOf(m_spec.request, *context.registry.current())),
      m_counted(context.store, stillToDo(m_spec.selection, m_job)),
      m_matches(context.store, stillToDo(m_spec.selection, m_job))
{
    loadOutcome();
    m_total = m_outcome.passed + m_outcome.failed();
}

void ReplayTask::loadOutcome()
{
    if (m_spec.isDryRun() || !m_outcomeIsStale)
        return;
    m_outcome = m_context.replayer.outcomeOfJob(m_job.id);
    m_outcomeIsStale = false;
}

Step ReplayTask::count()
{
    m_total += std::ssize(m_counted.next(10 * largestBatch));
    return {};
}

Step ReplayTask::backOff(const QString& why)
{
    const std::chrono::seconds wait(1 << std::min(m_backOffs, longestBackOffPower));
    if (m_backOffs <= longestBackOffPower)
        m_context.table.noteWaiting(m_job.id, QString("Waiting %1 s: %2").arg(wait.count()).arg(why), progress());
    m_waitingFor = why;
    ++m_backOffs;
    return {.wait = wait};
}

qint64 ReplayTask::batchSize() const
{
    if (m_spec.isDryRun())
        return largestBatch;
    // A second's worth for a search, which may find few in a batch. Else a tenth of that, for an even flow.
    const qint64 size = m_spec.selection.searchesPayloads() ? m_spec.rate : m_spec.rate / 10;
    return std::clamp<qint64>(size, 1, largestBatch);
}

Step ReplayTask::step()
{
    if (!m_counted.atEnd())
        return count();
    loadOutcome();
    if (m_batch.empty() && m_matches.atEnd()) {
        const QString message = m_spec.isDryRun() ? "%1 would pass, %2 would fail." : "%1 replayed, %2 failed again.";
        return {.end = JobEnd{JobStatus::Succeeded, resultSoFar(),
                              message.arg(formatCount(m_outcome.passed), formatCount(m_outcome.failed()))}};
    }

    const deadletters::ReplayOptions options{m_draftSchemas ? m_draftSchemas : m_context.registry.current(),
                                             m_spec.patch};
    if (m_batch.empty())
        m_batch = m_matches.next(batchSize());
    if (!m_spec.isDryRun() && !m_batch.empty())
        return replayBatch(options);
    m_outcome.add(m_context.replayer.dryRun(m_batch, options));
    m_batch.clear();
    return {};
}

Step ReplayTask::replayBatch(const deadletters::ReplayOptions& options)
{
    if (!m_context.breakerIsClosed())
        return backOff("the breaker is not closed.");
    if (const std::optional<Failure> refusalReason = m_context.spool.refusalReason())
        return backOff(refusalReason->message());

    const auto started = Steady::now();
    const deadletters::Event event{protocol::LetterEventKind::Replayed, m_job.actor, m_job.id};
    const auto reportWithBatch = [this](Database& database, ReplayCounts total) {
        total.add(m_outcome);
        JobTable::report(database, m_job.id, progressWith(total), resultWith(total));
    };
    try {
        m_outcomeIsStale = true;
        m_outcome.add(
            m_context.replayer.replay(m_batch, m_spec.selection.asOf.value_or(0), options, event, reportWithBatch));
        m_outcomeIsStale = false;
    } catch (const Failure& failure) {
        m_context.replayer.recover();
        return backOff(failure.message());
    }
    m_backOffs = 0;
    m_waitingFor.reset();
    // Lost time is made up only a little, so that a pause is not followed by a burst.
    m_nextBatchAt = std::max(m_nextBatchAt, started - 20ms) +
                    std::chrono::microseconds(std::ssize(m_batch) * 1'000'000 / m_spec.rate);
    m_batch.clear();
    return {.wait = m_matches.atEnd() ? 0ms : std::chrono::floor<Millis>(m_nextBatchAt - Steady::now())};
}

protocol::JobProgress ReplayTask::progressWith(const ReplayCounts& outcome) const
{
    using protocol::JobPhase;
    JobPhase phase = m_spec.isDryRun() ? JobPhase::Checking : JobPhase::Replaying;
    if (!m_counted.atEnd())
        phase = JobPhase::Counting;
    else if (m_backOffs > 0)
        phase = JobPhase::Waiting;
    return {phase, outcome.passed + outcome.failed(), m_total, protocol::ProgressUnit::DeadLetters, m_waitingFor};
}

protocol::JobResult ReplayTask::resultWith(const ReplayCounts& outcome) const
{
    std::vector<protocol::ReplayFailure> failures;
    for (const auto& [cause, count] : outcome.failures)
        failures.push_back({nameOf(cause.first), textOf(cause.second), count});
    std::ranges::stable_sort(failures, std::greater(), &protocol::ReplayFailure::count);
    failures.resize(std::min(failures.size(), listedFailures));
    if (outcome.damaged > 0)
        failures.insert(failures.begin(),
                        {nameOf(FailureCode::PayloadDamaged),
                         "the payload is damaged in the store; the dead letter stays as it is", outcome.damaged});
    if (m_spec.isDryRun())
        return {.failures = failures, .wouldPass = outcome.passed, .wouldFail = outcome.failed()};
    return {.replayed = outcome.passed, .failed = outcome.failed(), .failures = failures};
}

std::unique_ptr<Task> makeReparseTask(JobContext& context, const Job& job)
{
    return std::make_unique<ReparseTask>(context, job);
}

} // namespace forebay::jobs
