#include "gate/schema.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/limits.h"
#include "gate/schema_node.h"

#include <QUrl>

#include <boost/json/parser.hpp>

#include <cmath>
#include <set>

namespace forebay {
namespace schema {
namespace {

constexpr size_t schemaDepth = 200;
// Each reference in a chain takes stack, here and at each level of a record.
constexpr int referenceChain = 500;

constexpr size_t subschemas = 20'000;

// Branches that each go into the same content double the work with every level, and the sender chooses the levels.
struct EvaluationBudget
{
    struct Exhausted : std::exception
    {
    };

    qint64 stepsLeft = 0;
    int nesting = 0;
};
thread_local EvaluationBudget effort;
constexpr qint64 stepsPerByte = 50;
constexpr int deepestNesting = 6 * limits::recordDepth;

Failure schemaFailure(const QString& message)
{
    return {Status::Invalid, FailureCode::InvalidSchema, message};
}

json::value parseSchemaText(const QByteArray& text)
{
    json::parse_options options;
    options.max_depth = schemaDepth;
    json::parser parser({}, options);
    json::error_code error;
    const size_t read = parser.write(text.constData(), size_t(text.size()), error);
    if (error)
        throw schemaFailure(QString("The schema is not JSON: %1 at line %2.")
                                .arg(QString::fromStdString(error.message()),
                                     QString::number(text.left(qsizetype(read)).count('\n') + 1)));
    return parser.release();
}

enum class KeywordContent { Nothing, Schema, SchemaList, SchemaMap };

KeywordContent contentOf(std::string_view keyword)
{
    static const std::set<std::string_view> one = {"additionalProperties", "contains", "else", "if", "items", "not",
                                                   "propertyNames",        "then"};
    static const std::set<std::string_view> list = {"allOf", "anyOf", "oneOf", "prefixItems"};
    static const std::set<std::string_view> map = {"$defs", "definitions", "dependentSchemas", "patternProperties",
                                                   "properties"};
    return one.contains(keyword)    ? KeywordContent::Schema
           : list.contains(keyword) ? KeywordContent::SchemaList
           : map.contains(keyword)  ? KeywordContent::SchemaMap
                                    : KeywordContent::Nothing;
}

} // namespace

bool Node::accepts(const json::value& value, Violation* why) const
{
    if (--effort.stepsLeft < 0 || ++effort.nesting > deepestNesting)
        throw EvaluationBudget::Exhausted();
    const bool accepted = std::ranges::all_of(checks, [&](const Check& check) { return check(value, why); });
    --effort.nesting;
    return accepted;
}

bool isDraft7(const json::value& name)
{
    return name.is_string() &&
           std::string_view(name.get_string()).find("//json-schema.org/draft-07/schema") != std::string_view::npos;
}

// Draft 7 ignores some of what 2020-12 obeys, and a schema is taken only where the two agree.
void refuseIfDraft7Differs(const Keyword& keyword)
{
    static const std::set<std::string_view> newer = {"prefixItems", "minContains", "maxContains", "dependentRequired",
                                                     "dependentSchemas"};
    if (newer.contains(keyword.name))
        keyword.refuse("is not in draft 7; name draft 2020-12 in $schema");
    if (keyword.schema.contains("$ref") && !keyword.name.starts_with('$'))
        keyword.refuse("is ignored beside $ref in draft 7; put both under allOf");
}

class Compiler
{
public:
    explicit Compiler(const json::value& document)
    {
        const json::value* draft = document.is_object() ? document.get_object().if_contains("$schema") : nullptr;
        m_isDraft7 = draft && isDraft7(*draft);
        const QUrl base("forebay://schema/");
        m_named[base.toString()] = &document;
        indexSchemas(document, base, "#");
    }

    const Node* compile(const json::value& schema)
    {
        if (const auto known = m_nodes.find(&schema); known != m_nodes.end())
            return &known->second;
        Node& node = m_nodes[&schema];
        if (schema.is_bool()) {
            if (!schema.get_bool())
                node.checks.emplace_back(
                    [](const json::value&, Violation* why) { return violates(why, "false", "is not allowed"); });
            return &node;
        }
        if (!schema.is_object())
            throw schemaFailure("At " + m_places[&schema].pointer + ", a schema must be an object, true or false.");
        if (m_nodes.size() > subschemas)
            throw schemaFailure("The schema has over 20,000 subschemas.");
        if (++m_compiling > referenceChain)
            throw schemaFailure("The schema's references are nested too deeply.");

        const json::object& object = schema.get_object();
        for (const auto* keywords : {&coreKeywords(), &assertionKeywords(), &applicatorKeywords()}) {
            for (const KeywordCompiler& keyword : *keywords) {
                const json::value* value = object.if_contains(keyword.name);
                if (!value)
                    continue;
                const Keyword found{*this, object, node, std::string(keyword.name), *value};
                if (m_isDraft7)
                    refuseIfDraft7Differs(found);
                keyword.compile(found);
            }
        }
        --m_compiling;
        return &node;
    }

