#pragma once

#include "base/worker.h"
#include "commands/batch.h"
#include "commands/command.h"

namespace forebay::commands {

// What `send` has found and what became of it, for the user. Thread-safe.
class SendReport
{
public:
    void found(const capture::Item& item, const QString& file);
    // Something that is not about one plan, such as a file that cannot be read.
    void failed(const QString& file, const QString& why);
    void answered(const Batch& batch, const QJsonObject& reply);

    qint64 plans() const;
    QString brief() const;
    Exit close(const Invocation& invocation, bool wasDryRun) const;

private:
    struct Counts
    {
        qint64 found = 0;
        qint64 accepted = 0;
        qint64 rejected = 0;
        qint64 unreadable = 0;
        qint64 failures = 0;
        std::map<capture::HashSource, qint64> hashSources;
        QJsonArray problems;
        QJsonArray rejections;
    };

    Guarded<Counts> m_figures;
};

} // namespace forebay::commands
