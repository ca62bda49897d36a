#pragma once

#include <string_view>

namespace forebay {

// RFC 3339's date-time, which is stricter than what QDateTime takes, and allows leap seconds, which that does not.
bool isDateTime(std::string_view text);

} // namespace forebay
