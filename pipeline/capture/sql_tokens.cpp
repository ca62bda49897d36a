#include "capture/sql_tokens.h"

#include "base/bytes.h"

#include <optional>

namespace forebay::capture {
namespace {

bool isWordByte(char c)
{
    return isDigit(c) || c == '_' || isLetter(c) || uchar(c) >= 0x80;
}

size_t endOfQuoted(std::string_view sql, size_t at, bool backslashEscapes)
{
    const char quote = sql[at];
    for (++at; at < sql.size(); ++at) {
        if ((sql[at] == '\\' && backslashEscapes) || (sql[at] == quote && at + 1 < sql.size() && sql[at + 1] == quote))
            ++at;
        else if (sql[at] == quote)
            return at + 1;
    }
    return sql.size();
}

size_t endOfWord(std::string_view sql, size_t at)
{
    while (at < sql.size() && (isWordByte(sql[at]) || sql[at] == '$'))
        ++at;
    return at;
}

// As MySQL's 2023_orders, and unlike PostgreSQL's 1_000.
bool startsNameWithDigits(std::string_view sql)
{
    const size_t other = sql.find_first_not_of("0123456789_");
    return other != std::string_view::npos && sql[other - 1] == '_' && isWordByte(sql[other]);
}

size_t after(std::string_view sql, std::string_view closing, size_t from)
{
    const size_t found = sql.find(closing, from);
    return found == std::string_view::npos ? sql.size() : found + closing.size();
}

size_t endOfNestedComment(std::string_view sql, size_t at)
{
    for (qint64 depth = 0; at < sql.size();) {
        const int step = int(sql.substr(at).starts_with("/*")) - int(sql.substr(at).starts_with("*/"));
        at += step == 0 ? 1 : 2;
        if ((depth += step) == 0)
            break;
    }
    return at;
}

std::optional<size_t> endOfComment(std::string_view sql, size_t at, bool isExactMySql, bool nests)
{
    const std::string_view rest = sql.substr(at);
    if (rest.starts_with("/*"))
        return nests ? endOfNestedComment(sql, at) : after(sql, "*/", at + 2);
    if (rest.starts_with("--") || (isExactMySql && rest[0] == '#'))
        return after(sql, "\n", at + 1);
    return std::nullopt;
}

} // namespace

size_t endOfNumber(std::string_view sql, size_t at)
{
    while (at < sql.size() && (isWordByte(sql[at]) || sql[at] == '.' ||
                               ((sql[at] == '-' || sql[at] == '+') && (sql[at - 1] | 0x20) == 'e')))
        ++at;
    return at;
}

SqlToken sqlTokenAt(std::string_view sql, size_t at, Engine engine, Reading reading)
{
    using Kind = SqlToken::Kind;
    const std::string_view rest = sql.substr(at);
    const char c = rest[0];
    const bool isMySql = engine == Engine::MySql;
    const bool isExact = reading == Reading::Exact;
    if (isJsonSpace(c) || c == ';')
        return {Kind::Space, at + 1};
    if (const std::optional<size_t> end = endOfComment(sql, at, isExact && isMySql, isExact && !isMySql))
        return {Kind::Comment, *end};
    if (c == '\'' || (c == '"' && isExact && isMySql))
        return {Kind::Literal, endOfQuoted(sql, at, isMySql)};
    if (c == '"' || c == '`')
        return {Kind::Verbatim, endOfQuoted(sql, at, false)};
    if ((isDigit(c) && !startsNameWithDigits(rest)) || (c == '.' && rest.size() > 1 && isDigit(rest[1])))
        return {Kind::Literal, endOfNumber(sql, at)};
    if (c == '$') {
        const auto tagEnd = size_t(std::ranges::find_if_not(rest.substr(1), isWordByte) - rest.begin());
        if (tagEnd < rest.size() && rest[tagEnd] == '$' && !isDigit(rest[1]))
            return {Kind::Literal, after(sql, rest.substr(0, tagEnd + 1), at + tagEnd + 1)};
        return {Kind::Verbatim, at + tagEnd};
    }
    if (!isWordByte(c))
        return {Kind::Verbatim, at + 1};

    const size_t end = endOfWord(sql, at);
    const std::string_view word = sql.substr(at, end - at);
    if (end < sql.size() && sql[end] == '\'' && (word.size() == 1 || c == '_')) // E'...', X'...', _utf8'...'
        return {Kind::Literal, endOfQuoted(sql, end, isMySql || (c | 0x20) == 'e')};
    return {equalsIgnoringCase(word, "true") || equalsIgnoringCase(word, "false") ? Kind::Literal : Kind::Word, end};
}

} // namespace forebay::capture
