#include "capture/log_entry.h"

#include "base/bytes.h"
#include "capture/carrier_prefix.h"
#include "capture/framing.h"
#include "capture/text_plan.h"

namespace forebay::capture {
namespace {

constexpr std::string_view durationWord = "duration: ";
// How rsyslog writes a tab.
constexpr std::string_view escapedTab = "#011";
// PostgreSQL breaks lines for syslog at the last space before 900 bytes, or else a few bytes short of there.
constexpr size_t leastBrokenSyslogLine = 880;
constexpr qsizetype usualPlanBytes = 2000;
constexpr auto runTogether =
    "The lines of this plan have been run together. Export the log with its line breaks, as LF or CRLF.";

constexpr std::array recordFields = {&RecordFields::time, &RecordFields::host,        &RecordFields::database,
                                     &RecordFields::user, &RecordFields::application, &RecordFields::prefix};

std::string_view indentOf(std::string_view text)
{
    return text.starts_with(escapedTab) ? escapedTab : text.substr(0, text.find_first_not_of(" \t"));
}

// Where a further column of a tab-separated export starts in a plan's line. The server writes no tab but in literals.
size_t startOfNextColumn(std::string_view line)
{
    const size_t tab = line.find('\t', line.find_first_not_of(" \t"));
    return tab != std::string_view::npos && !hasOddQuotes(line.substr(0, tab), '\'') ? tab : std::string_view::npos;
}

// If `before` ends within a quoted cell.
std::optional<char> delimiterOfOpenCell(std::string_view before)
{
    if (!hasOddQuotes(before))
        return std::nullopt;
    for (size_t quote = before.rfind('"'); quote != 0 && quote != std::string_view::npos;
         quote = before.rfind('"', quote - 1)) {
        if (holds(",;\t", before.substr(quote - 1, 1)))
            return before[quote - 1];
    }
    return before.starts_with('"') ? std::optional(',') : std::nullopt;
}

} // namespace

std::optional<Announcement> Announcement::in(std::string_view line)
{
    const size_t start = line.find(durationWord);
    if (start == std::string_view::npos)
        return std::nullopt;
    const size_t number = start + durationWord.size();
    const size_t unit = std::min(line.find_first_not_of("0123456789.", number), line.size());
    // A web page shows the two spaces as one.
    for (const std::string_view rest : {" ms  plan:", " ms plan:"}) {
        if (line.substr(unit).starts_with(rest) && !isWithinStatement(line.substr(0, start)))
            return Announcement{start, unit + rest.size(), unit - number};
    }
    return std::nullopt;
}

bool isWithinStatement(std::string_view before)
{
    return before.starts_with('\t') || holds(before, " \t") || holds(before, escapedTab) ||
           holds(before, "statement: ") || holds(before, "STATEMENT:  ");
}

bool startsLogEntry(std::string_view line)
{
    const size_t end = line.find(":  ");
    return end != std::string_view::npos && end > 2 && line[end - 1] >= 'A' && line[end - 1] <= 'Z' &&
           !holds(line, " (cost=");
}

std::optional<size_t> LogEntry::JsonNesting::advance(std::string_view piece)
{
    static constexpr auto matters = [] {
        std::array<bool, 256> table{};
        for (const char c : std::string_view("\"\\{}[]"))
            table.at(uchar(c)) = true;
        return table;
    }();
    for (size_t at = !piece.empty() && std::exchange(afterBackslash, false) ? 1 : 0; at < piece.size(); ++at) {
        const char c = piece[at];
        if (!matters[uchar(c)])
            continue;
        if (c == '"')
            inString = !inString;
        else if (inString)
            afterBackslash = c == '\\' && ++at == piece.size();
        else if (c == '{' || c == '[')
            ++depth;
        else if (c != '\\' && --depth == 0)
            return piece.size() - at - 1;
    }
    return std::nullopt;
}

LogEntry::LogEntry(std::string_view header, Announcement announcement, const RecordFields& fields)
    : m_header(header),
      m_announcement(announcement),
      m_delimiter(delimiterOfOpenCell(header.substr(0, announcement.start)))
{
    for (size_t index = 0; index < recordFields.size(); ++index)
        m_fields.at(index) = fields.*recordFields.at(index);
    const std::string_view rest = trimmed(header.substr(announcement.end));
    m_isInQuotes = m_delimiter && !hasOddQuotes(rest);
    m_column = m_isInQuotes ? std::nullopt : CsvColumn::endingWith(header, " plan:");
    if (!rest.empty() && header[announcement.end] == '\r') {
        end(runTogether);
    } else if (m_column) {
        m_delimiter.reset();
    } else if (m_delimiter && !m_isInQuotes) {
        m_body = Body::Csv;
        end();
    } else if (!m_delimiter && !rest.empty()) {
        m_body = Body::Json;
        if (rest.starts_with('{'))
            append(rest);
        if (m_isOpen)
            end(runTogether);
    }
}

RecordFields LogEntry::fields() const
{
    RecordFields views;
    for (size_t index = 0; index < recordFields.size(); ++index)
        views.*recordFields.at(index) = m_fields.at(index);
    return views;
}

void LogEntry::end(const QString& problem)
{
    m_isOpen = false;
    m_problem = m_problem.isEmpty() ? problem : m_problem;
}

bool LogEntry::offer(std::string_view line)
{
    if (m_body == Body::NotYet)
        return takeFirstRow(line) || takeFirstLine(line);
    if (m_column) {
        const std::optional<QByteArray> cell = m_column->cellIn(line);
        const bool isTaken = cell && takeLine(view(*cell));
        m_isOpen = m_isOpen && (isTaken || !cell);
        return isTaken;
    }
    const std::string_view prefix = std::string_view(m_header).substr(0, m_prefixLength);
    const CommonPrefix common =
        line.starts_with(prefix) ? CommonPrefix{prefix.size(), prefix.size()} : commonPrefix(prefix, line);
    // After the prefix of an empty line, the space may have been trimmed.
    if (common.inHeader < prefix.size() &&
        !(common.inLine == line.size() && !line.empty() && trimmed(prefix.substr(common.inHeader)).empty()))
        return false;
    const bool isTaken = takeLine(line.substr(common.inLine));
    if (!isTaken)
        end();
    return isTaken;
}

// Only the second line shows whether the header's commas made it a row of CSV.
bool LogEntry::takeFirstRow(std::string_view line)
{
    const std::optional<QByteArray> cell = m_column ? m_column->cellIn(line) : std::nullopt;
    if (!m_column || !cell)
        return false;
    const CsvColumn column = *m_column;
    const CsvRecord row = CsvRecord::of(m_header, column.delimiter);
    const std::string_view header = view(row.cells[column.index]);
    const std::optional<Announcement> announcement = Announcement::in(header);
    if (!announcement)
        return false;
    RecordFields around = fields();
    around.time = row.fieldsAround(column.index).time;
    LogEntry inCell(header, *announcement, around);
    if (!inCell.isOpen() || !inCell.takeFirstLine(view(*cell)) || inCell.m_prefixLength > 0)
        return false;
    *this = std::move(inCell);
    m_column = column;
    return true;
}

// A plan starts in one of few ways, so its first line shows where the prefix ends.
bool LogEntry::takeFirstLine(std::string_view line)
{
    const CommonPrefix common = commonPrefix(std::string_view(m_header).substr(0, m_announcement.start), line);
    const std::string_view text = line.substr(common.inLine);
    const std::string_view first = text.substr(indentOf(text).size());
    const bool isJson = first.starts_with("{\"") || trimmed(first) == "{";
    if (!isJson && !first.starts_with("Query Text: ") && !first.starts_with("<explain") && !isRootNode(first))
        return false;
    m_column.reset();
    m_text.reserve(usualPlanBytes);
    m_prefixLength = common.inHeader;
    m_indent = indentOf(text);
    m_body = m_delimiter ? Body::Csv : isJson ? Body::Json : Body::Text;
    m_lastLineLength = text.size();
    append(m_delimiter ? text : first);
    return true;
}

bool LogEntry::continuesBrokenLine(std::string_view text) const
{
    return hasSyslogCounter(std::string_view(m_header).substr(0, m_prefixLength)) &&
           (text.starts_with(' ') || m_nesting.inString ||
            (m_lastLineLength >= leastBrokenSyslogLine && !startsLogEntry(text)));
}

bool LogEntry::takeLine(std::string_view text)
{
    if (m_body == Body::Csv) {
        if (startsCsvlogRecord(text))
            return false;
        if (const size_t at = text.find('\r'); at != std::string_view::npos && startsCsvlogRecord(text.substr(at + 1)))
            m_problem = runTogether;
        m_text += '\n';
        append(text);
        return true;
    }
    const bool isIndented = !m_indent.empty() && text.starts_with(m_indent);
    if (!isIndented && !m_indent.empty() && continuesBrokenLine(text)) {
        m_lastLineLength = text.size();
        append(text);
        return true;
    }
    const auto startsOther = [&] {
        const bool opensValue = m_body == Body::Json && (text.starts_with('{') || text.starts_with('['));
        return !isJsonSpace(text[0]) &&
               (startsLogEntry(text) || (opensValue && !m_text.endsWith('[') && !m_text.endsWith(',')));
    };
    const bool mayBeUnindented = m_indent.empty() || m_nesting.inString;
    if (!isIndented && !trimmed(text).empty() && (!mayBeUnindented || startsOther()))
        return false;
    if (const size_t next = text.ends_with(" plan:") ? startOfNextColumn(text) : std::string_view::npos;
        next != std::string_view::npos && startsLogEntry(text.substr(next)))
        m_problem =
            "From here on, the log's entries are joined by tabs. Export it as JSON, or with an entry to a line.";
    if (m_nesting.inString && m_problem.isEmpty())
        m_problem = "This plan has a line break inside a string, which JSON does not allow. Something that wraps long "
                    "lines has altered the log.";
    m_text += '\n';
    m_lastLineLength = text.size();
    append(isIndented ? text.substr(m_indent.size()) : text);
    return true;
}

void LogEntry::append(std::string_view piece)
{
    m_text.append(piece.data(), qsizetype(piece.size()));
    if (m_body == Body::Csv) {
        m_isInQuotes = m_isInQuotes != hasOddQuotes(piece);
        m_isOpen = m_isInQuotes;
    } else if (const std::optional<size_t> left = m_body == Body::Json ? m_nesting.advance(piece) : std::nullopt) {
        m_text.chop(qsizetype(*left));
        m_isOpen = false;
    }
}

QString LogEntry::faultOfBody() const
{
    const std::string_view text = view(m_text);
    if (m_body == Body::NotYet)
        return "This entry announces a plan, but none follows it. The log may be cut off here, sorted newest first, or "
               "filtered by line.";
    const bool isReversed =
        m_body == Body::Json ? text == "{" : !text.starts_with("Query Text: ") && holds(text, "\nQuery Text: ");
    if (isReversed)
        return "This plan ends at its first line. The log is cut off here, or is sorted newest first: export it oldest "
               "first.";
    if (m_body == Body::Json)
        return m_nesting.depth == 0 ? ""
                                    : "This plan is cut off: its JSON does not close. Whatever carried the log may "
                                      "limit the size of an entry.";
    if (text.starts_with("<explain") || text.starts_with("Query Text: \""))
        return unsupportedFormat(text[0] == '<' ? "XML" : "YAML") + " Set auto_explain.log_format = json.";
    const QString cause = " Whatever carried the log may limit the size of an entry.";
    if (!holds(text, " (cost="))
        return "This plan is cut off before its first node." + cause;
    if (holds(TextPlanParts::of(text).nodes, "\n->  "))
        return "This plan has lost the indentation that shows its tree. Have the carrier keep it, or set "
               "auto_explain.log_format = json.";
    return isCutOffWithinRow(trimmed(text)) ? "This plan is cut off: its last line leaves a parenthesis open." + cause
                                            : QString();
}

RawPlan LogEntry::planInCsv(LogPrefixReader& prefixes) const
{
    const QByteArray text = copyOf(m_header).mid(qsizetype(m_prefixLength)) + '\n' + m_text;
    const CsvRecord record = CsvRecord::of(view(text), m_delimiter.value_or(','));
    for (qsizetype column = 0; column < record.cells.size(); ++column) {
        const std::string_view message = view(record.cells[column]);
        TextLine line = lineAt(message, 0);
        const std::optional<Announcement> announcement = Announcement::in(line.content);
        if (!announcement || delimiterOfOpenCell(line.content.substr(0, announcement->start)))
            continue;
        RecordFields cells = record.fieldsAround(column);
        cells.host = fields().host;
        cells.prefix = m_prefixLength > 0 ? std::string_view(m_header).substr(0, m_prefixLength) : fields().prefix;
        LogEntry inner(line.content, *announcement, cells);
        while (inner.isOpen() && line.isWhole)
            inner.offer((line = lineAt(message, line.end)).content);
        if (!record.isComplete)
            inner.end("This plan is cut off: its cell of CSV does not close.");
        return inner.plan(prefixes);
    }
    return {.problem = "This entry announces a plan, but its line of CSV is broken."};
}

RawPlan LogEntry::plan(LogPrefixReader& prefixes) const
{
    if (m_problem.isEmpty() && m_body == Body::Csv)
        return planInCsv(prefixes);
    if (const QString problem = m_problem.isEmpty() ? faultOfBody() : m_problem; !problem.isEmpty())
        return {.problem = problem};

    const std::string_view header = m_header;
    RecordFields carrier = fields();
    carrier.prefix = m_prefixLength > 0 ? header.substr(0, m_prefixLength) : carrier.prefix;
    RawPlan plan{m_body == Body::Json ? m_text : m_text.trimmed(),
                 m_body == Body::Json ? PlanFormat::Json : PlanFormat::Text,
                 prefixes.read(header.substr(m_prefixLength, m_announcement.start - m_prefixLength), carrier)};
    if (const qsizetype lastRow = plan.content.lastIndexOf('\n') + 1; m_body == Body::Text) {
        if (const size_t column = startOfNextColumn(view(plan.content).substr(size_t(lastRow)));
            column != std::string_view::npos && holds(header.substr(0, m_announcement.start), "\t"))
            plan.content.truncate(lastRow + qsizetype(column));
    }
    if (m_indent == escapedTab)
        plan.content.replace(escapedTab.data(), "\t").replace("#015\n", "\n");
    plan.context.durationMs =
        copyOf(header.substr(m_announcement.start + durationWord.size(), m_announcement.durationLength));
    return plan;
}

} // namespace forebay::capture
