#include "telemetry/forecast.h"

#include <cmath>

namespace forebay {
namespace {

// Long enough to even out senders that batch, and short enough to follow one that has been limited.
constexpr auto growthWindow = 30s;
constexpr auto drainWindow = 3s;
constexpr double usualDelaySeconds = 3;

} // namespace

bool hasBacklog(const StatusSnapshot& now, Millis flushInterval)
{
    return now.spoolOldestAgeSeconds > toSeconds(flushInterval) + usualDelaySeconds;
}

Forecast Forecast::of(const StatusSnapshot& now, const History& history, Millis flushInterval)
{
    if (!hasBacklog(now, flushInterval))
        return {};
    const auto slope = [&](qint64 Sample::* level, Millis window) {
        const Millis elapsed = history.latest().time - history.before(window).time;
        return elapsed > 0ms ? double(history.increase(level, window)) / toSeconds(elapsed) : 0;
    };
    if (const double perSecond = slope(&Sample::spoolRecords, drainWindow); perSecond < 0)
        return {.drainedIn = std::ceil(double(now.spoolRecords) / -perSecond)};
    // Not from before the backlog began, which would flatten the slope.
    const Millis backlogAge(qint64(now.spoolOldestAgeSeconds * 1000));
    if (const double perSecond = slope(&Sample::spoolBytes, std::min<Millis>(growthWindow, backlogAge - 1500ms));
        perSecond > 0)
        return {.fullIn = std::round(double(now.spoolRoomBytes) / perSecond)};
    return {};
}

} // namespace forebay
