#pragma once

#include "config/settings.h"
#include "telemetry/status_snapshot.h"

namespace forebay {

struct Check
{
    QString subject;
    // What was found, if nothing is wrong.
    QString summary;
    std::vector<Problem> problems;
};

// Looks at what a gateway with these settings would meet, and changes nothing. If one `isRunning`, it may have been
// given settings of its own, so only what these name is looked at.
std::vector<Check> diagnose(const Settings& settings, bool isRunning);

} // namespace forebay
