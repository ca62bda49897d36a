#include "commands/send_report.h"

#include "base/format.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using capture::HashSource;

constexpr size_t printedRejections = 20;
constexpr size_t listedInJson = 1000;

QString placeOf(const QString& file, qint64 line)
{
    return file + ':' + QString::number(line);
}

void countFingerprint(FingerprintCounts& counts, const capture::Item& item, const QString& file)
{
    if (item.hashSource == HashSource::QueryId)
        ++counts.queryId;
    if (item.hashSource != HashSource::QueryText && item.hashSource != HashSource::Plan)
        return;
    const bool fromPlan = item.hashSource == HashSource::Plan;
    // Said at the first, since a follower has no end at which to say it.
    if (++(fromPlan ? counts.plan : counts.queryText) == 1)
        tell(placeOf(file, item.line) + ": note: no query id, so the fingerprint falls back to the " +
             (fromPlan ? "plan" : "query text") +
             ", with its literals masked (the plan keeps them, unless --mask is given). --query-hash sets one. "
             "PostgreSQL puts its own in "
             "the plan with compute_query_id = on and VERBOSE, but auto_explain does so only from version 16.");
}

void listRejection(SendSummary& summary, const InputRejection& rejection)
{
    if (summary.rejections.size() < printedRejections)
        tell(placeOf(rejection.file, rejection.line) + ": rejected, " + nameOf(rejection.reason) + ": " +
             escapeControls(rejection.detail));
    if (summary.rejections.size() < listedInJson)
        summary.rejections.push_back(rejection);
}

} // namespace

void SendReport::found(const capture::Item& item, const QString& file)
{
    if (!item.assumption.isEmpty() && std::exchange(m_lastAssumption, item.assumption) != item.assumption)
        tell(placeOf(file, item.line) + ": note: " + item.assumption);
    m_summary.change([&](SendSummary& summary) {
        ++summary.found;
        if (item.problem.isEmpty()) {
            countFingerprint(summary.fingerprints, item, file);
            return;
        }
        ++summary.unreadable;
        tell(placeOf(file, item.line) + ": " + item.problem);
        if (summary.problems.size() < listedInJson)
            summary.problems.push_back({file, item.line, item.problem});
    });
}

void SendReport::failed(const QString& file, const QString& why)
{
    tell(file + ": " + why);
    m_hasFailed = true;
    m_summary.change([&](SendSummary& summary) { summary.problems.push_back({file, std::nullopt, why}); });
}

void SendReport::rejected(const InputRejection& rejection)
{
    m_summary.change([&](SendSummary& summary) {
        ++summary.rejected;
        listRejection(summary, rejection);
    });
}

void SendReport::answered(const Batch& batch, const protocol::Receipt& receipt)
{
    m_summary.change([&](SendSummary& summary) {
        summary.accepted += receipt.accepted;
        summary.rejected += receipt.rejected;
        summary.sampledOut += receipt.sampledOut.value_or(0);
        for (const protocol::RejectedRecord& rejection : receipt.rejections) {
            const Batch::SourcePosition& place = batch.placeOf(rejection.line);
            listRejection(summary,
                          {place.file, place.line, rejection.reason, rejection.detail, rejection.deadLetterId});
        }
    });
}

qint64 SendReport::plans() const
{
    return m_summary.with([](const SendSummary& summary) { return summary.found; });
}

QString SendReport::brief() const
{
    return m_summary.with([](const SendSummary& summary) {
        return formatCount(summary.found, "plan") + " found: " + formatCount(summary.accepted) + " accepted, " +
               formatCount(summary.rejected) + " rejected" +
               (summary.sampledOut > 0 ? ", " + formatCount(summary.sampledOut) + " sampled out by an operator's rule"
                                       : "") +
               (summary.unreadable > 0 ? ", " + formatCount(summary.unreadable) + " unreadable." : ".");
    });
}

Exit SendReport::close(const Invocation& invocation, bool wasDryRun) const
{
    const SendSummary summary = m_summary.get();
    if (wasDryRun) // standard output is the envelopes'
        tell(formatCount(summary.found, "plan") + " found, " + formatCount(summary.unreadable) + " unreadable" +
             (summary.rejected > 0 ? ", " + formatCount(summary.rejected) + " would be rejected" : "") +
             ". Nothing was sent.");
    else
        invocation.show(summary, [&] {
            print(brief() + (summary.rejected > 0 ? " What was rejected is kept: forebay dlq list" : ""));
        });

    if (m_hasFailed || (summary.unreadable > 0 && summary.unreadable == summary.found))
        return Exit::Failed;
    return summary.rejected + summary.unreadable > 0 ? Exit::SomeRejected : Exit::Done;
}

} // namespace forebay::commands
