#include "capture/fingerprint.h"

#include "base/bytes.h"
#include "capture/framing.h"
#include "scan/json_text.h"

namespace forebay::capture {
namespace {

constexpr size_t notFound = std::string_view::npos;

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
        const SqlToken token = sqlTokenAt(sql, at, engine, Reading::AsFingerprints);
        const QByteArray text = borrowed(sql.substr(at, token.end - at));
        if (token.kind == SqlToken::Kind::Literal)
            appendLiteral(masked);
        else if (token.kind != SqlToken::Kind::Space && token.kind != SqlToken::Kind::Comment)
            masked.append(token.kind == SqlToken::Kind::Word ? text.toLower() : text).append(' ');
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
