#include "capture/masking.h"

#include "base/bytes.h"
#include "capture/framing.h"
#include "capture/plan_keys.h"
#include "capture/text_plan.h"
#include "scan/json_text.h"

#include <set>

namespace forebay::capture {
namespace {

enum class Author { User, Engine };

// Whether a string may end elsewhere than the tokenizer thinks.
bool hasDoubtfulEnd(std::string_view literal, std::string_view following, Author author)
{
    if (literal.find_first_of("'\"") == std::string_view::npos || literal[0] == '$')
        return false;
    // Whether a backslash escapes a quote depends on a setting, except after E.
    if (author == Author::User)
        return (literal[0] | 0x20) != 'e' && holds(literal, "\\'");
    // MySQL prints some values without escaping them: 'O'Brien'.
    return !following.empty() && !holds(" \n,):]/", following.substr(0, 1));
}

// MySQL names a column that has no alias after its expression, literals and all.
class LiteralNames
{
public:
    LiteralNames() = default;

    // From each 'x' AS `x` in a plan's statement.
    explicit LiteralNames(std::string_view sql)
    {
        constexpr std::string_view keyword = "' AS `";
        for (size_t at = 0; (at = sql.find(keyword, at)) != std::string_view::npos;) {
            const size_t before = std::exchange(at, at + keyword.size());
            const std::string_view name = sql.substr(at, sql.find('`', at) - at);
            if (sql.substr(0, before).ends_with(name))
                m_names.emplace(name);
        }
    }

    bool contains(std::string_view name) const
    {
        const bool isNumber = !name.empty() && name.find_first_not_of("0123456789.-") == std::string_view::npos;
        return isNumber || name.find_first_of("'\"(@ ") != std::string_view::npos || m_names.contains(name);
    }

private:
    std::set<std::string, std::less<>> m_names;
};

struct Dialect
{
    Engine engine;
    LiteralNames literalNames;

