#include "capture/framing.h"

#include "base/bytes.h"
#include "scan/json_text.h"

#include <QRegularExpression>

namespace forebay::capture {
namespace {

using Markers = std::initializer_list<std::string_view>;

// In psql's ascii, old-ascii and unicode line styles.
const Markers leftMarks = {"|", ":", "+", "│", "║"};
const Markers rightBorders = {"|", "│", "║"};
const Markers newlineMarks = {"+", "↵"};
const Markers wrapMarks = {".", "…"};
// DBeaver's, within a cell.
constexpr std::string_view shownLineBreak = "¶";
const Markers columnNames = {"QUERY PLAN", "EXPLAIN", "ANALYZE"};

bool takePrefix(std::string_view& text, Markers marks)
{
    const auto* mark = std::ranges::find_if(marks, [&](std::string_view each) { return text.starts_with(each); });
    text.remove_prefix(mark == marks.end() ? 0 : mark->size());
    return mark != marks.end();
}

bool takeSuffix(std::string_view& text, Markers marks)
{
    const auto* mark = std::ranges::find_if(marks, [&](std::string_view each) { return text.ends_with(each); });
    text.remove_suffix(mark == marks.end() ? 0 : mark->size());
    return mark != marks.end();
}

// No line of JSON starts with any of these, so they can go without knowing which style they are of.
std::string_view withoutLeftFrame(std::string_view line)
{
    do {
        while (!line.empty() && isJsonSpace(line[0]))
            line.remove_prefix(1);
    } while (!line.starts_with('"') && takePrefix(line, leftMarks));
    return line;
}

bool startsCharacter(char byte)
{
    return (uchar(byte) & 0xC0) != 0x80;
}

bool continuesJson(std::string_view line, std::string_view soFar, bool isOutdented)
{
    if (line.empty())
        return true;
    // An opening bracket where no value can stand, or out at the margin, is the start of the next plan.
    if (line[0] == '{' || line[0] == '[')
        return !isOutdented && (soFar.ends_with('[') || soFar.ends_with(':') || soFar.ends_with(','));
    if (line[0] == '"' || line[0] == '}' || line[0] == ']')
        return true;
    const std::string_view scalar = line.substr(0, line.find(','));
    return scalar == "true" || scalar == "false" || scalar == "null" ||
           (scalar.find_first_not_of("0123456789+-.eE") == std::string_view::npos &&
            isDigit(scalar.empty() ? ' ' : scalar.back()));
}

Unframed collectLines(std::string_view text, size_t start)
{
    const auto gutter = characterCount(text.substr(0, start));
    Unframed plan;
    qsizetype logicalLine = 0; // where in the JSON a wrapped line began
    std::optional<ptrdiff_t> firstIndent;
    int depth = 0;
    for (bool wrapped = false; plan.length < text.size();) {
        const TextLine line = lineAt(text, plan.length);
        plan.reachedEnd = !line.isWhole;
        std::string_view content = plan.length == 0 ? line.content.substr(start)
                                   : wrapped        ? withoutCharacters(line.content, gutter)
                                                    : withoutLeftFrame(line.content);
        const bool startsLine = !std::exchange(wrapped, takeRightFrame(content) == LineEnd::Wrapped);
        if (plan.length > 0 && startsLine && !content.empty()) {
            const ptrdiff_t column = content.data() - line.content.data();
            firstIndent = firstIndent.value_or(column);
            if (!continuesJson(trimmed(content), view(plan.json), column < firstIndent))
                return plan;
        }
        while (!wrapped && !content.empty() && content.back() == ' ')
            content.remove_suffix(1);
        plan.json.append(content.data(), qsizetype(content.size()));
        plan.length = line.end;
        if (wrapped)
            continue;
        depth += bracketBalance(view(plan.json).substr(size_t(std::exchange(logicalLine, plan.json.size()))));
        if (depth <= 0) {
            plan.json.truncate(qsizetype(view(plan.json).find_last_of("]}") + 1));
            plan.isComplete = depth == 0;
            return plan;
        }
    }
    plan.reachedEnd = true;
    return plan;
}

// As psql --csv writes a cell and pgAdmin copies one. Older pgAdmins do not double the quotes within.
bool hasDoubledQuotes(std::string_view cell)
{
    const size_t quote = cell.find('"', 1);
    return quote != std::string_view::npos && cell.substr(quote).starts_with("\"\"");
}

} // namespace

LineEnd takeRightFrame(std::string_view& line)
{
    while (!line.empty() && isJsonSpace(line.back()))
        line.remove_suffix(1);
    if (line.ends_with(','))
        return LineEnd::Plain;
    takeSuffix(line, rightBorders);
    if (takeSuffix(line, wrapMarks))
        return LineEnd::Wrapped;
    return takeSuffix(line, newlineMarks) ? LineEnd::WithinCell : LineEnd::Plain;
}

qsizetype characterCount(std::string_view text)
{
    return std::ranges::count_if(text, startsCharacter);
}

std::string_view withoutCharacters(std::string_view line, qsizetype count)
{
    for (; !line.empty() && (count > 0 || !startsCharacter(line[0])); line.remove_prefix(1))
        count -= startsCharacter(line[0]) ? 1 : 0;
    return line;
}

std::string_view cellIn(std::string_view line)
{
    std::string_view rest = withoutLeftFrame(line);
    if (takePrefix(rest, columnNames) && !takePrefix(rest, {","}))
        rest = withoutLeftFrame(rest);
    return rest;
}

std::optional<QByteArray> withoutStyling(std::string_view line)
{
    constexpr std::string_view unbreakableSpace = "\u00a0";
    constexpr std::string_view colourStart = "\x1b[";
    if (!holds(line, unbreakableSpace) && !holds(line, colourStart))
        return std::nullopt;
    const std::string_view head = line.substr(0, line.find_first_of("'\""));
    QByteArray plain = copyOf(head).replace(unbreakableSpace.data(), " ") + borrowed(line.substr(head.size()));
    if (holds(head, colourStart)) {
        static const QRegularExpression colour(R"(\x1b\[[\d;]*[mK])");
        plain = QString::fromLatin1(plain).remove(colour).toLatin1();
    }
    return view(plain) == line ? std::nullopt : std::optional(plain);
}

bool hasOddQuotes(std::string_view text, char quote)
{
    return std::ranges::count(text, quote) % 2 == 1;
}

std::string_view withoutQuotes(std::string_view quoted)
{
    return quoted.size() >= 2 ? quoted.substr(1, quoted.size() - 2) : std::string_view();
}

QByteArray unescaped(std::string_view text)
{
    constexpr std::string_view letters = "ntrbf0";
    constexpr std::array meanings = {'\n', '\t', '\r', '\b', '\f', '\0'};
    QByteArray plain(qsizetype(text.size()), Qt::Uninitialized);
    char* out = plain.data();
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] != '\\' || at + 1 == text.size()) {
            *out++ = text[at];
        } else if (text[++at] == 'u' && at + 4 < text.size()) {
            // The engines escape only control characters so, but a file may have been through jq or Python.
            QString units;
            for (--at; text.substr(at).starts_with("\\u") && at + 6 <= text.size(); at += 6)
                units += QChar(borrowed(text.substr(at + 2, 4)).toUShort(nullptr, 16));
            out = std::ranges::copy(units.toUtf8(), out).out;
            --at;
        } else {
            const size_t letter = letters.find(text[at]);
            *out++ = letter == notFound ? text[at] : meanings.at(letter);
        }
    }
    plain.truncate(out - plain.constData());
    return plain;
}

