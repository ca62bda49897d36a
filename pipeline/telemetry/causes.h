// What is wrong at one moment, with the objectives and problems of one cause taken together. Incidents follow these.
#pragma once

#include "telemetry/objectives.h"

namespace forebay {

struct Cause
{
    QString key;
    // Else it is not yet sure, or is over but for what it left behind. That keeps an incident open, and opens none.
    bool isActive = false;
    QString name;
    protocol::Severity severity{};
    QString summary;
    QString source;
    // How long it must have been active to open an incident.
    Millis delay{};
    // Set if every gateway of a fleet sees it, from this same time on.
    std::optional<Timestamp> fleetWideSince;
    // Whether refusals and the backlog are its doing.
    bool holdsUpRecords = false;
    qint64 lostToDamage = 0;
};

struct Observation
{
    Timestamp time;
    std::vector<Cause> causes;
    // Since the gateway's start.
    qint64 refusedRequests = 0;
    qint64 evicted = 0;
    qint64 spoolRecords = 0;
    bool hasBacklog = false;

    static Observation of(const ObjectiveInputs& inputs, const ObjectiveWatch& watch);
};

} // namespace forebay
