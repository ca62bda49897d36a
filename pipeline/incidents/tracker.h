#pragma once

#include "protocol/incidents.h"
#include "telemetry/causes.h"

namespace forebay::incidents {

using protocol::operator==;

struct OpenIncident : protocol::Incident
{
    QString causeKey;
    Timestamp lastActiveAt;
    bool holdsUpRecords = false;
    // Of the times that its cause came back soon after an incident had ended.
    int relapses = 0;
};
BOOST_DESCRIBE_STRUCT(OpenIncident, (protocol::Incident), (causeKey, lastActiveAt, holdsUpRecords, relapses))

// Opens an incident for each cause, adds up what it costs, and ends it once the cause has stayed away. A cause that
// keeps coming back must stay away ever longer, so it makes one long incident and not a flood of alerts.
class Tracker
{
public:
    struct Change
    {
        protocol::CallbackEvent event{};
        protocol::Incident incident;
    };

    // `open` are those of the last run.
    Tracker(QString gatewayId, const std::vector<OpenIncident>& open);

    // To be called about once a second. An incident that becomes more severe fires again.
    std::vector<Change> observe(const Observation& seen);
    std::vector<OpenIncident> open() const;

private:
    struct Followed
    {
        // It has no id until it is opened.
        OpenIncident incident;
        Millis activeFor{};
        Millis absentFor{};
    };

    struct LastEnd
    {
        Timestamp time;
        int relapses = 0;
    };

    // Returns whether it fires.
    bool follow(Followed& followed, const Cause& cause, Timestamp now, Millis elapsed) const;
    void addCosts(OpenIncident& incident, const Cause* cause, const Observation& seen) const;

    const QString m_gatewayId;
    std::map<QString, Followed> m_followed;
    std::map<QString, LastEnd> m_lastEnds;
    Observation m_before;
};

} // namespace forebay::incidents
