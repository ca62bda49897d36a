#include "capture/text_plan.h"

#include "base/bytes.h"
#include "capture/framing.h"

namespace forebay::capture {
namespace {

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> starts)
{
    return std::ranges::any_of(starts, [&](std::string_view each) { return text.starts_with(each); });
}

bool hasLetter(std::string_view text)
{
    return std::ranges::any_of(text, isLetter);
}

std::string_view unquotedCell(std::string_view line)
{
    const std::string_view cell = cellIn(line);
    return cell.substr(cell.starts_with('"') || cell.starts_with('\'') ? 1 : 0);
}

bool startsMySqlTree(std::string_view cell)
{
    return cell.starts_with("-> ") && cell.size() > 4 && cell[3] >= 'A' && cell[3] <= 'Z' &&
           (cell[4] >= 'a' || holds(cell, "(cost="));
}

bool startsCockroachPlan(std::string_view cell)
{
    return startsWithAny(cell, {"distribution: ", "planning time: "});
}

bool isHeading(std::string_view line)
{
    return holds(line, "QUERY PLAN") && std::ranges::count_if(line, isLetter) == 9 && !holds(line, "{") &&
           !holds(line, "[");
}

// A border, or a line between the rows of psql's expanded display.
bool isRule(std::string_view line)
{
    return holds(line, "[ RECORD ") || line.starts_with("* Record ") ||
           (!hasLetter(line) && (holds(line, "---") || holds(line, "──") || holds(line, "══")));
}

bool endsResult(std::string_view line)
{
    const std::string_view text = trimmed(line);
    return (text.size() > 2 && text[0] == '(' && isDigit(text[1]) && text.ends_with(')') &&
            std::ranges::count(text, ' ') == 1) ||
           holds(line, "[ RECORD 1 ]") || text == "* Record 1" || startsWithAny(line, {"Time: ", "***"});
}

// What PostgreSQL prints at the margin, below the nodes.
bool isSummaryLine(std::string_view row)
{
    return startsWithAny(row, {"Planning", "Execution ", "Total runtime: ", "JIT:", "Trigger ",
                               "Settings: ", "Query Identifier: ", "Serialization: ", "Optimizer: "});
}

// A node, one of its details, or a line of the summary.
bool looksLikeRow(std::string_view line)
{
    const std::string_view text = trimmed(line);
    const std::string_view key = text.substr(0, text.find(": "));
    const bool isDetail = key.size() < text.size() && key.find_first_of("()'=") == std::string_view::npos;
    return isSummaryLine(text) || (line.starts_with("  ") && (text.starts_with("->") || isDetail));
}

bool hasOpenParenthesis(std::string_view row)
{
    qint64 depth = 0;
    for (size_t at = 0; at < row.size(); at = sqlTokenAt(row, at, Engine::PostgreSql, Reading::Exact).end)
        depth += int(row[at] == '(') - int(row[at] == ')');
    return depth > 0;
}

// Whether more of a plan follows the lines at the start of `text`, so that they are the rest of a row which a terminal
// broke. Nothing if the text ends first.
std::optional<bool> interruptsPlan(std::string_view text, bool isUnderHeading)
{
    constexpr int mostPieces = 50;
    TextLine line;
    for (int piece = 0; piece < mostPieces; ++piece) {
        line = lineAt(text, line.end);
        const std::string_view content = trimmed(line.content);
        if (piece > 0 && (looksLikeRow(line.content) || (isUnderHeading && endsResult(content) && content[0] == '(')))
            return true;
        if (!line.isWhole)
            return std::nullopt;
        if (content.empty() || endsResult(content) || isRule(content) || isHeading(content) || isRootNode(content) ||
            holds(content, ":  ") || startOfJson(content))
            return false;
    }
    return false;
}

// Collects a plan's rows. The first shows the frame: what stands before it stands before each.
class RowCollector
{
public:
    RowCollector(std::string_view firstLine, bool isUnderHeading, bool isRuleBroken)
        : m_gutter(firstLine.substr(0, firstLine.size() - cellIn(firstLine).size())),
          m_engine(engineOfTextPlan(unquotedCell(firstLine))),
          m_isExpanded(hasLetter(m_gutter) && m_engine == Engine::PostgreSql),
          m_isUnderHeading(isUnderHeading),
          m_isRuleBroken(isRuleBroken),
          m_isSingleQuoted(cellIn(firstLine).starts_with('\''))
    {
    }

