#pragma once

#include <QDateTime>
#include <QJsonValue>

#include <chrono>
#include <functional>
#include <optional>

namespace forebay {

using namespace std::chrono_literals;

using Millis = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Millis>;
// For intervals within one run, which a step of the wall clock must not disturb.
using Steady = std::chrono::steady_clock;
// Code that schedules hours ahead takes one of these, so that a test can run its real schedule.
using Clock = std::function<Timestamp()>;

inline Timestamp wallClock()
{
    return std::chrono::time_point_cast<Millis>(std::chrono::system_clock::now());
}

// The wall clock may have been stepped since the start, and either side of the step may be the right one. What must
// not expire early is stamped with the latest that it can be now, and judged by the earliest.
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
QJsonValue timeOrNull(std::optional<Timestamp> time);
// RFC 3339; a time without a zone is ambiguous and gives nothing.
std::optional<Timestamp> parseTime(const QString& text);

} // namespace forebay
