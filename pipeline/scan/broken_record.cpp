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

Extent extentByLines(std::string_view text, RecordContext around)
{
    const auto endOf = [&](std::string_view part) { return size_t(part.data() - text.data()) + part.size(); };
    Line last = nextLine(text, 0);
    int depth = bracketBalance(last.content);
    const bool opens = (text[0] == '{' || text[0] == '[') && depth > 0;
    if (!opens && !looksLikeMember(last.content))
        return {endOf(last.content), !last.complete};

    Line line = nextLine(text, last.end);
    if (line.content.empty() || !continuesRecord(line, around) || isRecordOnOneLine(line.content, around.inArray))
        return {endOf(last.content), line.content.empty() || !line.complete};

    const bool isIndented = line.indent > around.indent || !opens;
    for (; !line.content.empty(); last = std::exchange(line, nextLine(text, line.end))) {
        const bool flush = line.indent <= around.indent;
        if (flush && closesAndOpens(line.content) && (isIndented || depth == 1))
            return {endOf(line.content.substr(0, 1)), false};
        if (flush && around.inArray && line.content.starts_with(']') && text[0] == '{' && (isIndented || depth <= 0))
            break;
        if (flush && line.content.starts_with('{')) {
            // Without indentation, only the line before tells a nested object from the next record.
            const bool valueExpected =
                depth > 0 && std::string_view(",[:").find(last.content.back()) != std::string_view::npos;
            if (isIndented && valueExpected && last.content.ends_with(':')) {
                if (const std::optional<bool> nested = isNestedObject(text, line, around); nested != true)
                    return {endOf(last.content), !nested.has_value() || !line.complete};
            } else if (isIndented || !valueExpected || isRecordOnOneLine(line.content, around.inArray)) {
                break;
            }
        } else if (!continuesRecord(line, around) &&
                   (depth <= 0 || (around.inArray && line.content.starts_with(']')))) {
            break;
        }
        depth += bracketBalance(line.content);
    }
    return {endOf(last.content), line.content.empty() || !line.complete};
}

} // namespace

Extent extentOfBrokenRecord(std::string_view text, RecordContext context)
{
    if (!context.inArray)
        return extentByLines(text, context);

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
    Extent extent = extentByLines(text, context);
    if (extent.length > 1 && text[extent.length - 1] == ',')
        --extent.length;
    return extent;
}

} // namespace forebay
