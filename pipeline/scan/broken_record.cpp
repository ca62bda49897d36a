#include "scan/broken_record.h"

#include "base/bytes.h"
#include "scan/json_text.h"

namespace forebay {
namespace {

struct Line
{
    std::string_view content; // trimmed
    size_t indent = 0;
    size_t end = 0; // after its line break
    bool complete = false;
};

// The first line at or after `at` that is not blank.
Line nextLine(std::string_view text, size_t at)
{
    Line line{.end = at};
    while (line.content.empty() && line.end < text.size()) {
        const size_t start = line.end;
        const size_t lineBreak = text.find('\n', start);
        line.complete = lineBreak != std::string_view::npos;
        line.end = line.complete ? lineBreak + 1 : text.size();
        line.content = trimmed(text.substr(start, line.end - start));
        line.indent = size_t(line.content.data() - text.data()) - start;
    }
    return line;
}

bool looksLikeMember(std::string_view line)
{
    return line.starts_with('"') && trimmed(line.substr(endOfString(line, 0))).starts_with(':');
}

bool isRecordOnOneLine(std::string_view line, bool inArray)
{
    if (inArray && line.ends_with(','))
        line.remove_suffix(1);
    return line.starts_with('{') && line.ends_with('}') && bracketBalance(line) == 0;
}

// As in "}{" and "}, {".
bool closesAndOpens(std::string_view line)
{
    const size_t next = line.find_first_not_of(", \t", 1);
    return line.starts_with('}') && next != std::string_view::npos && line[next] == '{';
}

bool continuesRecord(const Line& line, RecordContext around)
{
    if (around.inArray && line.indent < around.indent)
        return false;
    return line.indent > around.indent || looksLikeMember(line.content) || line.content.find_first_of("}],") == 0;
}

// Whether the object that `line` opens is followed by more of a record around it, as a pasted plan is. Nothing if the
// text ends first.
std::optional<bool> isNestedObject(std::string_view text, Line line, RecordContext around)
{
    for (int depth = bracketBalance(line.content); !(line = nextLine(text, line.end)).content.empty();
         depth += bracketBalance(line.content)) {
        if (line.indent <= around.indent && line.content.starts_with('{'))
            return false;
        if (depth <= 0 && (line.content.starts_with('}') || looksLikeMember(line.content)))
            return true;
        if (depth <= 0 && line.complete)
            return false;
    }
    return std::nullopt;
}

// Follows a broken record over several lines, by their indentation and their brackets.
class LineWalk
{
public:
    LineWalk(std::string_view text, RecordContext around)
        : m_text(text),
          m_around(around),
          m_last(nextLine(text, 0)),
          m_line(nextLine(text, m_last.end)),
          m_depth(bracketBalance(m_last.content))
    {
    }

    Extent extent()
    {
        const bool opens = (m_text[0] == '{' || m_text[0] == '[') && m_depth > 0;
        if (!opens && !looksLikeMember(m_last.content))
            return {endOf(m_last.content), !m_last.complete};
        if (m_line.content.empty() || !continuesRecord(m_line, m_around) ||
            isRecordOnOneLine(m_line.content, m_around.inArray))
            return endBeforeLine();

        m_isIndented = m_line.indent > m_around.indent || !opens;
        for (; !m_line.content.empty(); m_last = std::exchange(m_line, nextLine(m_text, m_line.end))) {
            if (const std::optional<Extent> end = endAtLine())
                return *end;
            m_depth += bracketBalance(m_line.content);
        }
        return endBeforeLine();
    }

private:
    size_t endOf(std::string_view part) const { return size_t(part.data() - m_text.data()) + part.size(); }
    Extent endBeforeLine() const { return {endOf(m_last.content), m_line.content.empty() || !m_line.complete}; }

    // Nothing if the record goes on with the whole of this line.
    std::optional<Extent> endAtLine() const
    {
        const bool isAtMargin = m_line.indent <= m_around.indent;
        const bool closesArray = m_around.inArray && m_line.content.starts_with(']');
        if (isAtMargin && closesAndOpens(m_line.content) && (m_isIndented || m_depth == 1))
            return Extent{endOf(m_line.content.substr(0, 1)), false};
        if (isAtMargin && closesArray && m_text[0] == '{' && (m_isIndented || m_depth <= 0))
            return endBeforeLine();
        if (isAtMargin && m_line.content.starts_with('{'))
            return endAtOpeningBrace();
        if (!continuesRecord(m_line, m_around) && (m_depth <= 0 || closesArray))
            return endBeforeLine();
        return std::nullopt;
    }

    // Without indentation, only the line before tells a nested object from the next record.
    std::optional<Extent> endAtOpeningBrace() const
    {
        const bool isValueExpected =
            m_depth > 0 && std::string_view(",[:").find(m_last.content.back()) != std::string_view::npos;
        if (m_isIndented && isValueExpected && m_last.content.ends_with(':')) {
            const std::optional<bool> isNested = isNestedObject(m_text, m_line, m_around);
            if (isNested == true)
                return std::nullopt;
            return Extent{endOf(m_last.content), !isNested.has_value() || !m_line.complete};
        }
        if (m_isIndented || !isValueExpected || isRecordOnOneLine(m_line.content, m_around.inArray))
            return endBeforeLine();
        return std::nullopt;
    }

    std::string_view m_text;
    RecordContext m_around;
    Line m_last; // known to be a part of the record
    Line m_line; // the one after it
    int m_depth;
    bool m_isIndented = false;
};

} // namespace

Extent extentOfBrokenRecord(std::string_view text, RecordContext context)
{
    if (!context.inArray)
        return LineWalk(text, context).extent();

    // An array may hold many elements on a line, so brackets are tried first. The window grows, so that finding the
    // end of one long line is not paid for by each of its elements.
    for (size_t window = 4096;; window *= 2) {
        const std::string_view part = text.substr(0, window);
        const std::string_view line = part.substr(0, part.find('\n'));
        if (const size_t end = endOfValue(line, text[0] == '}' ? 1 : 0); end < line.size())
            return {std::max<size_t>(trimmed(line.substr(0, end)).size(), 1), false};
        if (line.size() < window)
            break;
    }
    Extent extent = LineWalk(text, context).extent();
    if (extent.length > 1 && text[extent.length - 1] == ',')
        --extent.length;
    return extent;
}

} // namespace forebay
