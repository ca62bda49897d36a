// The keywords that apply subschemas.
#include "gate/schema_node.h"

namespace forebay::schema {
namespace {

void compileProperties(const Keyword& keyword)
{
    std::vector<std::pair<std::string_view, const Node*>> properties;
    for (const auto& [name, subschema] : keyword.object())
        properties.emplace_back(name, keyword.onContent(subschema));
    keyword.add([properties](const json::value& value, Violation* why) {
        return !value.is_object() || std::ranges::all_of(properties, [&](const auto& property) {
            const json::value* member = value.get_object().if_contains(property.first);
            return !member || property.second->accepts(*member, why) ||
                   violatesWithin(why, property.first, property.first);
        });
    });
}

// Applies `node` to each member whose key `selects`.
void checkMembers(const Keyword& keyword, const Node* node, std::function<bool(std::string_view)> selects)
{
    keyword.add([node, selects = std::move(selects)](const json::value& value, Violation* why) {
        return !value.is_object() || std::ranges::all_of(value.get_object(), [&](const json::key_value_pair& member) {
            return !selects(member.key()) || node->accepts(member.value(), why) ||
                   violatesWithin(why, "*", member.key());
        });
    });
}

void compilePatternProperties(const Keyword& keyword)
{
    for (const auto& [source, subschema] : keyword.object())
        checkMembers(keyword, keyword.onContent(subschema),
                     [pattern = keyword.pattern(source)](std::string_view key) { return pattern.foundIn(key); });
}

void compileAdditionalProperties(const Keyword& keyword)
{
    const std::optional<Keyword> properties = keyword.sibling("properties");
    const json::object* named = properties ? &properties->object() : nullptr;
    std::vector<Pattern> patterns;
    if (const std::optional<Keyword> patterned = keyword.sibling("patternProperties")) {
        for (const json::key_value_pair& entry : patterned->object())
            patterns.push_back(patterned->pattern(entry.key()));
    }
    checkMembers(keyword, keyword.onContent(keyword.value), [named, patterns](std::string_view key) {
        return !(named && named->contains(key)) &&
               std::ranges::none_of(patterns, [&](const Pattern& pattern) { return pattern.foundIn(key); });
    });
}

void compilePropertyNames(const Keyword& keyword)
{
    keyword.require("has a field whose name the schema does not allow", [node = keyword.onContent(keyword.value)](
                                                                            const json::value& value) {
        return !value.is_object() || std::ranges::all_of(value.get_object(), [&](const json::key_value_pair& member) {
            return node->accepts(json::value(member.key()), nullptr);
        });
    });
}

void compileDependentSchemas(const Keyword& keyword)
{
    keyword.looksAtLevels(1);
    for (const auto& [trigger, subschema] : keyword.object()) {
        keyword.add([name = trigger, node = keyword.onSameValue(subschema)](const json::value& value, Violation* why) {
            return !value.is_object() || !value.get_object().contains(name) || node->accepts(value, why);
        });
    }
}

// Applies `node` to the items from `first` up to `end`.
void checkItems(const Keyword& keyword, const Node* node, size_t first, size_t end, std::string segment)
{
    keyword.add([=, segment = std::move(segment)](const json::value& value, Violation* why) {
        for (size_t i = first; value.is_array() && i < std::min(end, value.get_array().size()); ++i) {
            if (!node->accepts(value.get_array()[i], why))
                return violatesWithin(why, segment, {});
        }
        return true;
    });
}

void compilePrefixItems(const Keyword& keyword)
{
    for (size_t i = 0; i < keyword.array().size(); ++i)
        checkItems(keyword, keyword.onContent(keyword.array()[i]), i, i + 1, std::to_string(i));
}

void compileItems(const Keyword& keyword)
{
    if (keyword.value.is_array())
        keyword.refuse("must be one schema; draft 2020-12 calls a list of them prefixItems");
    const std::optional<Keyword> prefix = keyword.sibling("prefixItems");
    checkItems(keyword, keyword.onContent(keyword.value), prefix ? prefix->array().size() : 0, SIZE_MAX, "*");
}

void compileContains(const Keyword& keyword)
{
    const std::optional<Keyword> minimum = keyword.sibling("minContains");
    const std::optional<Keyword> maximum = keyword.sibling("maxContains");
    const size_t least = minimum ? minimum->count() : 1;
    const size_t most = maximum ? maximum->count() : SIZE_MAX;
    const std::string range = std::to_string(least) + (maximum ? " to " + std::to_string(most) : " or more");
    keyword.require("must have " + range + " items that match the schema under contains",
                    [=, node = keyword.onContent(keyword.value)](const json::value& value) {
                        if (!value.is_array())
                            return true;
                        const auto count = size_t(std::ranges::count_if(
                            value.get_array(), [&](const json::value& item) { return node->accepts(item, nullptr); }));
                        return count >= least && count <= most;
                    });
}

void compileAllOf(const Keyword& keyword)
{
    keyword.add([nodes = keyword.eachOnSameValue()](const json::value& value, Violation* why) {
        return std::ranges::all_of(nodes, [&](const Node* node) { return node->accepts(value, why); });
    });
}

void compileAnyOf(const Keyword& keyword)
{
    keyword.require(
        "must match one of the schemas under anyOf", [nodes = keyword.eachOnSameValue()](const json::value& value) {
            return std::ranges::any_of(nodes, [&](const Node* node) { return node->accepts(value, nullptr); });
        });
}

void compileOneOf(const Keyword& keyword)
{
    keyword.require("must match exactly one of the schemas under oneOf", [nodes = keyword.eachOnSameValue()](
                                                                             const json::value& value) {
        return std::ranges::count_if(nodes, [&](const Node* node) { return node->accepts(value, nullptr); }) == 1;
    });
}

void compileNot(const Keyword& keyword)
{
    keyword.require("must not match the schema under not",
                    [node = keyword.onSameValue(keyword.value)](const json::value& value) {
                        return !node->accepts(value, nullptr);
                    });
}

void compileIf(const Keyword& keyword)
{
    const auto branch = [&](const std::string& name) {
        const std::optional<Keyword> found = keyword.sibling(name);
        return found ? keyword.onSameValue(found->value) : nullptr;
    };
    keyword.add([condition = branch("if"), whenTrue = branch("then"),
                 whenFalse = branch("else")](const json::value& value, Violation* why) {
        const Node* chosen = condition->accepts(value, nullptr) ? whenTrue : whenFalse;
        return !chosen || chosen->accepts(value, why);
    });
}

} // namespace

const std::vector<KeywordCompiler>& applicatorKeywords()
{
    static const std::vector<KeywordCompiler> keywords = {
        {"properties", compileProperties},
        {"patternProperties", compilePatternProperties},
        {"additionalProperties", compileAdditionalProperties},
        {"propertyNames", compilePropertyNames},
        {"dependentSchemas", compileDependentSchemas},
        {"prefixItems", compilePrefixItems},
        {"items", compileItems},
        {"contains", compileContains},
        {"allOf", compileAllOf},
        {"anyOf", compileAnyOf},
        {"oneOf", compileOneOf},
        {"not", compileNot},
        {"if", compileIf},
    };
    return keywords;
}

} // namespace forebay::schema