    QString pointerTo(const Keyword& keyword) { return m_places[m_owners[&keyword.schema]].pointer; }

    std::map<const json::value*, Node> takeNodes() { return std::move(m_nodes); }

private:
    struct SchemaLocation
    {
        QUrl base;
        QString pointer;
    };

    static QUrl resolved(const QUrl& base, std::string_view reference)
    {
        return base.resolved(QUrl(textOf(reference)));
    }

    // Notes each subschema's base URI and names, before any reference is followed.
    void indexSchemas(const json::value& schema, QUrl base, const QString& pointer)
    {
        if (const json::object* object = schema.if_object()) {
            m_owners[object] = &schema;
            if (const json::value* id = object->if_contains("$id"); id && id->is_string()) {
                base = resolved(base, id->get_string()).adjusted(QUrl::RemoveFragment);
                m_named[base.toString()] = &schema;
            }
            if (const json::value* anchor = object->if_contains("$anchor"); anchor && anchor->is_string())
                m_named[base.toString() + '#' + textOf(anchor->get_string())] = &schema;
            for (const auto& [keyword, value] : *object)
                indexSchemasWithin(contentOf(keyword), value, base, pointer + '/' + textOf(keyword));
        }
        m_places[&schema] = {base, pointer};
    }

    void indexSchemasWithin(KeywordContent content, const json::value& value, const QUrl& base, const QString& pointer)
    {
        if (content == KeywordContent::Schema) {
            indexSchemas(value, base, pointer);
        } else if (content == KeywordContent::SchemaList && value.is_array()) {
            for (int index = 0; const json::value& element : value.get_array())
                indexSchemas(element, base, pointer + '/' + QString::number(index++));
        } else if (content == KeywordContent::SchemaMap && value.is_object()) {
            for (const auto& [name, member] : value.get_object())
                indexSchemas(member, base, pointer + '/' + textOf(name));
        }
    }

    const json::value& target(const Keyword& reference)
    {
        const QUrl url = resolved(m_places[m_owners[&reference.schema]].base, reference.text());
        const QUrl resource = url.adjusted(QUrl::RemoveFragment);
        const QString fragment = url.fragment(QUrl::FullyDecoded);
        if (!m_named.contains(resource.toString()))
            reference.refuse("names another document, and remote references are not supported");

        const json::value* found = m_named[resource.toString()];
        json::error_code error;
        if (fragment.startsWith('/'))
            found = found->find_pointer(fragment.toStdString(), error);
        else if (!fragment.isEmpty())
            found = m_named.value(resource.toString() + '#' + fragment);
        if (!found)
            reference.refuse("points to nothing");
        if (!m_places.contains(found))
            indexSchemas(*found, resource, '#' + fragment);
        return *found;
    }

    static const std::vector<KeywordCompiler>& coreKeywords()
    {
        constexpr auto unsupported = [](const Keyword& keyword) { keyword.refuse("is not supported"); };
        constexpr auto ofOlderDrafts = [](const Keyword& keyword) {
            keyword.refuse("belongs to an older draft than 2020-12, and would be ignored");
        };
        static const std::vector<KeywordCompiler> keywords = {
            {"$schema",
             [](const Keyword& keyword) {
                 if (!isDraft7(keyword.value) &&
                     keyword.text().find("//json-schema.org/draft/2020-12/schema") == std::string::npos)
                     keyword.refuse("must be https://json-schema.org/draft/2020-12/schema or "
                                    "http://json-schema.org/draft-07/schema#");
             }},
            {"$dynamicRef", unsupported},
            {"$dynamicAnchor", unsupported},
            {"$vocabulary", unsupported},
            {"unevaluatedItems", unsupported},
            {"unevaluatedProperties", unsupported},
            {"$recursiveRef", ofOlderDrafts},
            {"dependencies", ofOlderDrafts},
            {"additionalItems", ofOlderDrafts},
            {"$defs",
             [](const Keyword& keyword) {
                 for (const auto& definition : keyword.object())
                     keyword.compiler.compile(definition.value());
             }},
            {"$ref",
             [](const Keyword& keyword) {
                 keyword.add([node = keyword.onSameValue(keyword.compiler.target(keyword))](
                                 const json::value& value, Violation* why) { return node->accepts(value, why); });
             }},
        };
        return keywords;
    }

