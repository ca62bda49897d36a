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

} // namespace forebay
