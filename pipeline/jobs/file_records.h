#pragma once

#include "jobs/task.h"

namespace forebay::jobs {

// Reads an upload to its end, a step at a time, if only that can show whether its text is right.
class FileVerifier
{
public:
    FileVerifier(JobContext& context, const QString& fileId);

    // Reads about `bytes`, and returns whether that was all. Throws a Failure if the file is broken, or over a limit.
    bool advance(qint64 bytes);
    qint64 bytesRead() const { return m_bytesRead; }

private:
    qint64 m_bytesRead = 0;
    ByteSourcePtr m_text;
};

// The records of an uploaded file, from its start.
class FileRecords
{
public:
    FileRecords(JobContext& context, const QString& fileId);

    // Throws a Failure if the file is broken, or over a limit.
    std::optional<ScannedRecord> next();

    Gate& gate() { return m_gate; }
    // The number of records given so far.
    qint64 count() const { return m_count; }
    qint64 textBytes() const { return m_reader.text().offset(); }
    // Of the file as it was uploaded.
    qint64 bytesRead() const { return m_bytesRead; }

private:
    qint64 m_bytesRead = 0;
    qint64 m_count = 0;
    Gate m_gate;
    RecordReader m_reader;
};

} // namespace forebay::jobs