TextLine lineAt(std::string_view text, size_t at)
{
    const size_t lineBreak = text.find('\n', at);
    const bool isWhole = lineBreak != std::string_view::npos;
    std::string_view content = text.substr(at, isWhole ? lineBreak - at : std::string_view::npos);
    if (content.ends_with('\r'))
        content.remove_suffix(1);
    return {content, isWhole ? lineBreak + 1 : text.size(), isWhole};
}

std::optional<size_t> startOfJson(std::string_view line)
{
    std::string_view rest = cellIn(line);
    const size_t start = line.size() - rest.size();

    takePrefix(rest, {"\""});
    const bool isArray = rest.starts_with('[');
    if (!takePrefix(rest, {"[", "{"}))
        return std::nullopt;
    takeRightFrame(rest);
    rest = trimmed(rest);
    // Not "[12345] LOG: ...", as a log_line_prefix may start.
    const bool goesOnAsJson = rest.empty() || rest[0] == '"' || rest.starts_with("\\n") ||
                              rest.starts_with(shownLineBreak) ||
                              (isArray && (rest[0] == '{' || rest == "]" || rest == "]\""));
    return goesOnAsJson ? std::optional(start) : std::nullopt;
}

Unframed unquoteCsvField(std::string_view text, size_t at)
{
    Unframed field{.length = text.size(), .reachedEnd = true};
    for (size_t quote = 0; (quote = text.find('"', ++at)) != std::string_view::npos; at = quote + 1) {
        const bool isDoubled = text.substr(quote).starts_with("\"\"");
        field.json.append(&text[at], qsizetype(quote - at) + (isDoubled ? 1 : 0));
        if (!isDoubled)
            return {field.json, quote + 1, true, quote + 1 == text.size()};
    }
    return field;
}

Unframed unframe(std::string_view text, size_t start)
{
    const TextLine first = lineAt(text, 0);
    const std::string_view opening = first.content.substr(start);
    const auto rewritten = [](const QByteArray& json, const TextLine& last, bool closed) {
        const Unframed inner = collectLines(view(json), 0);
        return Unframed{inner.json, last.end, closed && inner.isComplete, !last.isWhole};
    };
    if (opening.starts_with("{\\n"))
        return rewritten(unescaped(opening), first, true);
    if (opening.substr(1).starts_with(shownLineBreak))
        return rewritten(copyOf(opening).replace(shownLineBreak.data(), "\n"), first, true);
    if (!opening.starts_with('"'))
        return collectLines(text, start);
    if (!hasDoubledQuotes(text.substr(start)))
        return collectLines(text, start + 1);
    const Unframed cell = unquoteCsvField(text, start);
    return rewritten(cell.json, lineAt(text, cell.length), cell.isComplete);
}

} // namespace forebay::capture
