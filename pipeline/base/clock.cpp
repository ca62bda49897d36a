#include "base/clock.h"

#include <QTimeZone>

#include <atomic>

namespace forebay {
namespace {

constinit std::atomic<Millis::rep> skippedMillis = 0;
const Timestamp wallAtStart = wallClock();
const Steady::time_point steadyAtStart = Steady::now();

Timestamp unsteppedNow()
{
    return wallAtStart + std::chrono::floor<Millis>(uptime());
}

} // namespace

Millis skippedTime()
{
    return Millis(skippedMillis.load());
}

std::chrono::system_clock::time_point preciseWallClock()
{
    return std::chrono::system_clock::now() + skippedTime();
}

Steady::time_point Steady::now()
{
    return std::chrono::steady_clock::now() + skippedTime();
}

void Steady::skip(Millis time)
{
    skippedMillis += time.count();
}

Steady::duration uptime()
{
    return Steady::now() - steadyAtStart;
}

Timestamp earliestNow()
{
    return std::min(wallClock(), unsteppedNow());
}

Timestamp latestNow()
{
    return std::max(wallClock(), unsteppedNow());
}

QDateTime toDateTime(Timestamp time)
{
    return QDateTime::fromMSecsSinceEpoch(epochMillis(time), QTimeZone::utc()).toUTC();
}

QString formatTime(Timestamp time)
{
    return toDateTime(time).toString(Qt::ISODateWithMs);
}

} // namespace forebay