    bool isNamedAfterLiteral(std::string_view name) const
    {
        return engine == Engine::MySql && literalNames.contains(name.starts_with('`') ? withoutQuotes(name) : name);
    }
};

bool isDerivedAlias(std::string_view masked, std::string_view name)
{
    constexpr std::string_view keyword = " AS ";
    return name.starts_with('`') && masked.ends_with(keyword) &&
           !masked.substr(0, masked.size() - keyword.size()).ends_with(name);
}

void appendMasked(QByteArray& masked, std::string_view sql, const Dialect& dialect, Author author)
{
    const qsizetype start = masked.size();
    for (size_t at = 0; at < sql.size();) {
        const SqlToken token = sqlTokenAt(sql, at, dialect.engine, Reading::Exact);
        const std::string_view text = sql.substr(at, token.end - at);
        if (token.kind == SqlToken::Kind::Comment) {
            masked += text.ends_with('\n') ? '\n' : ' ';
        } else if (token.kind != SqlToken::Kind::Literal) {
            const bool isMySqlName =
                dialect.engine == Engine::MySql && (token.kind == SqlToken::Kind::Word || text[0] == '`');
            masked += isMySqlName && (isDerivedAlias(view(masked), text) || dialect.isNamedAfterLiteral(text))
                          ? QByteArrayView("`?`")
                          : QByteArrayView(text);
        } else if (isDigit(text[0]) && (view(masked).ends_with("SubPlan ") || view(masked).ends_with("InitPlan ")) &&
                   author == Author::Engine && masked.size() > start) {
            masked += QByteArrayView(text);
        } else {
            masked += '?';
            if (hasDoubtfulEnd(text, sql.substr(token.end), author))
                return;
        }
        at = token.end;
    }
}

// Where the "(cost=…) (actual …)" at the end of a node's line starts. These have no quotes, so none is within a string.
size_t startOfMeasures(std::string_view line)
{
    size_t start = line.size();
    while (line.substr(0, start).ends_with(')')) {
        const size_t opening = line.rfind(" (", start - 1);
        const std::string_view group =
            opening == std::string_view::npos ? "" : line.substr(opening + 2, start - opening - 3);
        const bool isMeasure = group.starts_with("cost=") || group.starts_with("actual ") ||
                               group.starts_with("rows=") || group == "never executed";
        if (!isMeasure ||
            !std::ranges::all_of(group, [](char c) { return isLetter(c) || isDigit(c) || holds("=. +-", {&c, 1}); }))
            break;
        start = line.find_last_not_of(' ', opening) + 1;
    }
    return start;
}

// A string may hold line breaks.
size_t endOfPlanLine(std::string_view plan, size_t at, Engine engine)
{
    const size_t lineBreak = std::min(plan.find('\n', at), plan.size());
    if (plan.substr(at, lineBreak - at).find_first_of("'\"") == std::string_view::npos)
        return lineBreak;
    while (at < plan.size() && plan[at] != '\n') {
        const SqlToken token = sqlTokenAt(plan, at, engine, Reading::Exact);
        at = token.kind == SqlToken::Kind::Comment ? at + 1 : token.end;
    }
    return at;
}

void appendMaskedLine(QByteArray& masked, std::string_view line, Engine engine, bool isRoot)
{
    const auto start =
        size_t(std::ranges::find_if(line, [](char c) { return isLetter(c) || c == '\'' || c == '"' || isDigit(c); }) -
               line.begin());
    const std::string_view margin = line.substr(0, start);
    const bool isNode = holds(margin, "->") || (isRoot && engine == Engine::PostgreSql);
    const size_t colon = isNode ? std::string_view::npos : line.find(": ", start);
    const std::string_view key = line.substr(start, colon - start);
    if (colon == std::string_view::npos || key.find_first_of("'\"(") != std::string_view::npos) {
        const size_t measures = isNode ? startOfMeasures(line) : line.size();
        appendMasked(masked, line.substr(0, measures), {engine}, Author::Engine);
        masked += QByteArrayView(line.substr(measures));
        return;
    }
    const std::string_view value = line.substr(colon + 2);
    const bool isMeasure = key.starts_with("Worker ") || key.starts_with("Trigger ");
    const KeyContent content = isMeasure ? KeyContent::NamesOrMeasures : contentUnder(key);
    if (content == KeyContent::BindValues)
        return masked.chop(1);
    masked += QByteArrayView(line.substr(0, colon + 2));
    if (content == KeyContent::NamesOrMeasures && !holds(value, "'"))
        masked += QByteArrayView(value);
    else if (content == KeyContent::Expression)
        appendMasked(masked, value, {engine}, Author::Engine);
    else
        masked += '?';
}

void appendMaskedString(QByteArray& masked, std::string_view quoted, KeyContent content, const Dialect& dialect)
{
    const bool isColumn = content == KeyContent::Columns && !dialect.isNamedAfterLiteral(withoutQuotes(quoted));
    if (isColumn || (content == KeyContent::NamesOrMeasures && !holds(quoted, "'"))) {
        masked += QByteArrayView(quoted);
    } else if (content == KeyContent::Expression || content == KeyContent::Statement) {
        QByteArray sql;
        appendMasked(sql, view(unescaped(withoutQuotes(quoted))), dialect,
                     content == KeyContent::Statement ? Author::User : Author::Engine);
        masked += quotedAsJson(view(sql));
    } else {
        masked += "\"?\"";
    }
}

// Whether the columns after `keyEnd` are a derived table's. MySQL's first JSON format does not say what they are made
// of.
bool areColumnsOfDerivedTable(std::string_view json, size_t keyEnd)
{
    constexpr std::string_view condition = R"(,"attached_condition")";
    size_t at = endOfValue(json, keyEnd);
    if (json.substr(at).starts_with(condition))
        at = endOfValue(json, at + condition.size());
    return json.substr(at).starts_with(R"(,"materialized_from_subquery")");
}

} // namespace

QByteArray statementWithoutLiterals(std::string_view sql, Engine engine)
{
    QByteArray masked;
    appendMasked(masked, sql, {engine}, Author::User);
    return masked;
}

QByteArray textPlanWithoutLiterals(std::string_view plan, Engine engine)
{
    const TextPlanParts parts = TextPlanParts::of(plan);
    QByteArray masked;
    if (!parts.statement.empty())
        masked = "Query Text: " + statementWithoutLiterals(parts.statement, engine).trimmed();
    for (size_t at = 0, end = 0; at < parts.nodes.size(); at = end + 1) {
        end = endOfPlanLine(parts.nodes, at, engine);
        masked += masked.isEmpty() ? "" : "\n";
        appendMaskedLine(masked, parts.nodes.substr(at, end - at), engine, at == 0);
    }
    return masked;
}

QByteArray jsonPlanWithoutLiterals(std::string_view json, Engine engine)
{
    QByteArray masked;
    masked.reserve(qsizetype(json.size()));
    const Dialect dialect{engine, engine == Engine::MySql ? LiteralNames(view(unescaped(memberValue(json, "query"))))
                                                          : LiteralNames()};
    // For each open bracket. The members of an array are under its key.
    std::vector<KeyContent> outer;
    KeyContent content = KeyContent::Unknown;
    for (size_t at = 0, end = 0; at < json.size(); at = end) {
        const char c = json[at];
        end = c == '"' ? endOfString(json, at) : at + 1;
        const std::string_view token = json.substr(at, end - at);
        const bool isKey = c == '"' && json.substr(end).starts_with(':');
        content = isKey ? contentUnder(withoutQuotes(token)) : content;
        if (isKey && content == KeyContent::Columns && areColumnsOfDerivedTable(json, end))
            content = KeyContent::Unknown;
        if (isKey && content == KeyContent::BindValues) {
            end = endOfValue(json, end);
            if (masked.endsWith(','))
                masked.chop(1);
            else if (json.substr(end).starts_with(','))
                ++end;
        } else if (isKey && content == KeyContent::Literal) {
            masked.append(QByteArrayView(token)).append(":\"?\"");
            end = endOfValue(json, end);
        } else if (c == '"' && !isKey) {
            appendMaskedString(masked, token, content, dialect);
        } else {
            masked.append(token.data(), qsizetype(token.size()));
        }
        if (c == '{' || c == '[') {
            outer.push_back(content);
        } else if ((c == '}' || c == ']') && !outer.empty()) {
            content = outer.back();
            outer.pop_back();
        }
    }
    return masked;
}

} // namespace forebay::capture
