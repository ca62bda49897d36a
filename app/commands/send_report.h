#pragma once

#include "base/worker.h"
#include "commands/batch.h"
#include "commands/command.h"

namespace forebay::commands {

// Where the fingerprints of wrapped plans came from.
struct FingerprintCounts
{
    qint64 queryId = 0;
    qint64 queryText = 0;
    qint64 plan = 0;
};
BOOST_DESCRIBE_STRUCT(FingerprintCounts, (), (queryId, queryText, plan))

struct InputProblem
{
    QString file;
    protocol::Nullable<qint64> line;
    QString message;
};
BOOST_DESCRIBE_STRUCT(InputProblem, (), (file, line, message))

struct InputRejection
{
    QString file;
    qint64 line = 0;
    Reason reason{};
    QString detail;
    protocol::Nullable<QString> deadLetterId;
};
BOOST_DESCRIBE_STRUCT(InputRejection, (), (file, line, reason, detail, deadLetterId))

// The output of `send --json`.
struct SendSummary
{
    qint64 found = 0;
    qint64 accepted = 0;
    qint64 rejected = 0;
    qint64 sampledOut = 0;
    qint64 unreadable = 0;
    FingerprintCounts fingerprints;
    std::vector<InputProblem> problems;
    std::vector<InputRejection> rejections;
};
BOOST_DESCRIBE_STRUCT(SendSummary, (),
                      (found, accepted, rejected, sampledOut, unreadable, fingerprints, problems, rejections))

// What `send` has found and what became of it, for the user. Thread-safe.
class SendReport
{
public:
    void found(const capture::Item& item, const QString& file);
    // Something that is not about one plan, such as a file that cannot be read.
    void failed(const QString& file, const QString& why);
    // By a dry run.
    void rejected(const InputRejection& rejection);
    void answered(const Batch& batch, const protocol::Receipt& receipt);

    qint64 plans() const;
    QString brief() const;
    Exit close(const Invocation& invocation, bool wasDryRun) const;

private:
    Guarded<SendSummary> m_summary;
    // Only found() uses it.
    QString m_lastAssumption;
    std::atomic<bool> m_hasFailed = false;
};

} // namespace forebay::commands
