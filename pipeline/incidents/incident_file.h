// incidents.json: what must outlast a restart, and cannot wait for the store, which may be the very thing that is
// wrong.
#pragma once

#include "incidents/tracker.h"

namespace forebay::incidents {

struct EndedIncident : protocol::Incident
{
    bool isInStore = false;
};
BOOST_DESCRIBE_STRUCT(EndedIncident, (protocol::Incident), (isInStore))

// An alert that is not in the outbox yet.
struct QueuedAlert
{
    protocol::CallbackEvent event{};
    protocol::Incident incident;
    // Set once it has been delivered without the outbox.
    protocol::Nullable<protocol::CallbackAttempt> delivery;
};
BOOST_DESCRIBE_STRUCT(QueuedAlert, (), (event, incident, delivery))

struct IncidentFile
{
    int format = 1;
    std::vector<OpenIncident> open;
    // These two have the oldest first.
    std::vector<EndedIncident> ended;
    std::vector<QueuedAlert> alerts;

    // Empty if there is none, or it is damaged. Throws a Failure for a newer format.
    static IncidentFile read(const QString& dataDir);
    // Only logs a failure: an alert about a full disk must still get out.
    void write(const QString& dataDir) const;
    // Drops the oldest, of what has no bound of its own.
    void trim();
};
BOOST_DESCRIBE_STRUCT(IncidentFile, (), (format, open, ended, alerts))

} // namespace forebay::incidents