    enum class Verdict { Taken, Passed, Foreign };

    Verdict offer(std::string_view line)
    {
        if (trimmed(line).empty() && m_lastEnd == LineEnd::Plain) {
            ++m_blankLines;
            return Verdict::Passed;
        }
        if (endsResult(line) || (isRule(line) && !m_isExpanded && m_lastEnd == LineEnd::Plain))
            return Verdict::Foreign;
        if (isRule(line) && m_lastEnd == LineEnd::Plain)
            return Verdict::Passed;
        if (endsInPlansOwnDot(line) || isBrokenWithinLiteral(line)) {
            appendRestOfRow(line);
            return Verdict::Taken;
        }
        std::optional<std::string_view> row = withoutGutter(line);
        if (!row)
            return Verdict::Foreign;
        const LineEnd end = m_engine == Engine::Cockroach ? LineEnd::Plain : takeRightFrame(*row);
        while (end != LineEnd::Wrapped && !row->empty() && isJsonSpace(row->back()))
            row->remove_suffix(1);
        const QByteArray cell = unquoted(*row);
        if (!m_plan.isEmpty() && m_lastEnd == LineEnd::Plain && !m_isInLiteral && !continuesPlan(view(cell), line))
            return Verdict::Foreign;

        if (!m_plan.isEmpty() && m_lastEnd != LineEnd::Wrapped)
            m_plan.append(m_engine == Engine::Cockroach || m_isInLiteral ? 1 + m_blankLines : 1, '\n');
        m_plan += cell;
        m_cutEnd = line.substr(size_t(row->data() + row->size() - line.data()));
        m_blankLines = 0;
        m_lastEnd = end;
        m_isInLiteral = m_engine == Engine::PostgreSql && m_isInLiteral != hasOddQuotes(view(cell), '\'') &&
                        !holds(view(cell), " (cost=");
        return Verdict::Taken;
    }

    // Only a plan without borders can be put together again.
    bool mayHaveBrokenRow() const
    {
        return m_engine == Engine::PostgreSql && trimmed(m_gutter).empty() && m_blankLines == 0 && !m_plan.isEmpty();
    }

    bool endsWithinParentheses() const { return m_engine == Engine::PostgreSql && hasOpenParenthesis(view(m_plan)); }

    void appendRestOfRow(std::string_view line)
    {
        const std::string_view piece = line.substr(0, line.find_last_not_of(' ') + 1);
        m_plan.append(QByteArrayView(m_cutEnd)).append(QByteArrayView(piece));
        m_cutEnd = line.substr(piece.size());
        m_lastEnd = LineEnd::Plain;
        m_isInLiteral = m_isInLiteral != hasOddQuotes(piece, '\'');
    }

    // In batch mode, mysql prints all in one line.
    QByteArray plan() const
    {
        return m_engine == Engine::MySql && !m_plan.contains('\n') && m_plan.contains("\\n")
                   ? unescaped(view(m_plan)).trimmed()
                   : m_plan;
    }

private:
    // Where psql wraps a row at a margin of one space, it puts a dot on both sides of the break.
    bool endsInPlansOwnDot(std::string_view next) const
    {
        return m_lastEnd == LineEnd::Wrapped && m_gutter == " " && m_cutEnd == "." &&
               (m_isRuleBroken || !next.starts_with('.')) && !looksLikeRow(next);
    }

    bool isBrokenWithinLiteral(std::string_view next) const
    {
        return m_isInLiteral && m_isRuleBroken && m_lastEnd == LineEnd::Plain && !looksLikeRow(next);
    }

    std::optional<std::string_view> withoutGutter(std::string_view line) const
    {
        if (line.starts_with(m_gutter) && (m_plan.isEmpty() || m_engine != Engine::MySql))
            return line.substr(m_gutter.size());
        if (m_lastEnd != LineEnd::Plain)
            return withoutCharacters(line, characterCount(m_gutter));
        // mysql frames only the first line of a cell, and people trim the margin unevenly.
        if (m_engine == Engine::MySql || trimmed(m_gutter).empty())
            return m_engine == Engine::MySql ? line : line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
        return std::nullopt;
    }

