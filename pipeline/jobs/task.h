#pragma once

#include "deadletters/replayer.h"
#include "jobs/job_table.h"
#include "jobs/uploads.h"

namespace forebay::jobs {

// What jobs work with.
struct JobContext
{
    const Settings& settings;
    Store& store;
    Spool& spool;
    Registry& registry;
    JobTable& table;
    Uploads& uploads;
    deadletters::Replayer& replayer;
    std::function<bool()> breakerIsClosed;
};

struct JobResult
{
    JobOutcome outcome = JobOutcome::Succeeded;
    QJsonObject result;
    QString message;
    // Runs in the transaction that ends the job.
    std::function<void(Database&)> alongside;

    static JobResult failed(QJsonObject result, const Failure& failure)
    {
        result["error_type"] = forebay::nameOf(failure.code());
        result["message"] = failure.message();
        return {JobOutcome::Failed, result, failure.message(), {}};
    }
};

struct Step
{
    Millis wait{};
    std::optional<JobResult> finish;
};

// A job at work. All jobs of a gateway share one thread, so each does a little at a time.
class Task
{
public:
    Task() = default;
    virtual ~Task() = default;
    Q_DISABLE_COPY_MOVE(Task)

    // After a Failure that is worth retrying it is called again; any other fails the job.
    virtual Step step() = 0;

    // `done` of `total`, in `unit`, and a `phase`.
    virtual QJsonObject progress() const = 0;
    virtual QJsonObject resultSoFar() const = 0;
    // Files are read into the spool one at a time, in the order of their jobs, to keep each fingerprint's order.
    virtual bool isReadingFile() const { return false; }
};

inline QJsonObject progressOf(const QString& phase, qint64 done, qint64 total, const QString& unit)
{
    return {{"phase", phase}, {"done", done}, {"total", total}, {"unit", unit}};
}

} // namespace forebay::jobs
