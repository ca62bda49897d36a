#include "api/lifecycle.h"

#include "base/failure.h"
#include "base/files.h"

#include <QFile>

namespace forebay {
namespace {

// Empty, so that it can be made on a full disk.
QString drainMarker(const QString& dataDir)
{
    return dataDir + "/draining";
}

} // namespace

Lifecycle::Lifecycle(const QString& dataDir) : m_dataDir(dataDir), m_draining(QFile::exists(drainMarker(dataDir))) {}

bool Lifecycle::setDraining(bool draining)
{
    const std::scoped_lock lock(m_changing);
    if (draining == m_draining)
        return false;
    QFile marker(drainMarker(m_dataDir));
    if (draining)
        replacePrivateFile(marker.fileName(), {});
    else if (marker.exists() && !marker.remove())
        throw Failure::storage("Cannot remove " + marker.fileName() + ": " + marker.errorString() + ".");
    syncToDisk(m_dataDir);
    m_draining = draining;
    return true;
}

std::shared_ptr<void> Lifecycle::admitRequest()
{
    // Counted before the check, so that a drain sees either this request or its refusal.
    ++m_admitted;
    std::shared_ptr<void> counted(nullptr, [this](void*) { --m_admitted; });
    if (stopping)
        throw Failure(Status::Unavailable, FailureCode::Stopping,
                      "The gateway is stopping. Nothing was stored: retry, here or at another.");
    if (isDraining())
        throw Failure(Status::Unavailable, FailureCode::Draining,
                      "The gateway is being drained, and takes nothing new. Nothing was stored: send to another.");
    return counted;
}

} // namespace forebay
