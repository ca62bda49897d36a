#pragma once

#include <memory>
#include <string_view>

namespace re2 {
class RE2;
} // namespace re2

namespace forebay {

// A schema's regular expression, run by RE2 so that matching takes linear time whatever the pattern.
class Pattern
{
public:
    // Throws a Failure if RE2 cannot take it, as with look-ahead and back-references.
    explicit Pattern(std::string_view ecmaScript);

    bool foundIn(std::string_view text) const;

private:
    std::shared_ptr<const re2::RE2> m_compiled;
};

} // namespace forebay
