#pragma once

#include "capture/log_record.h"
#include "capture/raw_plan.h"

#include <QHash>
#include <QRegularExpression>
#include <QTimeZone>

namespace forebay::capture {

// Finds the time and the origin in the start of a log line, whatever log_line_prefix is, and in what carried the line.
class LogPrefixReader
{
public:
    // The server's log_timezone and log_line_prefix, if the user has named them.
    explicit LogPrefixReader(const QTimeZone& zone = {}, const QString& linePrefix = {});

    // Throws a Failure if the time's zone could be more than one.
    LogContext read(std::string_view prefix, const RecordFields& carrier);

private:
    enum class TimeSource { Server, Carrier };

    std::optional<Timestamp> timeIn(const QString& text, TimeSource source);
    std::optional<Timestamp> syslogTimeIn(const QString& text, QString& assumption) const;
    PlanOrigin originIn(const QString& prefix) const;
    int offsetOf(const QString& zoneName, Timestamp local);
    int offsetInNamedZone(Timestamp local) const;

    QTimeZone m_zone;
    std::optional<QRegularExpression> m_linePrefix;
    QHash<QString, int> m_offsets; // by abbreviation
};

} // namespace forebay::capture
