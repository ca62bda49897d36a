#include "capture/log_record.h"

#include "base/bytes.h"
#include "capture/framing.h"
#include "scan/json_text.h"

#include <unordered_map>

namespace forebay::capture {
namespace {

// In csvlog, counted from 0.
constexpr qsizetype userColumn = 1;
constexpr qsizetype databaseColumn = 2;
constexpr qsizetype messageColumn = 13;
constexpr qsizetype applicationColumn = 22;

constexpr int deepestWrapping = 8;

enum class Role {
    Other,
    Message,
    Time,
    Host,
    Database,
    User,
    Application,
    Stream,
    Severity,
    Statement, // a user's text, which may look like a plan
    Plan,      // the value is a plan or an envelope, and no log
};

Role roleOf(std::string_view key)
{
    static const auto roles = [] {
        std::unordered_map<std::string_view, Role> all;
        const auto add = [&](Role role, std::initializer_list<std::string_view> keys) {
            for (const std::string_view each : keys)
                all[each] = role;
        };
        add(Role::Message,
            {"log", "message", "Message", "MESSAGE", "@message", "msg", "_msg", "textPayload", "text", "line", "body",
             "content", "_raw", "LogFileData", "LogMessage", "LogEntry", "short_message"});
        add(Role::Time, {"log_time", "timestamp", "Timestamp", "@timestamp", "time", "_time", "ts", "date", "dt",
                         "TimeGenerated", "__REALTIME_TIMESTAMP", "timeUnixNano"});
        add(Role::Host,
            {"host", "Host", "host.name", "k8s.pod.name", "podName", "@logStream", "hostname", "_HOSTNAME",
             "logging_pod", "pod", "pod_name", "logStreamName", "logStream", "database_id", "LogicalServerName"});
        add(Role::Database, {"dbname", "database_name"});
        add(Role::User, {"user", "user_name"});
        add(Role::Application, {"application_name"});
        add(Role::Stream,
            {"stream", "_PID", "container_id", "container_name", "containerName", "instance", "CONTAINER_ID"});
        add(Role::Severity, {"error_severity"});
        add(Role::Statement, {"statement", "query", "internal_query", "detail", "hint", "context"});
        add(Role::Plan,
            {"Plan", "Query Text", "QUERY PLAN", "EXPLAIN", "query_block", "query_plan", "query_optimization",
             "access_type", "query_hash", "raw_explain_output", "execution_timestamp", "plan_version"});
        return all;
    }();
    const auto found = roles.find(key);
    return found == roles.end() ? Role::Other : found->second;
}

// Gathers one record from an object and the objects in it.
class RecordGatherer
{
public:
    LogRecord record;
    std::vector<std::string_view> arrays;
    bool hasPlanKey = false;
    bool announcesPlan = false;

    // An object under a known key only wraps that key's value, as in "body": {"stringValue": "…"}.
    void addMembers(std::string_view object, int depth, std::string_view outerKey = {})
    {
        forEachMember(object, [&](const Member& member) {
            const std::string_view key = withoutQuotes(member.quotedKey);
            addMember(key == "stringValue" || key == "name" ? outerKey : key, member.value, depth);
            return !hasPlanKey;
        });
    }

