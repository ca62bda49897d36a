// The keywords that say something of a value without applying a subschema.
#include "base/date_time.h"
#include "base/limits.h"
#include "gate/schema_node.h"

#include <boost/container_hash/hash.hpp>
#include <boost/json/serialize.hpp>

#include <cmath>
#include <span>
#include <unordered_set>

namespace forebay::schema {
namespace {

// JSON Schema's equality, under which 1 is 1.0 and the order of members does not count.
struct SameValue
{
    bool operator()(const json::value* a, const json::value* b) const { return (*this)(*a, *b); }

    bool operator()(const json::value& a, const json::value& b) const
    {
        if (a.is_number() && b.is_number())
            return numberOf(a) == numberOf(b);
        if (a.is_array() && b.is_array())
            return std::ranges::equal(a.get_array(), b.get_array(), *this);
        if (!a.is_object() || !b.is_object())
            return a == b;
        return a.get_object().size() == b.get_object().size() &&
               std::ranges::all_of(a.get_object(), [&](const json::key_value_pair& member) {
                   const json::value* other = b.get_object().if_contains(member.key());
                   return other && (*this)(member.value(), *other);
               });
    }
};

struct HashOfValue
{
    size_t operator()(const json::value* value) const
    {
        size_t hash = 0;
        if (const json::array* array = value->if_array()) {
            for (const json::value& element : *array)
                boost::hash_combine(hash, (*this)(&element));
        } else if (const json::object* object = value->if_object()) {
            for (const json::key_value_pair& member : *object)
                hash += boost::hash_value(std::pair(std::string_view(member.key()), (*this)(&member.value())));
        } else {
            hash = value->is_number() ? boost::hash_value(numberOf(*value)) : std::hash<json::value>()(*value);
        }
        return hash;
    }
};

struct TypeName
{
    std::string_view name;
    std::string_view withArticle;
    bool (*matches)(const json::value&);
};

constexpr std::array<TypeName, 7> typeNames = {{
    {"object", "an object", [](const json::value& v) { return v.is_object(); }},
    {"array", "an array", [](const json::value& v) { return v.is_array(); }},
    {"string", "a string", [](const json::value& v) { return v.is_string(); }},
    {"number", "a number", [](const json::value& v) { return v.is_number(); }},
    {"integer", "an integer",
     [](const json::value& v) { return v.is_number() && numberOf(v) == std::trunc(numberOf(v)); }},
    {"boolean", "true or false", [](const json::value& v) { return v.is_bool(); }},
    {"null", "null", [](const json::value& v) { return v.is_null(); }},
}};

std::string shown(const json::value& value)
{
    return value.is_double() ? QString::number(value.get_double(), 'g', 15).toStdString() : json::serialize(value);
}

void compileType(const Keyword& keyword)
{
    std::vector<const TypeName*> allowed;
    std::string rule;
    for (const std::string& name :
         keyword.value.is_string() ? std::vector{keyword.text()} : keyword.names(keyword.value)) {
        const auto* type = std::ranges::find(typeNames, name, &TypeName::name);
        if (type == typeNames.end())
            keyword.refuse("names \"" + name + "\", which is no JSON type");
        rule += (allowed.empty() ? "must be " : " or ") + std::string(type->withArticle);
        allowed.push_back(type);
    }
    keyword.require(rule, [allowed](const json::value& value) {
        return std::ranges::any_of(allowed, [&](const TypeName* type) { return type->matches(value); });
    });
}

void requireOneOf(const Keyword& keyword, std::span<const json::value> allowed)
{
    constexpr size_t shownBytes = 120;
    std::string list;
    for (const json::value& value : allowed) {
        list += (list.empty() ? "" : ", ") + shown(value);
        if (value.is_structured())
            keyword.looksAtLevels(limits::recordDepth);
    }
    const std::string rule = list.size() > shownBytes || list.empty()
                                 ? "must be a value that the schema lists"
                                 : (allowed.size() == 1 ? "must be " : "must be one of ") + list;
    keyword.require(rule, [allowed](const json::value& value) {
        return std::ranges::any_of(allowed, [&](const json::value& other) { return SameValue()(value, other); });
    });
}

template <typename Compare>
void requireBound(const Keyword& keyword, const char* words)
{
    keyword.require(words + shown(keyword.value), [bound = keyword.number()](const json::value& value) {
        return !value.is_number() || Compare()(numberOf(value), bound);
    });
}

void compileMultipleOf(const Keyword& keyword)
{
    const long double step = keyword.number();
    if (step <= 0)
        keyword.refuse("must be greater than 0");
    keyword.require("must be a multiple of " + shown(keyword.value), [step](const json::value& value) {
        if (!value.is_number() || std::fmod(numberOf(value), step) == 0)
            return true;
        // A decimal fraction has no exact binary form, so its multiples are off by a rounding error.
        const double quotient = double(numberOf(value)) / double(step);
        return step != std::trunc(step) && std::isfinite(quotient) &&
               std::abs(quotient - std::round(quotient)) <=
                   4 * std::numeric_limits<double>::epsilon() * std::abs(quotient);
    });
}

size_t sizeOf(const json::value& value)
{
    if (const json::string* text = value.if_string())
        return size_t(std::ranges::count_if(*text, [](char c) { return (uchar(c) & 0xC0) != 0x80; }));
    return value.is_array() ? value.get_array().size() : value.get_object().size();
}

template <json::kind Kind, bool IsLeast>
void compileSize(const Keyword& keyword)
{
    const char* unit = Kind == json::kind::string ? " characters" : Kind == json::kind::array ? " items" : " fields";
    const size_t bound = keyword.count();
    keyword.looksAtLevels(Kind == json::kind::string ? 0 : 1);
    keyword.require((IsLeast ? "must have at least " : "must have at most ") + std::to_string(bound) + unit,
                    [bound](const json::value& value) {
                        return value.kind() != Kind || (IsLeast ? sizeOf(value) >= bound : sizeOf(value) <= bound);
                    });
}

void compilePattern(const Keyword& keyword)
{
    keyword.require("must match " + keyword.text(),
                    [pattern = keyword.pattern(keyword.text())](const json::value& value) {
                        return !value.is_string() || pattern.foundIn(value.get_string());
                    });
}

void compileFormat(const Keyword& keyword)
{
    if (keyword.text() == "date-time")
        keyword.require("must be an RFC 3339 date-time",
                        [](const json::value& value) { return !value.is_string() || isDateTime(value.get_string()); });
}

void compileUniqueItems(const Keyword& keyword)
{
    if (!keyword.value.is_bool())
        keyword.refuse("must be true or false");
    if (!keyword.value.get_bool())
        return;
    keyword.looksAtLevels(limits::recordDepth);
    keyword.require("must not hold an item twice", [](const json::value& value) {
        std::unordered_set<const json::value*, HashOfValue, SameValue> seen;
        return !value.is_array() || std::ranges::all_of(value.get_array(), [&](const json::value& item) {
            return seen.insert(&item).second;
        });
    });
}

void requireMembers(const Keyword& keyword, const json::value& list, const std::optional<std::string>& trigger)
{
    keyword.looksAtLevels(1);
    keyword.add([names = keyword.names(list), trigger](const json::value& value, Violation* why) {
        const json::object* object = value.if_object();
        if (!object || (trigger && !object->contains(*trigger)))
            return true;
        const auto missing =
            std::ranges::find_if(names, [&](const std::string& name) { return !object->contains(name); });
        return missing == names.end() ||
               violates(why, "required", trigger ? "is required with " + *trigger : "is required") ||
               violatesWithin(why, *missing, *missing);
    });
}

} // namespace

const std::vector<KeywordCompiler>& assertionKeywords()
{
    using K = const Keyword&;
    static const std::vector<KeywordCompiler> keywords = {
        {"type", compileType},
        {"const", [](K k) { requireOneOf(k, {&k.value, 1}); }},
        {"enum", [](K k) { requireOneOf(k, {k.array().data(), k.array().size()}); }},
        {"minimum", [](K k) { requireBound<std::greater_equal<>>(k, "must be at least "); }},
        {"maximum", [](K k) { requireBound<std::less_equal<>>(k, "must be at most "); }},
        {"exclusiveMinimum", [](K k) { requireBound<std::greater<>>(k, "must be greater than "); }},
        {"exclusiveMaximum", [](K k) { requireBound<std::less<>>(k, "must be less than "); }},
        {"multipleOf", compileMultipleOf},
        {"minLength", compileSize<json::kind::string, true>},
        {"maxLength", compileSize<json::kind::string, false>},
        {"pattern", compilePattern},
        {"format", compileFormat},
        {"minItems", compileSize<json::kind::array, true>},
        {"maxItems", compileSize<json::kind::array, false>},
        {"uniqueItems", compileUniqueItems},
        {"minProperties", compileSize<json::kind::object, true>},
        {"maxProperties", compileSize<json::kind::object, false>},
        {"required", [](K k) { requireMembers(k, k.value, std::nullopt); }},
        {"dependentRequired",
         [](K k) {
             for (const auto& [trigger, list] : k.object())
                 requireMembers(k, list, std::string(trigger));
         }},
    };
    return keywords;
}

} // namespace forebay::schema
