#pragma once

#include "jobs/file_records.h"

#include <deque>

namespace forebay::jobs {

// The marks that say how far a job has read, and how far any job has read a file.
QString positionKey(const QString& jobId);
QString fileKey(const QString& fileId);

// Reads a file into the spool, and ends once the broker has it all. Its place in the file commits with each batch, and
// a record's id follows from the file and its position, so after a crash it goes on with no record twice.
class IngestTask : public Task
{
public:
    enum class From { WhereItStopped, TheStart };

    // `leftOut` marks positions that are not to be sent.
    IngestTask(JobContext& context, Job job, From from, std::vector<bool> leftOut = {});

    Step step() override;
    protocol::JobProgress progress() const override;
    protocol::JobResult resultSoFar() const override;
    bool isReadingFile() const override { return m_phase != Phase::Delivering; }

    static RecordId seedOf(const QString& fileId);

private:
    enum class Phase { Verifying, DetectingFormat, Reading, Delivering };

    struct ReadPosition
    {
        qint64 next = 0;
        qint64 accepted = 0;
        qint64 rejected = 0;
    };

    // What must be acknowledged before a batch counts as delivered.
    struct Checkpoint
    {
        std::map<LaneId, Sequence> lanes;
        qint64 bytes = 0;
    };

    void read();
    void verify();
    void detectFormat();
    void readBatch();
    void storeBatch();
    void addCheckpoint(const std::function<bool(const Lane&)>& matters, qint64 bytes);
    qint64 bytesInFlight();
    Step waitForBroker();
    std::optional<Failure> loss();
    JobEnd finish();
    JobEnd finishBrokenFile(const Failure& failure);

    JobContext& m_context;
    const Job m_job;
    const std::array<QByteArray, 6> m_originTexts;
    const std::vector<bool> m_leftOut;
    const qint64 m_fileSize;
    const qint64 m_flightBytes;

    Phase m_phase = Phase::Verifying;
    std::unique_ptr<FileVerifier> m_verifier;
    std::unique_ptr<FileRecords> m_file;
    qint64 m_bytesRead = 0;
    qint64 m_furthest = 0;
    ReadPosition m_stored;
    qint64 m_refused = 0;

    // Read and not yet stored.
    ReadPosition m_read;
    std::vector<Record> m_batch;
    std::deque<QByteArray> m_batchTexts;
    qint64 m_batchBytes = 0;
    bool m_atEnd = false;
    std::optional<Failure> m_broken;

    std::deque<Checkpoint> m_checkpoints;
    Millis m_pause{};
    bool m_isLimited = false;
};

} // namespace forebay::jobs