    // Returns whether the array is an object in disguise: [{"key": K, "value": V}, …], or Loki's [TIME, LINE].
    bool addPairs(std::string_view array, int depth)
    {
        const std::string_view first = trimmed(array.substr(1));
        const std::string_view firstKey = trimmed(first.substr(first.starts_with('{') ? 1 : first.size()));
        constexpr size_t digitsOfNanos = 19;
        if (first.starts_with('"') && first.find_first_not_of("0123456789", 1) == digitsOfNanos + 1) {
            forEachElement(array, [&](std::string_view each) {
                addMember(record.fields.time.empty() ? "time" : "line", each, depth);
            });
            return true;
        }
        if ((!firstKey.starts_with(R"("key")") && !firstKey.starts_with(R"("field")")) ||
            memberValue(first, "value").empty())
            return false;
        forEachElement(array, [&](std::string_view pair) {
            addMember(withoutQuotes(memberValue(pair, firstKey[1] == 'k' ? "key" : "field")),
                      memberValue(pair, "value"), depth);
        });
        return true;
    }

private:
    void addMember(std::string_view key, std::string_view value, int depth)
    {
        const Role role = roleOf(key);
        hasPlanKey = hasPlanKey || role == Role::Plan;
        const bool mayDescend = depth < deepestWrapping && !hasPlanKey;
        if (value.starts_with('[')) {
            if (!mayDescend || !addPairs(value, depth + 1))
                arrays.push_back(value);
        } else if (!value.starts_with('{')) {
            addValue(key, role, value);
        } else if (mayDescend) {
            addMembers(value, depth + 1, key);
        }
    }

