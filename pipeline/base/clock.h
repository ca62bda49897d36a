#pragma once

#include <QDateTime>

#include <chrono>
#include <optional>

namespace forebay {

using namespace std::chrono_literals;

using Millis = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Millis>;

// The program reads the time from these alone. Tests move both on together, with Worker::advanceTime().
std::chrono::system_clock::time_point preciseWallClock();

inline Timestamp wallClock()
{
    return std::chrono::time_point_cast<Millis>(preciseWallClock());
}

// For intervals within one run, which a step of the wall clock must not disturb.
class Steady
{
public:
    using duration = std::chrono::steady_clock::duration;     // NOLINT(readability-identifier-naming): the standard's
    using time_point = std::chrono::steady_clock::time_point; // NOLINT(readability-identifier-naming)

    static time_point now();

private:
    friend class Worker;
    static void skip(Millis time);
};

// By how much tests have moved the clock on, to be added to a time that comes from elsewhere.
Millis skippedTime();

// The earlier and the later of the wall clock and (start time + uptime), which differ after a step of the clock. Stamp
// with latestNow() and test expiry with earliestNow(), so that nothing expires early.
Timestamp earliestNow();
Timestamp latestNow();
Steady::duration uptime();

constexpr qint64 epochMillis(Timestamp time)
{
    return time.time_since_epoch().count();
}

constexpr Timestamp fromEpochMillis(qint64 millis)
{
    return Timestamp(Millis(millis));
}

template <typename Duration>
constexpr double toSeconds(Duration duration)
{
    return std::chrono::duration<double>(duration).count();
}

QDateTime toDateTime(Timestamp time);
QString formatTime(Timestamp time);

} // namespace forebay
