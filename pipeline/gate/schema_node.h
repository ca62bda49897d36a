// What a schema compiles to: a graph of nodes, each a list of checks.
#pragma once

#include "gate/pattern.h"
#include "gate/schema.h"

#include <boost/json/value.hpp>

#include <functional>
#include <map>

namespace forebay::schema {

namespace json = boost::json;

// `why` is null where only the verdict counts, as in the branches of anyOf.
using Check = std::function<bool(const json::value& value, Violation* why)>;

struct Node
{
    std::vector<Check> checks;
    std::vector<const Node*> onSameValue;
    std::vector<const Node*> onContent;
    // Levels that its own checks look at.
    int levels = 0;

    // Only within Schema::check(), which bounds the effort.
    bool accepts(const json::value& value, Violation* why) const;
};

class Compiler;

// One keyword as it stands in a schema, with the means to compile it. The accessors throw if its value is unfit.
struct Keyword
{
    Compiler& compiler;
    const json::object& schema;
    Node& node;
    std::string name;
    const json::value& value;

    std::optional<Keyword> sibling(const std::string& other) const;

    size_t count() const;
    long double number() const;
    std::string text() const;
    const json::array& array() const;
    const json::object& object() const;
    std::vector<std::string> names(const json::value& list) const;
    Pattern pattern(std::string_view source) const;

    // Compile a subschema that applies to the value itself, or to what it contains.
    const Node* onSameValue(const json::value& subschema) const;
    const Node* onContent(const json::value& subschema) const;
    std::vector<const Node*> eachOnSameValue() const;

    void looksAtLevels(int levels) const { node.levels = std::max(node.levels, levels); }
    void add(Check check) const { node.checks.push_back(std::move(check)); }
    void require(std::string rule, std::function<bool(const json::value&)> holds) const;
    [[noreturn]] void refuse(const std::string& why) const;
};

struct KeywordCompiler
{
    std::string_view name;
    void (*compile)(const Keyword&);
};

// In the order in which they are checked, so that a record's first violation does not depend on the schema's layout.
const std::vector<KeywordCompiler>& assertionKeywords();
const std::vector<KeywordCompiler>& applicatorKeywords();

// Exact for every 64-bit integer and every double.
inline long double numberOf(const json::value& number)
{
    if (number.is_int64())
        return static_cast<long double>(number.get_int64());
    return number.is_uint64() ? static_cast<long double>(number.get_uint64()) : number.get_double();
}

inline bool violates(Violation* why, std::string_view keyword, std::string_view rule)
{
    if (why)
        *why = {.keyword = std::string(keyword), .rule = std::string(rule)};
    return false;
}

// Puts `segment` in front of the violation's path, on the way up from it. `key` is the member's real name.
inline bool violatesWithin(Violation* why, std::string_view segment, std::string_view key)
{
    if (why) {
        why->path = std::string(segment) + (why->path.empty() ? "" : ".") + why->path;
        why->field = key;
    }
    return false;
}

} // namespace forebay::schema