    void addValue(std::string_view key, Role role, std::string_view json)
    {
        const bool isString = json.starts_with('"');
        const std::string_view value = isString ? withoutQuotes(json) : json;
        const auto keepFirst = [&](std::string_view& field) {
            field = field.empty() && json != "null" ? value : field;
        };
        switch (role) {
        case Role::Time: // the server's own is more exact than a carrier's
            record.fields.time = key == "log_time" ? value : record.fields.time;
            return keepFirst(record.fields.time);
        case Role::Host:
            record.stream += value;
            return keepFirst(record.fields.host);
        case Role::Database:
            return keepFirst(record.fields.database);
        case Role::User:
            return keepFirst(record.fields.user);
        case Role::Application:
            return keepFirst(record.fields.application);
        case Role::Stream:
            record.stream += value;
            return;
        case Role::Severity:
            record.isOneEntry = true;
            return;
        case Role::Message:
        case Role::Other:
            record.isPartial = record.isPartial || (key == "logtag" && value == "P");
            if (isString && !announcesPlan) {
                announcesPlan = holds(value, " plan:");
                // Of two, the inner and later one is the server's.
                if (announcesPlan || role == Role::Message)
                    record.message = value;
            }
            return;
        case Role::Statement:
        case Role::Plan:
            return;
        }
    }
};

// Docker ends each whole line with \n. Shippers that keep its field's name do not, and add fields of their own.
bool isPartialDockerLine(std::string_view json, std::string_view message)
{
    const auto stream = std::string_view(message.end(), json.end());
    if (!json.starts_with(R"({"log":")") || !stream.starts_with(R"(","stream":")") || holds(stream, "kubernetes"))
        return false;
    const size_t lastOther = message.substr(0, message.size() - (message.empty() ? 0 : 1)).find_last_not_of('\\');
    return !message.ends_with('n') || (message.size() - lastOther) % 2 == 0;
}

bool visitRecords(std::string_view json, const RecordFields& outer, const std::function<void(const LogRecord&)>& visit,
                  int depth)
{
    RecordGatherer found;
    if (json.starts_with('[') && !found.addPairs(json, depth))
        found.arrays = {json};
    else if (json.starts_with('{'))
        found.addMembers(json, depth);
    else if (json.starts_with('"') && (holds(json, " plan:") || json.starts_with(R"("\t)")))
        found.record.message = withoutQuotes(json);
    if (found.hasPlanKey)
        return false;

    LogRecord& record = found.record;
    bool isLog = record.message || !record.fields.time.empty();
    record.stream += outer.host;
    for (const auto member : {&RecordFields::time, &RecordFields::host, &RecordFields::prefix})
        record.fields.*member = (record.fields.*member).empty() ? outer.*member : record.fields.*member;
    if (record.message) {
        record.isPartial = record.isPartial || isPartialDockerLine(json, *record.message);
        visit(record);
    }
    if (found.announcesPlan || depth >= deepestWrapping)
        return isLog;
    for (const std::string_view array : found.arrays)
        forEachElement(array, [&](std::string_view each) {
            isLog = visitRecords(each, record.fields, visit, depth + 1) || isLog;
        });
    return isLog;
}

bool hasMessage(std::string_view json)
{
    RecordGatherer found;
    if (!json.starts_with('[') || !found.addPairs(json, 0))
        found.addMembers(json, 0);
    return found.record.message && !found.hasPlanKey;
}

// A host or a container, and not what changes from line to line: a time, a counter, an id or a guessed severity.
bool mayNameStream(const QByteArray& cell)
{
    constexpr qsizetype shortestId = 20;
    static const QByteArrayList severities = {"debug",   "info",  "notice",  "warn",
                                              "warning", "error", "default", "unknown"};
    const bool isId = cell.size() >= shortestId && !cell.contains('/') && !cell.contains('.');
    return !cell.isEmpty() && isLetter(cell[0]) && !cell.contains(' ') && !isId && !severities.contains(cell.toLower());
}

size_t afterSeparators(std::string_view text, size_t at)
{
    return std::min(text.find_first_not_of(" \t\r\n,", at), text.size());
}

// The place after the first [ of a value. Nothing if a plan's key or a message stands before it, or it is far off.
std::optional<size_t> afterFirstArrayOpening(std::string_view json, bool& hasPlanKey)
{
    constexpr size_t furthest = 2048;
    for (size_t at = 0, end = 0, depth = 0; at < std::min(json.size(), furthest); at = end) {
        end = json[at] == '"' ? endOfString(json, at) : at + 1;
        const Role role = json[at] == '"' ? roleOf(withoutQuotes(json.substr(at, end - at))) : Role::Other;
        hasPlanKey = role == Role::Plan;
        depth += size_t(json[at] == '{') - size_t(json[at] == '}');
        if (json[at] == '[')
            return end;
        if (hasPlanKey || role == Role::Message || depth == 0)
            break;
    }
    return std::nullopt;
}

} // namespace

bool forEachRecord(std::string_view json, const RecordFields& outer, const std::function<void(const LogRecord&)>& visit)
{
    return visitRecords(json, outer, visit, 0);
}

std::optional<std::string_view> leadingJsonValue(std::string_view text)
{
    const size_t start = afterSeparators(text, 0);
    const size_t first = afterSeparators(text, start + 1);
    if (start < text.size() && text[start] != '{' && text[start] != '[')
        return std::string_view();
    if (first == text.size())
        return std::nullopt;
    if (text[first] != '"' && (text[start] == '{' || (text[first] != '{' && text[first] != '[')))
        return std::string_view();

    // A value that starts as one line ends in it, so that a cut-off one does not take the next along.
    const bool isOneLine = !holds(text.substr(start, first - start), "\n") && text[first] == '"';
    for (size_t at = start, depth = 0; at < text.size(); at = text[at] == '"' ? endOfString(text, at) : at + 1) {
        if (text[at] == '\n' && (isOneLine || (text.substr(at).starts_with("\n" + std::string(1, text[start])) &&
                                               text[at - 1] != ',' && text[at - 1] != '[')))
            return std::string_view();
        depth += size_t(text[at] == '{' || text[at] == '[') - size_t(text[at] == '}' || text[at] == ']');
        if (depth == 0)
            return text.substr(start, at + 1 - start);
    }
    return std::nullopt;
}

JsonLogStart JsonLogStart::of(std::string_view text)
{
    const size_t start = afterSeparators(text, 0);
    const size_t first = afterSeparators(text, start + 1);
    if (start == text.size() || (text[start] != '{' && text[start] != '['))
        return {};
    if (first < text.size() && !holds("\"{[", text.substr(first, 1)))
        return {};

    bool hasPlanKey = false;
    if (const std::optional<size_t> opening = afterFirstArrayOpening(text.substr(start), hasPlanKey)) {
        const std::string_view elements = text.substr(start + *opening);
        afterFirstArrayOpening(elements.substr(afterSeparators(elements, 0)), hasPlanKey);
        const std::optional<std::string_view> element = hasPlanKey ? std::string_view() : leadingJsonValue(elements);
        if (!element)
            return {Kind::Unfinished};
        if (hasMessage(*element))
            return {Kind::ArrayOpening, start + *opening};
    }
    if (hasPlanKey)
        return {};
    const std::optional<std::string_view> value = leadingJsonValue(text);
    if (!value)
        return {Kind::Unfinished};
    return forEachRecord(*value, {}, [](const LogRecord&) {}) ? JsonLogStart{Kind::Record, start + value->size()}
                                                              : JsonLogStart();
}

CsvRecord CsvRecord::of(std::string_view text, char delimiter)
{
    CsvRecord record{.isComplete = true};
    for (size_t& at = record.length;; ++at) {
        QByteArray& cell = record.cells.emplace_back();
        if (at < text.size() && text[at] == '"') {
            Unframed field = unquoteCsvField(text, at);
            cell = std::move(field.json);
            at = field.length;
            record.isComplete = field.isComplete;
        }
        const size_t start = at;
        while (at < text.size() && text[at] != delimiter && text[at] != '\n')
            ++at;
        cell += borrowed(text.substr(start, at - start));
        if (at == text.size() || text[at] == '\n')
            return record;
    }
}

RecordFields CsvRecord::fieldsAround(qsizetype message) const
{
    const auto cell = [&](qsizetype column) {
        return column < cells.size() ? trimmed(view(cells[column])) : std::string_view();
    };
    if (message == messageColumn && cell(message).starts_with("duration: "))
        return {.time = cell(0),
                .database = cell(databaseColumn),
                .user = cell(userColumn),
                .application = cell(applicationColumn)};
    for (qsizetype column = 0; column < cells.size(); ++column) {
        if (const std::string_view text = cell(column);
            column != message && text.size() >= 10 && isDigit(text[0]) &&
            text.find_first_not_of("0123456789-+:., TZUC") == std::string_view::npos)
            return {.time = text};
    }
    return {};
}

std::optional<CsvColumn> CsvColumn::endingWith(std::string_view row, std::string_view end)
{
    for (const char delimiter : {';', ','}) {
        if (!holds(row, {&delimiter, 1}))
            continue;
        const QByteArrayList cells = CsvRecord::of(row, delimiter).cells;
        const auto found =
            std::ranges::find_if(cells, [&](const QByteArray& each) { return view(each).ends_with(end); });
        if (found != cells.end() && cells.size() > 1)
            return CsvColumn{delimiter, found - cells.begin(), cells};
    }
    return std::nullopt;
}

std::optional<QByteArray> CsvColumn::cellIn(std::string_view row) const
{
    const CsvRecord record = CsvRecord::of(row, delimiter);
    if (!record.isComplete || record.cells.size() != firstRow.size())
        return std::nullopt;
    for (qsizetype column = 0; column < firstRow.size(); ++column) {
        if (column != index && record.cells[column] != firstRow[column] && mayNameStream(firstRow[column]) &&
            mayNameStream(record.cells[column]))
            return std::nullopt;
    }
    return record.cells[index];
}

bool startsCsvlogRecord(std::string_view line)
{
    const size_t comma = line.substr(0, 40).find(',');
    return comma != std::string_view::npos && comma > 24 && isDigit(line[0]) && line[4] == '-' && line[19] == '.' &&
           line[23] == ' ' && !holds(line.substr(24, comma - 24), " ") &&
           std::ranges::count(line.substr(0, 1024), ',') >= messageColumn &&
           (line[comma + 1] == '"' || line[comma + 1] == ',' || holds(line.substr(0, 1024), ",\"duration: "));
}

} // namespace forebay::capture
