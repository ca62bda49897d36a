#include "capture/fingerprint.h"

#include "base/bytes.h"
#include "capture/framing.h"
#include "scan/json_text.h"

namespace forebay::capture {
namespace {

constexpr size_t notFound = std::string_view::npos;

bool isWordByte(char c)
{
    return isDigit(c) || c == '_' || uchar((c | 0x20) - 'a') < 26 || uchar(c) >= 0x80;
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

// With whatever letters cling to it: 1e-5, 0xFF, and MySQL's "2K".
size_t endOfNumber(std::string_view sql, size_t at)
{
    while (at < sql.size() && (isWordByte(sql[at]) || sql[at] == '.' ||
                               ((sql[at] == '-' || sql[at] == '+') && (sql[at - 1] | 0x20) == 'e')))
        ++at;
    return at;
}

// As MySQL's 2023_orders, and unlike PostgreSQL's 1_000.
bool startsNameWithDigits(std::string_view sql)
{
    const size_t other = sql.find_first_not_of("0123456789_");
    return other != notFound && sql[other - 1] == '_' && isWordByte(sql[other]);
}

size_t after(std::string_view sql, std::string_view closing, size_t from)
{
    const size_t found = sql.find(closing, from);
    return found == notFound ? sql.size() : found + closing.size();
}

struct Token
{
    enum class Kind { Space, Literal, Word, Verbatim };

    Kind kind;
    size_t end;
};

Token tokenAt(std::string_view sql, size_t at, Engine engine)
{
    using Kind = Token::Kind;
    const std::string_view rest = sql.substr(at);
    const char c = rest[0];
    if (isJsonSpace(c) || c == ';')
        return {Kind::Space, at + 1};
    if (rest.starts_with("--") || rest.starts_with("/*"))
        return {Kind::Space, after(sql, c == '-' ? "\n" : "*/", at + 2)};
    if (c == '\'' || c == '"' || c == '`')
        return {c == '\'' ? Kind::Literal : Kind::Verbatim, endOfQuoted(sql, at, c == '\'' && engine == Engine::MySql)};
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
        return {Kind::Literal, endOfQuoted(sql, end, engine == Engine::MySql || (c | 0x20) == 'e')};
    return {equalsIgnoringCase(word, "true") || equalsIgnoringCase(word, "false") ? Kind::Literal : Kind::Word, end};
}

void appendLiteral(QByteArray& masked)
{
    // A minus belongs to the literal unless something to subtract from stands before it.
    if (masked.endsWith("- ")) {
        const std::string_view before = trimmed(view(masked).substr(0, size_t(masked.size() - 2)));
        const std::string_view word = before.substr(before.rfind(' ') + 1);
        constexpr std::array keywords = {"select", "and", "or", "between", "when", "then", "else", "where", "by"};
        if (word.empty() || (word.size() == 1 && std::string_view("=<>(,[+-*/").find(word[0]) != notFound) ||
            std::ranges::find(keywords, word) != keywords.end())
            masked.chop(2);
    }
    const bool continuesList = masked.endsWith(" in ( ? , ") || masked.endsWith("[ ? , ");
    if (continuesList)
        masked.chop(2);
    else
        masked += "? ";
}

} // namespace

QByteArray maskedStatement(std::string_view sql, Engine engine)
{
    QByteArray masked;
    for (size_t at = 0; at < sql.size();) {
        const Token token = tokenAt(sql, at, engine);
        const QByteArray text = borrowed(sql.substr(at, token.end - at));
        if (token.kind == Token::Kind::Literal)
            appendLiteral(masked);
        else if (token.kind != Token::Kind::Space)
            masked.append(token.kind == Token::Kind::Word ? text.toLower() : text).append(' ');
        at = token.end;
    }
    return masked.trimmed();
}

QByteArray maskedPlan(std::string_view json, Engine engine)
{
    QByteArray masked;
    for (size_t at = 0, end = 0; at < json.size(); at = end) {
        if (json[at] == '"') {
            end = endOfString(json, at);
            const std::string_view content = json.substr(at + 1, std::max(end - at, size_t(2)) - 2);
            const bool isKey = end < json.size() && json[end] == ':';
            masked.append('"')
                .append(isKey ? borrowed(content) : maskedStatement(view(unescaped(content)), engine))
                .append('"');
        } else if (isDigit(json[at]) || json[at] == '-') {
            end = endOfNumber(json, at + 1);
            masked += '?';
        } else {
            masked += json[at];
            end = at + 1;
        }
    }
    return masked;
}

} // namespace forebay::capture
