#include "capture/carrier_prefix.h"

#include "base/bytes.h"

namespace forebay::capture {
namespace {

// "Mar  1 10:00:01"
constexpr size_t syslogTimeLength = 15;

bool startsWithSyslogTime(std::string_view text)
{
    return text.size() >= syslogTimeLength && isLetter(text[0]) && text[3] == ' ' && text[9] == ':' && text[12] == ':';
}

bool mayStandInTime(char c)
{
    return isDigit(c) || c == ':' || c == '.' || c == '-' || c == '+' || c == '/' || c == 'T' || c == 'Z';
}

std::string_view numberAt(std::string_view text, size_t at)
{
    const std::string_view rest = text.substr(at);
    return {rest.begin(), std::ranges::find_if_not(rest, mayStandInTime)};
}

// A time of day, a date, seconds since 1970, or the kernel's 123.456789. Not an address, nor the 1 of db-1.
bool isTime(std::string_view number)
{
    const auto dots = std::ranges::count(number, '.');
    return number.size() >= 8 && dots <= 1 && (number.size() >= 10 || dots == 1 || holds(number, ":"));
}

// `before` and `after` stand around two numbers.
bool areCountersOfOneEntry(std::string_view before, std::string_view a, std::string_view b, std::string_view after)
{
    if (!before.ends_with('[') || !after.starts_with(']') || b.empty())
        return false;
    const size_t dash = a.find('-');
    return dash == std::string_view::npos ? before.ends_with("]: [") : b.starts_with(a.substr(0, dash + 1));
}

} // namespace

CommonPrefix commonPrefix(std::string_view header, std::string_view line)
{
    const size_t start = startsWithSyslogTime(header) && startsWithSyslogTime(line) ? syslogTimeLength : 0;
    for (CommonPrefix from{start, start};;) {
        const auto [inHeader, inLine] = std::ranges::mismatch(header.substr(from.inHeader), line.substr(from.inLine));
        const CommonPrefix equal{size_t(inHeader - header.begin()), size_t(inLine - line.begin())};
        size_t back = 0;
        while (equal.inHeader - back > from.inHeader && mayStandInTime(header[equal.inHeader - back - 1]))
            ++back;
        const std::string_view ours = numberAt(header, equal.inHeader - back);
        const std::string_view theirs = numberAt(line, equal.inLine - back);
        from = {equal.inHeader - back + ours.size(), equal.inLine - back + theirs.size()};
        if (ours == theirs ||
            !((isTime(ours) && isTime(theirs)) || areCountersOfOneEntry(header.substr(0, equal.inHeader - back), ours,
                                                                        theirs, header.substr(from.inHeader))))
            return equal;
    }
}

bool hasSyslogCounter(std::string_view prefix)
{
    const std::string_view text = trimmed(prefix);
    const size_t opening = text.rfind(" [");
    return opening != std::string_view::npos && text.ends_with(']') && isDigit(text[opening + 2]);
}

std::string withoutTimes(std::string_view prefix)
{
    std::string rest;
    for (size_t at = startsWithSyslogTime(prefix) ? syslogTimeLength : 0; at < prefix.size();) {
        const std::string_view number = numberAt(prefix, at);
        const size_t length = std::max(number.size(), size_t(1));
        if (!isTime(number))
            rest += prefix.substr(at, length);
        at += length;
    }
    return rest;
}

std::optional<CriLine> CriLine::of(std::string_view line)
{
    constexpr size_t longestTime = 36;
    constexpr size_t tagLength = std::string_view(" stderr F").size();
    const size_t timeEnd =
        !line.empty() && isDigit(line[0]) ? line.substr(0, longestTime).find(' ') : std::string_view::npos;
    if (timeEnd == std::string_view::npos)
        return std::nullopt;
    const std::string_view tag = line.substr(timeEnd, tagLength);
    if ((!tag.starts_with(" stderr ") && !tag.starts_with(" stdout ")) || (tag.back() != 'F' && tag.back() != 'P'))
        return std::nullopt;
    return CriLine{line.substr(0, timeEnd), tag.substr(0, tagLength - 1), tag.back() == 'P',
                   line.substr(std::min(timeEnd + tagLength + 1, line.size()))};
}

} // namespace forebay::capture