    // As psql --csv writes a cell, and pgAdmin copies one.
    QByteArray unquoted(std::string_view row)
    {
        if (m_isSingleQuoted && row.starts_with('\''))
            return copyOf(withoutQuotes(row));
        const bool opens = !m_isInCsvCell && !m_isInLiteral && m_lastEnd == LineEnd::Plain && row.starts_with('"');
        if (!opens && !m_isInCsvCell)
            return copyOf(row);
        row.remove_prefix(opens ? 1 : 0);
        m_isInCsvCell = !hasOddQuotes(row);
        row.remove_suffix(!m_isInCsvCell && row.ends_with('"') ? 1 : 0);
        return copyOf(row).replace("\"\"", "\"");
    }

    bool continuesPlan(std::string_view row, std::string_view line) const
    {
        const std::string_view text = trimmed(row);
        switch (m_engine) {
        case Engine::MySql:
            return row.starts_with(' ') && text.starts_with("-> ");
        case Engine::Cockroach:
            return line.starts_with(m_gutter) && !(startsCockroachPlan(row) && m_plan.contains("•")) &&
                   (!m_gutter.empty() || holds(row, ": ") || (!text.empty() && !isLetter(text[0])) ||
                    row.starts_with(' '));
        case Engine::PostgreSql:
            break;
        }
        // Unless a rewrite rule made several plans of one statement, a second root is the next plan.
        const bool isNextRoot = isRootNode(text) && !holds(text, "->");
        return isSummaryLine(text) || (row.starts_with(' ') && hasLetter(text) && !isNextRoot && !isHeading(text)) ||
               (m_isUnderHeading && m_blankLines > 0 && isNextRoot && line.starts_with(m_gutter) && !m_gutter.empty());
    }

    const std::string m_gutter;
    const Engine m_engine;
    const bool m_isExpanded;
    const bool m_isUnderHeading;
    // The terminal was narrower than the plan, so psql did not wrap it.
    const bool m_isRuleBroken;
    const bool m_isSingleQuoted;
    QByteArray m_plan;
    // What was taken off the end of the last line as space or frame.
    std::string m_cutEnd;
    qsizetype m_blankLines = 0;
    LineEnd m_lastEnd = LineEnd::Plain;
    bool m_isInLiteral = false;
    bool m_isInCsvCell = false;
};

// With COSTS OFF, only the column's name gives a plan away.
bool startsPlan(std::string_view line, bool isNamed)
{
    const std::string_view cell = unquotedCell(line);
    const bool isBareNode =
        isNamed && cell.size() > 2 && cell[0] >= 'A' && cell[0] <= 'Z' && !isHeading(cell) && !holds(cell, ":  ");
    // The prompt of mysql's continued statement is an arrow too, but indented.
    return isBareNode || isRootNode(cell) || startsCockroachPlan(cell) ||
           (startsMySqlTree(cell) && (!line.starts_with("  ") || holds(line, "EXPLAIN: ")));
}

// `tokens` is the plan as the tokenizer is to see it, of the same length.
TextPlanParts splitAtFirstNode(std::string_view plan, std::string_view tokens)
{
    constexpr std::string_view statementKey = "Query Text: ";
    constexpr std::string_view parametersKey = "\nQuery Parameters: ";
    if (!plan.starts_with(statementKey))
        return {.nodes = plan};
    // By tokens, since a literal or a comment may hold lines that look like a plan's.
    size_t statementEnd = plan.size();
    size_t lineStart = 0;
    for (size_t at = statementKey.size(); at < plan.size();) {
        const size_t end = sqlTokenAt(tokens, at, Engine::PostgreSql, Reading::Exact).end;
        if (plan[end - 1] == '\n') {
            lineStart = end;
            statementEnd =
                plan.substr(end - 1).starts_with(parametersKey) ? std::min(statementEnd, end - 1) : statementEnd;
        } else if (lineStart > 0 && plan.substr(at).starts_with(" (cost=")) {
            return {plan.substr(0, std::min(statementEnd, lineStart - 1)).substr(statementKey.size()),
                    plan.substr(lineStart)};
        }
        at = end;
    }
    return {.statement = plan.substr(statementKey.size())};
}

} // namespace

