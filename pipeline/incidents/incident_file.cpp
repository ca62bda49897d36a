#include "incidents/incident_file.h"

#include "base/files.h"
#include "protocol/codec.h"

#include <QFile>

namespace forebay::incidents {
namespace {

// These can be listed while the store is away.
constexpr size_t keptOnceStored = 50;
constexpr size_t mostWaiting = 1000;

QString filePath(const QString& dataDir)
{
    return dataDir + "/incidents.json";
}

} // namespace

IncidentFile IncidentFile::read(const QString& dataDir)
{
    const QString path = filePath(dataDir);
    const auto file = QFile::exists(path) ? protocol::decode<IncidentFile>(readFile(path)) : IncidentFile();
    if (file.format > IncidentFile().format)
        throw Failure(Status::Internal, FailureCode::NewerFormat,
                      path + " was written by a newer Forebay. It was left untouched: upgrade this Forebay.");
    return file;
}

void IncidentFile::write(const QString& dataDir) const
{
    try {
        replacePrivateFile(filePath(dataDir), protocol::encode(*this));
    } catch (const Failure& failure) {
        log::warning("incidents_not_saved", {{"error", failure.message()}});
    }
}

void IncidentFile::trim()
{
    while (ended.size() > (ended.empty() || ended.front().isInStore ? keptOnceStored : mostWaiting))
        ended.erase(ended.begin());
    if (alerts.size() > mostWaiting)
        alerts.erase(alerts.begin(), alerts.end() - mostWaiting);
}

} // namespace forebay::incidents
