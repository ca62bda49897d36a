#pragma once

#include "telemetry/history.h"

namespace forebay {

// In seconds, if the backlog goes on as it has. Neither is known while records only wait for their batch.
struct Forecast
{
    std::optional<double> fullIn;
    std::optional<double> drainedIn;

    static Forecast of(const StatusSnapshot& now, const History& history, Millis flushInterval);
};

// Whether records have waited for longer than their batch takes.
bool hasBacklog(const StatusSnapshot& now, Millis flushInterval);

} // namespace forebay
