#include "client/job_summary.h"

#include "base/format.h"

namespace forebay::client {

QString describeProgress(const protocol::Job& job)
{
    const protocol::JobProgress& progress = job.progress;
    if (!progress.phase)
        return "waiting for its turn";
    const auto amount = [&](const std::optional<qint64>& number) {
        return progress.unit == protocol::ProgressUnit::Bytes ? formatBytes(number.value_or(0))
                                                              : formatCount(number.value_or(0));
    };
    return nameOf(*progress.phase) +
           (progress.total ? ", " + amount(progress.done) + " of " + amount(progress.total) : "") +
           (progress.waitingFor ? ": " + *progress.waitingFor : "");
}

QString describeResult(const protocol::Job& job)
{
    const protocol::JobResult& result = job.resultJson;
    if (result.message)
        return *result.message;
    QStringList parts;
    const auto add = [&](const std::optional<qint64>& count, const char* what) {
        if (count)
            parts += formatCount(*count) + ' ' + what;
    };
    add(result.replayed, "replayed");
    add(result.failed, "failed again");
    add(result.accepted, "accepted");
    add(result.rejected, "rejected");
    add(result.wouldPass, "would pass");
    add(result.wouldFail, "would fail");
    return parts.join(", ");
}

} // namespace forebay::client
