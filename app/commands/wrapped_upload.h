#pragma once

#include "commands/send_report.h"

#include <QTemporaryDir>

namespace forebay::commands {

// The file that `jobs submit` uploads: the user's, or a private copy with its plans wrapped as `send` wraps them.
class WrappedUpload
{
public:
    // Throws a Failure if raw output holds no plan that can be read.
    WrappedUpload(const Invocation& invocation, const QString& path);

    const QString& path() const { return m_path; }
    // Each has been named on standard error.
    bool leftPlansOut() const { return m_leftPlansOut; }

private:
    std::optional<QTemporaryDir> m_directory;
    QString m_path;
    bool m_leftPlansOut = false;
};

} // namespace forebay::commands
