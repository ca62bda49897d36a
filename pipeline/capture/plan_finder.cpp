#include "capture/plan_finder.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "capture/carrier_reader.h"
#include "capture/log_entry.h"
#include "capture/text_plan.h"
#include "scan/json_text.h"

namespace forebay::capture {
namespace {

const char* otherFormatOf(std::string_view line)
{
    if (holds(line, "<explain xmlns"))
        return "XML";
    return holds(line, "- Plan: ") || trimmed(line).ends_with("- Plan:") ? "YAML" : nullptr;
}

// The cells of a result that a database tool has exported as JSON, a line each.
void appendPlanCells(QByteArray& cells, std::string_view json)
{
    for (const std::string_view key : {R"("QUERY PLAN":")", R"("EXPLAIN":")"}) {
        for (size_t at = 0; (at = json.find(key, at)) != std::string_view::npos;) {
            const size_t quote = at + key.size() - 1;
            at = endOfString(json, quote);
            cells += unescaped(withoutQuotes(json.substr(quote, at - quote))) + '\n';
        }
    }
}

// An array is one statement's plans, unless each member names its own statement.
std::vector<RawPlan> plansInJson(const QByteArray& json, qint64 line)
{
    std::vector<RawPlan> members;
    bool eachIsWhole = json.startsWith('[') && json.contains("\"Query Text\"");
    if (eachIsWhole) {
        forEachElement(view(json), [&](std::string_view member) {
            eachIsWhole = eachIsWhole && !memberValue(member, "Query Text").empty();
            members.push_back({.content = copyOf(member), .line = line});
        });
    }
    return eachIsWhole && members.size() > 1 ? members : std::vector{RawPlan{.content = json, .line = line}};
}

} // namespace

std::optional<RawPlan> PlanFinder::next()
{
    while (m_found.empty()) {
        const Mode before = m_mode;
        FoundPlans found = m_text.rest().empty() ? FoundPlans{.reachedEnd = true} : read();
        if (found.reachedEnd && std::ssize(m_text.rest()) > limits::requestBytes && !holds(m_text.rest(), "\n")) {
            found = {m_text.rest().size(),
                     false,
                     {{.line = m_text.line(), .problem = "This line is over 64 MiB, or never ends."}}};
            m_mode.inEndlessLine = true;
        }
        if (found.reachedEnd && m_text.hasMore()) {
            m_mode = before;
            if (!m_text.refill())
                return std::nullopt;
            continue;
        }
        if (found.length == 0)
            return std::nullopt;
        m_mode.afterPause = m_text.isPaused() && found.length == m_text.rest().size() && !found.plans.empty() &&
                            found.plans.back().format == PlanFormat::Text;
        m_text.consume(found.length);
        std::ranges::move(found.plans, std::back_inserter(m_found));
    }
    RawPlan plan = std::move(m_found.front());
    m_found.pop_front();
    return plan;
}

FoundPlans PlanFinder::read()
{
    const std::string_view text = m_text.rest();
    if (m_mode.inEndlessLine) {
        const TextLine rest = lineAt(text, 0);
        m_mode.inEndlessLine = !rest.isWhole;
        return {rest.end};
    }
    const bool continuesEntry = m_mode.inLogEntry && text.starts_with('\t');
    // Before the line's end is looked for, since a whole export may be one line.
    if (std::optional<FoundPlans> found = continuesEntry ? std::nullopt : readJsonLog())
        return *std::move(found);
    const TextLine line = lineAt(text, 0);
    if (!line.isWhole && m_text.hasMore())
        return {.reachedEnd = true};
    if (continuesEntry && m_mode.afterPause)
        return reportOnce(line, "The log paused within the plan above, which was sent without its lines from here on.");
    if (continuesEntry)
        return {line.end};

    m_mode.inLogEntry = false;
    if (const std::optional<size_t> start = startOfJson(line.content); start && !Announcement::in(line.content))
        return readJsonPlan(*start);
    if (startsCsvlogRecord(line.content) && !Announcement::in(line.content)) {
        const TextLine last = lineAt(text, CsvRecord::of(text, ',').length);
        return {last.end, !last.isWhole};
    }
    if (mayStartPlan(line.content)) {
        FoundPlans found = readLogEntries(m_text, LogUnit::Line, m_prefixes);
        if (found.reachedEnd || !found.plans.empty() || found.length > line.end) {
            m_mode = {.inLogEntry = true};
            return found;
        }
    }
    return readOtherLine(line);
}

std::optional<FoundPlans> PlanFinder::readJsonLog()
{
    const JsonLogStart start = JsonLogStart::of(m_text.rest());
    switch (start.kind) {
    case JsonLogStart::Kind::None:
        return std::nullopt;
    case JsonLogStart::Kind::Unfinished:
        return m_text.hasMore() ? std::optional(FoundPlans{.reachedEnd = true}) : std::nullopt;
    case JsonLogStart::Kind::ArrayOpening:
        return FoundPlans{start.length};
    case JsonLogStart::Kind::Record:
        break;
    }
    m_mode = {};
    return mayStartPlan(m_text.rest().substr(0, start.length)) ? readLogEntries(m_text, LogUnit::JsonValue, m_prefixes)
                                                               : FoundPlans{start.length};
}

FoundPlans PlanFinder::readJsonPlan(size_t start)
{
    const Unframed plan = unframe(m_text.rest(), start);
    FoundPlans found{plan.length, plan.reachedEnd};
    m_mode = {};
    if (!plan.isComplete) {
        const bool isInLog = holds(view(plan.json), " plan:\\n");
        found.plans = {{.line = m_text.line(),
                        .problem = QString("This plan is cut off: its JSON does not close.") +
                                   (isInLog ? "" : " Copy all of it, with the pager off (\\pset pager off).")}};
        return found;
    }
    QByteArray cells;
    if (plan.json.contains("\"QUERY PLAN\"") || plan.json.contains("\"EXPLAIN\""))
        appendPlanCells(cells, view(minified(view(plan.json))));
    if (!cells.isEmpty()) {
        cells.prepend("QUERY PLAN\n");
        for (PlanFinder inner(TextWindow(view(cells)), m_prefixes); const std::optional<RawPlan> each = inner.next();)
            found.plans.emplace_back(*each).line = m_text.line();
    }
    if (found.plans.empty())
        found.plans = plansInJson(plan.json, m_text.line());
    return found;
}

FoundPlans PlanFinder::reportOnce(const TextLine& line, const QString& problem)
{
    FoundPlans found{line.end, !line.isWhole};
    if (!std::exchange(m_mode.inUnreadable, true))
        found.plans = {{.line = m_text.line(), .problem = problem}};
    return found;
}

FoundPlans PlanFinder::readOtherLine(const TextLine& line)
{
    const std::string_view content = trimmed(line.content);
    if (holds(content, {"\0", 1}) && content.find_first_not_of('\0') != std::string_view::npos &&
        !startsLogEntry(content))
        return reportOnce(line, "From here on, this is not UTF-8 text. PowerShell's >> appends UTF-16: use Out-File "
                                "-Append -Encoding utf8.");
    if (startsLogEntry(content) || content.empty() || (content.starts_with('(') && holds(content, " row")) ||
        holds(content, " in set")) {
        m_mode = {.inLogEntry = startsLogEntry(content)};
        return {line.end, !line.isWhole};
    }
    if (std::optional<FoundPlans> found = readTextPlan(m_text.rest())) {
        m_mode = {};
        for (RawPlan& plan : found->plans)
            plan.line += m_text.line();
        found->reachedEnd =
            found->reachedEnd && !(m_text.isPaused() && !found->plans.empty() && m_text.rest().ends_with('\n'));
        return *std::move(found);
    }
    if (const char* format = otherFormatOf(line.content))
        return reportOnce(line, unsupportedFormat(format) + " Use EXPLAIN (FORMAT JSON).");
    if (holds(content, "select_type") && !holds(content, "\""))
        return reportOnce(line, "This plan is MySQL's table. Use EXPLAIN FORMAT=JSON or FORMAT=TREE.");
    if ((holds(content, " (cost=") || holds(content, " (actual time=")) && !isWithinStatement(content))
        return reportOnce(line, "This is the middle of a plan in text format. Its first line is missing, or a line "
                                "above it was broken in two.");
    return {line.end, !line.isWhole};
}

} // namespace forebay::capture
