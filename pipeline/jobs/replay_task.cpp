#include "jobs/replay_task.h"

#include "base/format.h"
#include "deadletters/damaged_payloads.h"
#include "deadletters/queries.h"
#include "jobs/ingest_task.h"

namespace forebay::jobs {
namespace {

using deadletters::Outcome;

constexpr qint64 largestBatch = 1000;
constexpr int longestBackOffPower = 6;
constexpr size_t listedFailures = 10;

deadletters::Selection stillToDo(deadletters::Selection selection, const Job& job)
{
    selection.untriedBy = job.id;
    return selection;
}

// The values come from the request's text, because QJsonValue would round a long number.
Repair repairFrom(const JsonFields& fields, std::string_view request)
{
    Repair repair{.remove = fields.texts("remove")};
    for (const QString& key : fields.object("set").keys()) {
        repair.set[key] = minified(memberValue(memberValue(request, "set"), view(key.toUtf8())));
        if (repair.set[key].isEmpty())
            throw Failure::invalid("set", "set stands twice in the request.");
    }
    if (repair.set.contains("raw_explain_output") || repair.remove.contains("raw_explain_output"))
        throw Failure::invalid("set", "A replay keeps the plan's bytes, so set and remove cannot name "
                                      "raw_explain_output. To change a plan, resubmit an edited copy.");
    return repair;
}

// Once the job has begun to read, the file's open dead letters include its own, which it must not take up again.
qint64 revisionToReplay(JobContext& context, const Job& job)
{
    return context.spool.marks(placeMark(job.id)).isEmpty() ? context.store.read(&deadletters::Totals::read).revision
                                                            : 0;
}

class ReparseTask final : public Task
{
public:
    ReparseTask(JobContext& context, const Job& job)
        : m_context(context),
          m_job(job),
          m_replay(context, job,
                   {.selection = {.states = {"open"},
                                  .equal = {{"file_id", job.fileId}},
                                  .asOf = revisionToReplay(context, job),
                                  .scope = AccessScope::everything()},
                    .rate = context.settings.replayRate})
    {
    }

    Step step() override
    {
        Step step = m_ingest ? m_ingest->step() : m_replay.step();
        if (step.finish && !m_ingest) {
            startIngest();
            return {};
        }
        if (step.finish)
            step.finish->result = merged(m_replay.resultSoFar(), step.finish->result);
        return step;
    }

