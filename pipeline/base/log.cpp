#include "base/log.h"

#include "base/clock.h"
#include "base/format.h"
#include "base/json.h"

#include <QSysInfo>

#include <cstdio>
#include <map>
#include <mutex>
#include <poll.h>
#include <unistd.h>

namespace forebay::log {
namespace {

constexpr int linesPerPeriod = 30;
constexpr auto throttlePeriod = 10s;

struct Throttle
{
    Steady::time_point periodStart;
    int written = 0;
    qint64 suppressed = 0;
};

struct Logger
{
    std::mutex mutex;
    Format format = Format::Off;
    QJsonObject identity;
    std::map<std::string_view, Throttle> throttles;
};

Logger& logger()
{
    static Logger instance;
    return instance;
}

// A reader that has stalled must not stall the spool's thread with it.
bool errorOutputHasRoom()
{
    pollfd watched{STDERR_FILENO, POLLOUT, 0};
    return ::poll(&watched, 1, 0) > 0;
}

QString levelName(Level level)
{
    return level == Level::Info ? "info" : level == Level::Warning ? "warning" : "error";
}

QByteArray textLine(Level level, const char* event, const QJsonObject& fields)
{
    QString line = formatTime(wallClock()) + ' ' + levelName(level).toUpper().leftJustified(8) + event;
    for (auto field = fields.begin(); field != fields.end(); ++field)
        line += ' ' + field.key() + '=' + escapeControls(toJsonText(field.value()));
    return line.toUtf8();
}

QByteArray jsonLine(Level level, const char* event, QJsonObject fields, const QJsonObject& identity)
{
    fields.insert("time", formatTime(wallClock()));
    fields.insert("level", levelName(level));
    fields.insert("event", event);
    return toJsonText(merged(fields, identity));
}

} // namespace

void configure(Format format, const QString& gatewayId)
{
    const std::scoped_lock lock(logger().mutex);
    logger().format = format;
    logger().identity = {{"gateway_id", textOrNull(gatewayId)}, {"host", QSysInfo::machineHostName()}};
}

void write(Level level, const char* event, const std::function<QJsonObject()>& fields)
{
    Logger& state = logger();
    const std::scoped_lock lock(state.mutex);
    if (state.format == Format::Off)
        return;
    Throttle& throttle = state.throttles[event];
    if (const auto now = Steady::now(); now - throttle.periodStart >= throttlePeriod) {
        throttle.periodStart = now;
        throttle.written = 0;
    }
    if (throttle.written == linesPerPeriod || !errorOutputHasRoom()) {
        ++throttle.suppressed;
        return;
    }
    ++throttle.written;

    QJsonObject all = fields();
    if (throttle.suppressed > 0)
        all.insert("suppressed", std::exchange(throttle.suppressed, 0));
    const QByteArray line =
        (state.format == Format::Text ? textLine(level, event, all) : jsonLine(level, event, all, state.identity)) +
        '\n';
    std::ignore = std::fwrite(line.constData(), 1, size_t(line.size()), stderr);
}

} // namespace forebay::log
