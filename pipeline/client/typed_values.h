// Values as people type them in a command or a field. Each gives nothing for text that is no such value.
#pragma once

#include <QString>

#include <chrono>
#include <optional>

namespace forebay::client {

// 90s, 30m, 2h or 7d; a bare number is seconds.
std::optional<std::chrono::seconds> parseDuration(const QString& text);
// 0.01 or 1%.
std::optional<double> parseShare(const QString& text);

} // namespace forebay::client
