#include "gate/date_time.h"

#include "base/bytes.h"

#include <chrono>

namespace forebay {
namespace {

// In `shape`, '9' is any digit, and a letter matches in either case.
bool startsWithShape(std::string_view text, std::string_view shape)
{
    return text.size() >= shape.size() && std::equal(shape.begin(), shape.end(), text.begin(), [](char wanted, char c) {
               return wanted == '9' ? isDigit(c) : c == wanted || (wanted >= 'A' && c == wanted + ('a' - 'A'));
           });
}

int twoDigits(std::string_view text, size_t at)
{
    return (text[at] - '0') * 10 + (text[at + 1] - '0');
}

} // namespace

bool isDateTime(std::string_view text)
{
    constexpr std::string_view shape = "9999-99-99T99:99:99";
    if (!startsWithShape(text, shape))
        return false;
    std::string_view zone = text.substr(shape.size());
    if (startsWithShape(zone, ".9"))
        zone.remove_prefix(std::min(zone.find_first_not_of("0123456789", 1), zone.size()));

    int offsetMinutes = 0;
    if (zone.size() == 6 && (startsWithShape(zone, "+99:99") || startsWithShape(zone, "-99:99"))) {
        if (twoDigits(zone, 1) > 23 || twoDigits(zone, 4) > 59)
            return false;
        offsetMinutes = (twoDigits(zone, 1) * 60 + twoDigits(zone, 4)) * (zone[0] == '-' ? -1 : 1);
    } else if (zone != "Z" && zone != "z") {
        return false;
    }

    const auto date =
        std::chrono::year(twoDigits(text, 0) * 100 + twoDigits(text, 2)) / twoDigits(text, 5) / twoDigits(text, 8);
    const int hour = twoDigits(text, 11);
    const int minute = twoDigits(text, 14);
    const int second = twoDigits(text, 17);
    constexpr int minutesADay = 24 * 60;
    const bool lastMinuteOfUtcDay = (hour * 60 + minute - offsetMinutes + minutesADay) % minutesADay == minutesADay - 1;
    return date.ok() && hour <= 23 && minute <= 59 && (second <= 59 || (second == 60 && lastMinuteOfUtcDay));
}

} // namespace forebay
