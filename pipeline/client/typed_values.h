// Values as people type them in a command or a field. Each gives nothing for text that is no such value.
#pragma once

#include "protocol/records.h"

#include <QString>

#include <chrono>
#include <optional>

namespace forebay::client {

// 90s, 30m, 2h or 7d; a bare number is seconds.
std::optional<std::chrono::seconds> parseDuration(const QString& text);
// A record's id, a fingerprint or a source's name, or several with spaces between; each is told by its form.
protocol::RecordSearch parseSearchTerms(const QString& text);
// That minute, in UTC: "10:02" for the last time that the clock showed it, or "2027-01-04 10:02".
std::optional<Timestamp> parseMinute(const QString& text, Timestamp now);
// 0.01 or 1%.
std::optional<double> parseShare(const QString& text);

} // namespace forebay::client