    QMap<QString, const json::value*> m_named;
    std::map<const json::value*, SchemaLocation> m_places;
    std::map<const json::object*, const json::value*> m_owners;
    std::map<const json::value*, Node> m_nodes;
    bool m_isDraft7 = false;
    int m_compiling = 0;
};

std::optional<Keyword> Keyword::sibling(const std::string& other) const
{
    const json::value* found = schema.if_contains(other);
    return found ? std::optional(Keyword{compiler, schema, node, other, *found}) : std::nullopt;
}

void Keyword::refuse(const std::string& why) const
{
    throw schemaFailure(QString("At %1, %2 %3.").arg(compiler.pointerTo(*this), textOf(name), textOf(why)));
}

long double Keyword::number() const
{
    if (!value.is_number())
        refuse("must be a number");
    return numberOf(value);
}

size_t Keyword::count() const
{
    const long double given = number();
    if (given < 0 || given != std::trunc(given))
        refuse("must be a whole number, 0 or more");
    return size_t(std::min<long double>(given, INT64_MAX));
}

std::string Keyword::text() const
{
    if (!value.is_string())
        refuse("must be a string");
    return std::string(value.get_string());
}

const json::array& Keyword::array() const
{
    if (!value.is_array())
        refuse("must be an array");
    return value.get_array();
}

const json::object& Keyword::object() const
{
    if (!value.is_object())
        refuse("must be an object");
    return value.get_object();
}

std::vector<std::string> Keyword::names(const json::value& list) const
{
    if (!list.is_array() || !std::ranges::all_of(list.get_array(), &json::value::is_string))
        refuse("must list strings");
    std::vector<std::string> found;
    for (const json::value& element : list.get_array())
        found.emplace_back(element.get_string());
    return found;
}

Pattern Keyword::pattern(std::string_view source) const
{
    try {
        return Pattern(source);
    } catch (const Failure& failure) {
        refuse(std::string("is not supported: ") + failure.what());
    }
}

const Node* Keyword::onSameValue(const json::value& subschema) const
{
    const Node* compiled = compiler.compile(subschema);
    return node.onSameValue.emplace_back(compiled);
}

const Node* Keyword::onContent(const json::value& subschema) const
{
    const Node* compiled = compiler.compile(subschema);
    return node.onContent.emplace_back(compiled);
}

std::vector<const Node*> Keyword::eachOnSameValue() const
{
    std::vector<const Node*> nodes;
    for (const json::value& subschema : array())
        nodes.push_back(onSameValue(subschema));
    return nodes;
}

void Keyword::require(std::string rule, std::function<bool(const json::value&)> content) const
{
    add([keyword = name, rule = std::move(rule), content = std::move(content)](
            const json::value& checked, Violation* why) { return content(checked) || violates(why, keyword, rule); });
}

namespace {

constexpr int beingVisited = -1;

void refuseLoops(const Node* node, std::map<const Node*, int>& visits)
{
    if (const auto [visit, isNew] = visits.emplace(node, beingVisited); !isNew) {
        if (visit->second == beingVisited)
            throw schemaFailure(
                "A $ref leads back to itself without going into the value, so checking would never end.");
        return;
    }
    for (const Node* next : node->onSameValue)
        refuseLoops(next, visits);
    visits[node] = 0;
}

int levelsOf(const Node* node, std::map<const Node*, int>& known)
{
    if (const auto [entry, isNew] = known.emplace(node, beingVisited); !isNew)
        return entry->second == beingVisited ? limits::recordDepth : entry->second;
    int levels = node->levels;
    for (const Node* next : node->onSameValue)
        levels = std::max(levels, levelsOf(next, known));
    for (const Node* next : node->onContent)
        levels = std::max(levels, 1 + levelsOf(next, known));
    return known[node] = std::min(levels, limits::recordDepth);
}

} // namespace
} // namespace schema

struct Schema::Compiled
{
    boost::json::value document; // checks point into it
    std::map<const boost::json::value*, schema::Node> nodes;
    const schema::Node* root = nullptr;
    int levels = 0;
};

Schema::Schema(const QByteArray& text) : m_compiled(std::make_unique<Compiled>())
{
    m_compiled->document = schema::parseSchemaText(text);
    schema::Compiler compiler(m_compiled->document);
    m_compiled->root = compiler.compile(m_compiled->document);
    m_compiled->nodes = compiler.takeNodes();

    std::map<const schema::Node*, int> visits;
    for (const auto& entry : m_compiled->nodes)
        schema::refuseLoops(&entry.second, visits);
    visits.clear();
    m_compiled->levels = schema::levelsOf(m_compiled->root, visits);
}

Schema::~Schema() = default;

int Schema::levels() const
{
    return m_compiled->levels;
}

std::optional<Violation> Schema::check(const boost::json::value& value, qint64 bytes) const
{
    schema::effort = {.stepsLeft = schema::stepsPerByte * (bytes + std::ssize(m_compiled->nodes))};
    try {
        Violation why;
        return m_compiled->root->accepts(value, &why) ? std::nullopt : std::optional(std::move(why));
    } catch (const schema::EvaluationBudget::Exhausted&) {
        return Violation{.rule = "takes its schema too many steps to check; let one branch only go into each part"};
    }
}

} // namespace forebay
