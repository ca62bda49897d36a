#pragma once

#include "base/clock.h"

#include <string_view>

namespace forebay {

enum class TimeSyntax {
    Rfc3339,
    // Also as people type it: a space for the T, no seconds, a decimal comma, an offset such as +01 or +0100.
    Iso8601,
};

// A time without a zone is ambiguous, and gives nothing. QDateTime is not used: it takes more than RFC 3339 allows,
// but no leap second.
std::optional<Timestamp> parseTime(std::string_view text, TimeSyntax syntax);

inline bool isDateTime(std::string_view text)
{
    return parseTime(text, TimeSyntax::Rfc3339).has_value();
}

} // namespace forebay