    QJsonObject progress() const override { return m_ingest ? m_ingest->progress() : m_replay.progress(); }
    QJsonObject resultSoFar() const override
    {
        return merged(m_replay.resultSoFar(), m_ingest ? m_ingest->resultSoFar() : QJsonObject());
    }
    bool isReadingFile() const override { return m_ingest && m_ingest->isReadingFile(); }

private:
    void startIngest()
    {
        const bool all = m_job.request["all"].toBool();
        std::vector<bool> leftOut;
        const auto leaveOut = [&, seed = IngestTask::seedOf(m_job.fileId)](const RecordId& id) {
            // A file has at most one record for each two bytes.
            const auto position = size_t(std::min(id.positionFrom(seed), limits::uploadBytes / 2));
            leftOut.resize(std::max(leftOut.size(), position + 1));
            leftOut[position] = true;
        };
        m_replay.forEachReplayed(leaveOut);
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

ReplayOrder ReplayOrder::from(const QByteArray& text, const Settings& settings, const SchemaSet& schemas)
{
    const QJsonObject request = parseJsonObject(text, "The body");
    const JsonFields fields(request,
                            {"ids", "filter", "as_of", "rate", "dry_run", "set", "remove", "callback", "draft"});
    const JsonFields draft(fields.object("draft"), {"version", "text"});
    ReplayOrder order{deadletters::Selection::fromRequest(request, {"open"}),
                      fields.integer("rate", 1, 1'000'000).value_or(settings.replayRate),
                      fields.flag("dry_run"),
                      repairFrom(fields, view(text)),
                      draft.text("version"),
                      draft.text("text").toUtf8()};
    if (!order.selection.states.isEmpty() && !order.selection.states.contains("open"))
        throw Failure::invalid("state", "Only open dead letters are replayed. Restore the others first.");
    order.selection.states = {"open"};
    if (fields.has("draft") && !order.dryRun)
        throw Failure::invalid("draft", "A draft schema is for a dry run only. To replay under it, save it first.");
    if (fields.has("draft"))
        withDraft(schemas, order.draftVersion, order.draftSchema);
    return order;
}

ReplayTask::ReplayTask(JobContext& context, Job job, ReplayOrder order)
    : m_context(context),
      m_job(std::move(job)),
      m_order(std::move(order)),
      m_draftSchemas(m_order.draftVersion.isEmpty()
                         ? nullptr
                         : withDraft(*context.registry.current(), m_order.draftVersion, m_order.draftSchema)),
      m_counted(context.store, stillToDo(m_order.selection, m_job)),
      m_matches(context.store, stillToDo(m_order.selection, m_job))
{
    loadOutcome();
    m_total = m_outcome.passed + m_outcome.failed();
}

// The letters' histories are the record of what was done, whatever became of the task that did it.
void ReplayTask::loadOutcome()
{
    if (m_order.dryRun || !m_outcomeIsStale)
        return;
    m_context.replayer.recover();
    m_outcome = m_context.store.read([&](Database& database) {
        Outcome outcome;
        Rows rows =
            database.query("SELECT reason, detail, count(DISTINCT seq), event FROM dead_letter_events WHERE job_id = "
                           "? AND event IN ('replayed', 'replay_failed', 'replay_skipped') "
                           "GROUP BY reason, detail, event",
                           {m_job.id});
        while (rows.next()) {
            const auto* reason = std::ranges::find(reasonNames, rows.text(0));
            if (rows.text(3) == "replay_skipped")
                outcome.damaged += rows.integer(2);
            else if (reason == reasonNames.end())
                outcome.passed += rows.integer(2);
            else
                outcome.add({.failures = {{{Reason(reason - reasonNames.begin()), rows.text(1).toStdString()},
                                           rows.integer(2)}}});
        }
        return outcome;
    });
    m_outcomeIsStale = false;
}

void ReplayTask::forEachReplayed(const std::function<void(const RecordId&)>& visit)
{
    m_context.store.read([&](Database& database) {
        for (Rows rows = database.query("SELECT l.id FROM dead_letter_events e JOIN dead_letters l ON l.seq = e.seq "
                                        "WHERE e.job_id = ? AND e.event = 'replayed'",
                                        {m_job.id});
             rows.next();)
            visit(RecordId::fromString(rows.text(0)));
    });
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
        m_context.table.note(m_job.id, "waiting", QString("Waiting %1 s: %2").arg(wait.count()).arg(why));
    ++m_backOffs;
    return {.wait = wait};
}

Step ReplayTask::step()
{
    if (!m_counted.atEnd())
        return count();
    loadOutcome();
    if (m_batch.empty() && m_matches.atEnd()) {
        const QString message = formatCount(m_outcome.passed) + (m_order.dryRun ? " would pass, " : " replayed, ") +
                                formatCount(m_outcome.failed()) + (m_order.dryRun ? " would fail." : " failed again.");
        return {.finish = JobResult{JobOutcome::Succeeded, resultSoFar(), message, {}}};
    }
    const deadletters::ReplayOptions options{m_draftSchemas ? m_draftSchemas : m_context.registry.current(),
                                             m_order.repair};
    if (m_batch.empty())
        m_batch = m_matches.next(m_order.dryRun || !m_order.selection.text.isEmpty()
                                     ? std::min(largestBatch, m_order.dryRun ? largestBatch : m_order.rate)
                                     : std::clamp<qint64>(m_order.rate / 10, 1, largestBatch));
    if (m_order.dryRun || m_batch.empty()) {
        m_outcome.add(m_context.replayer.tryOut(m_batch, options));
        m_batch.clear();
        return {};
    }

    if (!m_context.breakerIsClosed())
        return backOff("the breaker is not closed.");
    if (const std::optional<Failure> obstacle =
            m_context.spool.queue().isSaturated() ? queueSaturated() : m_context.spool.obstacle())
        return backOff(obstacle->message());
    const auto started = Steady::now();
    try {
        m_outcomeIsStale = true;
        m_outcome.add(
            m_context.replayer.replay(m_batch, m_order.selection.asOf.value_or(0), options,
                                      {"replayed", m_job.actor, m_job.id}, [&](Database& database, Outcome total) {
                                          total.add(m_outcome);
                                          JobTable::report(database, m_job.id, progressWith(total), resultWith(total));
                                      }));
        m_outcomeIsStale = false;
    } catch (const Failure& failure) {
        m_context.replayer.recover();
        return backOff(failure.message());
    }
    m_backOffs = 0;
    // Lost time is made up only a little, so that a pause is not followed by a burst.
    m_nextBatchAt = std::max(m_nextBatchAt, started - 20ms) +
                    std::chrono::microseconds(std::ssize(m_batch) * 1'000'000 / m_order.rate);
    m_batch.clear();
    return {.wait = m_matches.atEnd() ? 0ms : std::chrono::floor<Millis>(m_nextBatchAt - Steady::now())};
}

QJsonObject ReplayTask::progressWith(const Outcome& outcome) const
{
    const char* phase = !m_counted.atEnd() ? "counting"
                        : m_backOffs > 0   ? "waiting"
                        : m_order.dryRun   ? "checking"
                                           : "replaying";
    return progressOf(phase, outcome.passed + outcome.failed(), m_total, "dead letters");
}

QJsonObject ReplayTask::resultWith(const Outcome& outcome) const
{
    std::vector<std::pair<std::pair<Reason, std::string>, qint64>> commonest(outcome.failures.begin(),
                                                                             outcome.failures.end());
    std::ranges::stable_sort(commonest, std::greater(), [](const auto& failure) { return failure.second; });
    commonest.resize(std::min(commonest.size(), listedFailures));
    QJsonArray failures = toJsonArray(commonest, [](const auto& failure) {
        return QJsonObject{{"reason", nameOf(failure.first.first)},
                           {"detail", QString::fromStdString(failure.first.second)},
                           {"count", failure.second}};
    });
    if (outcome.damaged > 0)
        failures.prepend(QJsonObject{{"reason", nameOf(FailureCode::PayloadDamaged)},
                                     {"detail", "the payload is damaged in the store; the dead letter stays as it is"},
                                     {"count", outcome.damaged}});
    return {{m_order.dryRun ? "would_pass" : "replayed", outcome.passed},
            {m_order.dryRun ? "would_fail" : "failed", outcome.failed()},
            {"failures", failures}};
}

std::unique_ptr<Task> makeReparseTask(JobContext& context, const Job& job)
{
    return std::make_unique<ReparseTask>(context, job);
}

} // namespace forebay::jobs
