#pragma once

#include "deadletters/replayer.h"
#include "jobs/job_table.h"
#include "jobs/uploads.h"
#include "sources/containment.h"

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
    sources::Containment& containment;
    std::function<bool()> breakerIsClosed;
};

struct JobEnd
{
    JobStatus status = JobStatus::Succeeded;
    protocol::JobResult result;
    QString message;
    // Runs in the transaction that ends the job.
    std::function<void(Database&)> inSameTransaction;

    static JobEnd failed(protocol::JobResult result, const Failure& failure)
    {
        result.errorType = failure.code();
        result.message = failure.message();
        return {JobStatus::Failed, result, failure.message(), {}};
    }
};

struct Step
{
    Millis wait{};
    std::optional<JobEnd> end;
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

    virtual protocol::JobProgress progress() const = 0;
    virtual protocol::JobResult resultSoFar() const = 0;
    // A source's files are read one at a time, in the order of their jobs, to keep each fingerprint's order.
    virtual bool isReadingFile() const { return false; }
};

inline protocol::JobProgress progressInFile(protocol::JobPhase phase, qint64 bytesRead, qint64 size)
{
    return {phase, bytesRead, size, protocol::ProgressUnit::Bytes};
}

} // namespace forebay::jobs