bool isRootNode(std::string_view line)
{
    if (line.empty() || line[0] < 'A' || line[0] > 'Z')
        return false;
    const size_t measures = std::min(line.find(" (cost="), line.find(" (actual "));
    const std::string_view node = line.substr(0, measures);
    return measures != std::string_view::npos && !holds(node, ": ") && !holds(node, "->") && !holds(node, "\t") &&
           !holds(node, "|");
}

std::optional<FoundPlans> readTextPlan(std::string_view text)
{
    QByteArray restyled;
    const auto plainLineAt = [&](size_t at) {
        TextLine line = lineAt(text, at);
        if (std::optional<QByteArray> plain = withoutStyling(line.content))
            line.content = view(restyled = *std::move(plain));
        return line;
    };
    size_t start = 0;
    TextLine line = plainLineAt(0);
    const bool isUnderHeading = isHeading(line.content);
    int rules = 0;
    for (int passed = 0;
         isUnderHeading && (passed == 0 || (passed < 12 && (isRule(line.content) || trimmed(line.content).empty())));
         ++passed) {
        rules += int(isRule(line.content));
        start = line.end;
        line = plainLineAt(start);
        if (!line.isWhole && !startsPlan(line.content, true))
            return FoundPlans{.length = lineAt(text, 0).end, .reachedEnd = true};
    }
    const std::string_view gutter = line.content.substr(0, line.content.size() - cellIn(line.content).size());
    if (!startsPlan(line.content, isUnderHeading || holds(gutter, "QUERY PLAN")))
        return std::nullopt;

    FoundPlans found{.reachedEnd = true};
    RowCollector rows(line.content, isUnderHeading, rules > 1);
    for (size_t at = start; at < text.size(); at = line.end) {
        line = plainLineAt(at);
        const RowCollector::Verdict verdict = rows.offer(line.content);
        if (verdict == RowCollector::Verdict::Foreign) {
            const std::optional<bool> isRest =
                rows.mayHaveBrokenRow() ? interruptsPlan(text.substr(at), isUnderHeading) : false;
            if (!isRest.value_or(line.content.ends_with(')') && rows.endsWithinParentheses())) {
                found.reachedEnd = !line.isWhole || !isRest;
                break;
            }
            rows.appendRestOfRow(line.content);
        }
        found.length = verdict == RowCollector::Verdict::Passed ? found.length : line.end;
    }
    if (found.length == 0)
        return std::nullopt;
    found.plans = {
        {.content = rows.plan(), .format = PlanFormat::Text, .line = std::ranges::count(text.substr(0, start), '\n')}};
    if (line.content.starts_with("\tQuery Text: ") && text.substr(found.length).starts_with(line.content))
        found.plans[0].problem =
            "This plan stands above its statement. The log is sorted newest first: export it oldest first.";
    else if (isCutOffWithinRow(view(found.plans[0].content)))
        found.plans[0].problem = "This plan is cut off: its last line leaves a parenthesis open. Copy all of it.";
    return found;
}

bool isCutOffWithinRow(std::string_view plan)
{
    const std::string_view lastRow = plan.substr(plan.rfind('\n') + 1);
    return engineOfTextPlan(plan) == Engine::PostgreSql && hasOpenParenthesis(lastRow) &&
           hasOpenParenthesis(TextPlanParts::of(plan).nodes);
}

Engine engineOfTextPlan(std::string_view plan)
{
    return plan.starts_with("-> ") ? Engine::MySql : startsCockroachPlan(plan) ? Engine::Cockroach : Engine::PostgreSql;
}

TextPlanParts TextPlanParts::of(std::string_view plan)
{
    const TextPlanParts parts = splitAtFirstNode(plan, plan);
    if (!holds(parts.statement, "\\'") || isRootNode(parts.nodes))
        return parts;
    // Under standard_conforming_strings = off, a backslash escapes a quote.
    const TextPlanParts escaped = splitAtFirstNode(plan, view(copyOf(plan).replace("\\'", "''")));
    return isRootNode(escaped.nodes) ? escaped : parts;
}

QString unsupportedFormat(const char* name)
{
    return QString("This plan is in %1 format, and Forebay takes JSON and text.").arg(name);
}

} // namespace forebay::capture
