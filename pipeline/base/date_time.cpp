#include "base/date_time.h"

#include "base/bytes.h"

namespace forebay {
namespace {

using std::chrono::hours;
using std::chrono::minutes;

// Reads from the front of a text. After a mismatch it stays failed.
class TimeCursor
{
public:
    explicit TimeCursor(std::string_view text) : m_rest(text) {}

    bool matchedAll() const { return !m_failed && m_rest.empty(); }
    bool hasLeft(size_t characters) const { return m_rest.size() == characters; }

    bool skip(std::string_view anyOf)
    {
        const bool found = !m_rest.empty() && std::ranges::find(anyOf, m_rest.front()) != anyOf.end();
        m_rest.remove_prefix(found ? 1 : 0);
        return found;
    }

    void require(bool holds) { m_failed = m_failed || !holds; }
    void expect(std::string_view anyOf) { require(skip(anyOf)); }

    int number(int digits, int most)
    {
        int value = 0;
        for (; digits > 0 && hasDigit(); --digits)
            value = value * 10 + takeDigit();
        require(digits == 0 && value <= most);
        return value;
    }

    Millis fraction()
    {
        require(hasDigit());
        int millis = 0;
        for (int weight = 100; hasDigit(); weight /= 10)
            millis += weight * takeDigit();
        return Millis(millis);
    }

private:
    bool hasDigit() const { return !m_rest.empty() && isDigit(m_rest.front()); }

    int takeDigit()
    {
        const int digit = m_rest.front() - '0';
        m_rest.remove_prefix(1);
        return digit;
    }

    std::string_view m_rest;
    bool m_failed = false;
};

std::chrono::year_month_day readDate(TimeCursor& text)
{
    const int year = text.number(4, 9999);
    text.expect("-");
    const int month = text.number(2, 12);
    text.expect("-");
    return std::chrono::year(year) / month / text.number(2, 31);
}

minutes readOffset(TimeCursor& text, bool isLenient)
{
    if (text.skip("Zz"))
        return {};
    const bool isBehind = text.skip("-");
    if (!isBehind)
        text.expect("+");
    minutes offset = hours(text.number(isLenient && text.hasLeft(1) ? 1 : 2, 23));
    if (!isLenient || !text.hasLeft(0)) {
        text.require(text.skip(":") || isLenient);
        offset += minutes(text.number(2, 59));
    }
    return isBehind ? -offset : offset;
}

} // namespace

std::optional<Timestamp> parseTime(std::string_view text, TimeSyntax syntax)
{
    const bool isLenient = syntax == TimeSyntax::Iso8601;
    TimeCursor cursor(text);
    const std::chrono::year_month_day date = readDate(cursor);
    cursor.expect(isLenient ? "Tt " : "Tt");
    minutes timeOfDay = hours(cursor.number(2, isLenient ? 24 : 23));
    if (cursor.skip(":"))
        timeOfDay += minutes(cursor.number(2, 59));

    Millis seconds{};
    if (cursor.skip(":")) {
        seconds = std::chrono::seconds(cursor.number(2, 60));
        if (cursor.skip(isLenient ? ".," : "."))
            seconds += cursor.fraction();
    } else {
        cursor.require(isLenient);
    }
    cursor.require(timeOfDay < 24h || timeOfDay + seconds == 24h);
    const minutes utcTimeOfDay = timeOfDay - readOffset(cursor, isLenient);

    // A leap second stands only in the last minute of a day in UTC.
    cursor.require(seconds < 60s || (utcTimeOfDay + 24h) % 24h == 24h - 1min);
    if (!cursor.matchedAll() || !date.ok())
        return std::nullopt;
    return std::chrono::sys_days(date) + utcTimeOfDay + seconds;
}

} // namespace forebay
