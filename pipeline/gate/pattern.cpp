#include "gate/pattern.h"

#include "base/bytes.h"
#include "base/failure.h"

#include <re2/re2.h>

namespace forebay {
namespace {

constexpr std::string_view spaces = R"(\t-\r\x{FEFF}\x{2028}\x{2029}\p{Zs})";

// The length of the escape at the start of `rest`, having appended RE2's spelling of it.
size_t translateEscape(std::string_view rest, bool inClass, std::string& out)
{
    static const RE2 codeUnit(R"(^\\u(?:([[:xdigit:]]{4})|\{([[:xdigit:]]+)\}))");
    static constexpr std::array properties = {std::pair{R"(\p{Letter})", R"(\p{L})"},
                                              std::pair{R"(\p{digit})", R"(\p{Nd})"}};
    std::string plain;
    std::string braced;
    if (RE2::PartialMatch(std::string(rest.substr(0, 16)), codeUnit, &plain, &braced)) {
        out += "\\x{" + plain + braced + '}';
        return plain.empty() ? braced.size() + 4 : 6;
    }
    for (const auto& [ecmaScript, re2] : properties) {
        if (rest.starts_with(ecmaScript)) {
            out += re2;
            return std::string_view(ecmaScript).size();
        }
    }
    if (rest.starts_with("\\s"))
        out += inClass ? std::string(spaces) : '[' + std::string(spaces) + ']';
    else if (rest.starts_with("\\S") && !inClass)
        out += "[^" + std::string(spaces) + ']';
    else
        out += rest.substr(0, 2);
    return 2;
}

// Where the two dialects would both take a pattern but mean different things, or only spell it differently.
std::string inRe2Dialect(std::string_view pattern)
{
    std::string out;
    bool inClass = false;
    for (size_t at = 0; at < pattern.size();) {
        if (pattern[at] == '\\') {
            at += translateEscape(pattern.substr(at), inClass, out);
            continue;
        }
        const char c = pattern[at++];
        if (c == '.' && !inClass)
            out += R"([^\n\r\x{2028}\x{2029}])";
        else
            out += c;
        inClass = c == '[' || (inClass && c != ']');
    }
    return out;
}

} // namespace

Pattern::Pattern(std::string_view ecmaScript) : m_compiled(std::make_shared<RE2>(inRe2Dialect(ecmaScript), RE2::Quiet))
{
    if (m_compiled->ok())
        return;
    const RE2::ErrorCode code = m_compiled->error_code();
    const char* hint = "";
    if (code == RE2::ErrorRepeatSize)
        hint = "; a count in braces may be 1,000 at most, so bound a length with maxLength";
    else if (code == RE2::ErrorBadPerlOp || code == RE2::ErrorBadEscape || code == RE2::ErrorBadNamedCapture)
        hint = "; it has no look-around and no back-references";
    throw Failure::invalid("pattern", QString("RE2 cannot take the pattern %1 (%2)%3")
                                          .arg(textOf(ecmaScript), QString::fromStdString(m_compiled->error()), hint));
}

bool Pattern::foundIn(std::string_view text) const
{
    return m_compiled->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, nullptr, 0);
}

} // namespace forebay
