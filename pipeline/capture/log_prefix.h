#pragma once

#include "base/clock.h"

#include <QHash>
#include <QTimeZone>

namespace forebay::capture {

// What a PostgreSQL log says around a plan.
struct LogContext
{
    std::optional<Timestamp> time;
};

// Finds the time in the start of a log line, whatever log_line_prefix is.
class LogPrefixReader
{
public:
    // `zone` is the server's log_timezone, if the user has named it.
    explicit LogPrefixReader(const QTimeZone& zone = {}) : m_zone(zone) {}

    // Throws a Failure if the time's zone could be more than one.
    LogContext read(std::string_view prefix);

private:
    int offsetOf(const QString& zoneName, Timestamp local);

    QTimeZone m_zone;
    QHash<QString, int> m_offsets; // by abbreviation
};

} // namespace forebay::capture
