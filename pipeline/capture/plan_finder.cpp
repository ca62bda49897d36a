#include "capture/plan_finder.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "scan/json_text.h"

namespace forebay::capture {
namespace {

// In csvlog, counted from 0.
constexpr int messageColumn = 13;

bool holds(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

// auto_explain's message starts "duration: 0.040 ms  plan:", untranslated.
bool announcesPlan(std::string_view line)
{
    return trimmed(line).ends_with(" ms  plan:") && holds(line, "duration: ");
}

bool startsCsvlogRecord(std::string_view line)
{
    const size_t comma = line.substr(0, 40).find(',');
    return comma != std::string_view::npos && comma > 24 && isDigit(line[0]) && line[4] == '-' && line[19] == '.' &&
           line[23] == ' ' && !holds(line.substr(24, comma - 24), " ") &&
           std::ranges::count(line.substr(0, 1024), ',') >= messageColumn &&
           (line[comma + 1] == '"' || line[comma + 1] == ',' || holds(line.substr(0, 1024), ",\"duration: "));
}

const char* otherFormatOf(std::string_view line)
{
    if (holds(line, "<explain xmlns"))
        return "XML";
    if (holds(line, "- Plan: ") || trimmed(line).ends_with("- Plan:") || trimmed(line).starts_with("Query Text: \""))
        return "YAML";
    return holds(line, " (cost=") || holds(line, " (actual time=") || (holds(line, "select_type") && !holds(line, "\""))
               ? "text"
               : nullptr;
}

QString otherFormatProblem(const char* format, bool inLog)
{
    return QString("This plan is in %1 format, and Forebay takes FORMAT JSON. ").arg(format) +
           (inLog ? "Set auto_explain.log_format = json."
                  : "Use EXPLAIN (FORMAT JSON), or in MySQL, EXPLAIN FORMAT=JSON.");
}

std::string_view contentOf(std::string_view quoted)
{
    return quoted.size() >= 2 ? quoted.substr(1, quoted.size() - 2) : std::string_view();
}

bool hasLetter(std::string_view line)
{
    return std::ranges::any_of(line, [](char c) { return uchar((c | 0x20) - 'a') < 26; });
}

} // namespace

std::optional<RawPlan> PlanFinder::next()
{
    while (true) {
        const Mode before = m_mode;
        Entry entry;
        try {
            entry = m_text.rest().empty() ? Entry{.reachedEnd = true} : readEntry();
        } catch (const Failure& failure) {
            throw Failure(failure.status(), failure.code(),
                          QString("Line %1: ").arg(m_text.line()) + failure.message());
        }
        if (entry.reachedEnd && m_text.hasMore()) {
            m_mode = before;
            if (!m_text.refill())
                return std::nullopt;
            continue;
        }
        if (entry.plan)
            entry.plan->line = m_text.line();
        m_text.consume(entry.length);
        if (entry.plan || entry.length == 0)
            return entry.plan;
    }
}

PlanFinder::Entry PlanFinder::readEntry()
{
    const TextLine line = lineAt(m_text.rest(), 0);
    if (!line.isWhole && m_text.hasMore())
        return {.reachedEnd = true};
    if (m_mode.inLogEntry && line.content.starts_with('\t'))
        return {line.end};
    m_mode.inLogEntry = false;
    if (line.content.starts_with(R"({"timestamp":)"))
        return readJsonlogRecord(line);
    if (startsCsvlogRecord(line.content))
        return readCsvRecord();
    if (const std::optional<size_t> start = startOfJson(line.content))
        return entryOf(unframe(m_text.rest(), *start), 0, {});
    return announcesPlan(line.content) ? readStderrEntry(line) : readOtherLine(line);
}

PlanFinder::Entry PlanFinder::entryOf(const Unframed& plan, size_t skipped, LogContext context)
{
    m_mode.inOtherFormat = m_mode.underPlanHeading = false;
    const QString problem =
        plan.isComplete
            ? QString()
            : "This plan is cut off: its JSON does not close. Copy all of it, with the pager off (\\pset pager off).";
    return {skipped + plan.length, plan.reachedEnd, RawPlan{plan.json, context, 0, problem}};
}

PlanFinder::Entry PlanFinder::readStderrEntry(const TextLine& header)
{
    const std::string_view body = m_text.rest().substr(header.end);
    const TextLine first = lineAt(body, 0);
    m_mode.inLogEntry = true;
    if (const std::optional<size_t> start = startOfJson(first.content))
        return entryOf(unframe(body, *start), header.end,
                       m_prefixes.read(header.content.substr(0, header.content.rfind("duration: "))));
    if (!first.content.starts_with('\t') && !holds(first.content, "Query Text"))
        return entryOf({.reachedEnd = !first.isWhole}, header.end, {});
    m_mode.inOtherFormat = true;
    const char* format = otherFormatOf(first.content);
    return {header.end, !first.isWhole, RawPlan{.problem = otherFormatProblem(format ? format : "text", true)}};
}

PlanFinder::Entry PlanFinder::entryOfMessage(const QByteArray& message, const TextLine& last, std::string_view time)
{
    const TextLine header = lineAt(view(message), 0);
    if (!header.content.starts_with("duration: ") || !announcesPlan(header.content) ||
        (!last.isWhole && m_text.hasMore()))
        return {last.end, !last.isWhole};
    const std::string_view body = trimmed(view(message).substr(header.end));
    if (!body.empty() && !body.starts_with('{')) {
        const char* format = otherFormatOf(lineAt(body, 0).content);
        return {last.end, !last.isWhole, RawPlan{.problem = otherFormatProblem(format ? format : "text", true)}};
    }
    return entryOf(
        {copyOf(body), last.end, !body.empty() && body.ends_with('}') && bracketBalance(body) == 0, !last.isWhole}, 0,
        m_prefixes.read(time));
}

PlanFinder::Entry PlanFinder::readCsvRecord()
{
    const std::string_view text = m_text.rest();
    QByteArray message;
    size_t at = 0;
    for (int column = 0; at < text.size(); ++column, ++at) {
        const size_t start = at;
        if (text[at] == '"') {
            Unframed field = unquoteCsvField(text, at);
            at = field.length;
            if (column == messageColumn)
                message = field.isComplete                                 ? std::move(field.json)
                          : text.substr(start).starts_with("\"duration: ") ? copyOf(lineAt(text, start + 1).content)
                                                                           : QByteArray();
        }
        while (at < text.size() && text[at] != ',' && text[at] != '\n')
            ++at;
        if (at == text.size() || text[at] == '\n')
            break;
    }
    return entryOfMessage(message, lineAt(text, std::min(at, text.size())), text.substr(0, text.find(',')));
}

PlanFinder::Entry PlanFinder::readJsonlogRecord(const TextLine& line)
{
    constexpr std::string_view messageKey = R"("message":"duration: )";
    const size_t key = line.content.find(messageKey);
    if (key == std::string_view::npos)
        return {line.end, !line.isWhole};
    const size_t quote = key + messageKey.find(":\"") + 1;
    const size_t end = endOfString(line.content, quote);
    return entryOfMessage(unescaped(contentOf(line.content.substr(quote, end - quote))), line,
                          contentOf(memberValue(line.content, "timestamp")));
}

PlanFinder::Entry PlanFinder::readOtherLine(const TextLine& line)
{
    const std::string_view content = trimmed(line.content);
    Entry entry{line.end, !line.isWhole};
    // A log line has its severity before two spaces: "LOG:  ", "STATEMENT:  ", in any language.
    const size_t severityEnd = content.find(":  ");
    if (severityEnd != std::string_view::npos && severityEnd > 2 && !holds(content, " (cost=") &&
        content[severityEnd - 1] >= 'A' && content[severityEnd - 1] <= 'Z') {
        m_mode = {.inLogEntry = true};
        return entry;
    }
    if (content.empty() || (content.starts_with('(') && holds(content, " row")) || holds(content, " in set")) {
        m_mode = {};
        return entry;
    }

    const bool isHeading = holds(content, "QUERY PLAN") &&
                           std::ranges::count_if(content, [](char c) { return uchar((c | 0x20) - 'a') < 26; }) == 9;
    const char* format = otherFormatOf(line.content);
    // With COSTS OFF, only the heading gives a plan away.
    if (!format && m_mode.underPlanHeading && hasLetter(content) && !holds(content, "RECORD"))
        format = "text";
    if (isHeading)
        m_mode = {.underPlanHeading = true};
    else if (format && !std::exchange(m_mode.inOtherFormat, true))
        entry.plan = RawPlan{.problem = otherFormatProblem(format, false)};
    return entry;
}

} // namespace forebay::capture
