#include "scan/scanner.h"

#include "base/bytes.h"
#include "crypto/ids.h"
#include "scan/json_text.h"
#include "scan/value_builder.h"

#include <QRegularExpression>

#include <boost/json/basic_parser_impl.hpp>
#include <simdjson.h>

#include <unordered_set>

namespace forebay {
namespace {

namespace json = boost::json;

json::parse_options parseOptions()
{
    json::parse_options options;
    options.max_depth = limits::recordDepth;
    return options;
}

bool startsBrokenUtf8(std::string_view text)
{
    for (size_t length = 1; length <= std::min<size_t>(4, text.size()); ++length) {
        if (QByteArrayView(text.data(), qsizetype(length)).isValidUtf8())
            return false;
    }
    return !text.empty();
}

// As when a string was cut in the middle of an emoji. Boost.JSON reports only a syntax error there.
bool endsWithLeadingSurrogate(std::string_view text)
{
    static const QRegularExpression escape(R"(\\u[dD][89abAB][0-9a-fA-F]{2}\\?$)");
    return escape.match(textOf(text.substr(text.size() - std::min<size_t>(text.size(), 7)))).hasMatch();
}

const char* syntaxFault(std::string_view text, size_t at)
{
    const std::string_view before = trimmed(text.substr(0, at));
    const std::string_view rest = text.substr(std::min(at - (before.ends_with('-') ? 1 : 0), text.size()));
    const char found = at < text.size() ? text[at] : '\0';
    if (rest.starts_with("Infinity") || rest.starts_with("-Infinity") || rest.starts_with("NaN"))
        return "a bare Infinity or NaN is not JSON; PostgreSQL prints them for some estimates, and the agent must "
               "quote them";
    if (before.empty())
        return "the record is not JSON";
    if (uchar(found) < ' ')
        return "a string holds a raw line break or control character, or lacks its closing quote";
    if (found == '\'' || rest.starts_with("\xE2\x80\x9C"))
        return "JSON strings need straight double quotes";
    if (before.back() == ',' && (found == '}' || found == ']'))
        return "a comma stands before a closing bracket";
    if (found == ':')
        return "a key stands where a value belongs, as in an array; PostgreSQL 15 prints that for some MERGE plans";
    return "an unexpected character breaks the JSON";
}

Rejection faultOf(const json::error_code& error, std::string_view text, size_t at)
{
    const auto position = qint64(at);
    if (error == json::error::too_deep)
        return {Reason::TooDeep, "the record is nested more than 1000 levels deep", position};
    if (error == json::error::incomplete)
        return {Reason::MalformedJson, "the record ends before its JSON is complete; it may have been cut off",
                position};
    if (startsBrokenUtf8(text.substr(at)))
        return {Reason::InvalidUtf8,
                "the record is not UTF-8; check the client encoding of the agent's database session", position};
    if (error == json::error::illegal_leading_surrogate || error == json::error::illegal_trailing_surrogate ||
        error == json::error::expected_utf16_escape || endsWithLeadingSurrogate(text.substr(0, at)))
        return {Reason::InvalidUtf8, "a \\u escape is half of a surrogate pair, and so no character", position};
    return {Reason::MalformedJson, syntaxFault(text, at), position};
}

Rejection repeatedKeyFault(std::string_view text, const json::object& object)
{
    Rejection fault{Reason::DuplicateKey, "the envelope has a key twice"};
    std::unordered_set<std::string_view> seen(object.size());
    forEachMember(text, [&](const Member& member) {
        if (seen.insert(member.quotedKey).second)
            return true;
        fault.detail = "the envelope has the key \"" +
                       redactedName(member.quotedKey.substr(1, member.quotedKey.size() - 2)) + "\" twice";
        fault.position = member.quotedKey.data() - text.data();
        return false;
    });
    return fault;
}

// Boost.JSON refuses an exponent past 2^31, which JSON allows. A smaller one of the same length is as infinite.
std::string withSmallerExponents(std::string_view text)
{
    constexpr size_t keptDigits = 8;
    std::string copy(text);
    for (size_t at = 0; at < text.size(); at = text[at] == '"' ? endOfString(text, at) : at + 1) {
        if (text[at] != 'e' && text[at] != 'E')
            continue;
        const size_t first = std::min(text.find_first_not_of("+-0", at + 1), text.size());
        const size_t digits = std::min(text.find_first_not_of("0123456789", first), text.size()) - first;
        if (digits > keptDigits)
            copy.replace(first, digits, std::string(digits - keptDigits, '0') + std::string(keptDigits, '9'));
    }
    return copy;
}

// Gives `builder` the events that Boost.JSON would, down to `levels`.
void replayEvents(const simdjson::dom::element& element, int levels, ValueBuilder& builder)
{
    using Type = simdjson::dom::element_type;
    json::error_code unused;
    size_t count = 0;
    switch (element.type()) {
    case Type::OBJECT:
        builder.on_object_begin(unused);
        for (const simdjson::dom::object members = element.get_object().value_unsafe();
             const auto [key, member] : members) {
            if (levels == 0)
                break;
            builder.on_key(key, key.size(), unused);
            replayEvents(member, levels - 1, builder);
            ++count;
        }
        builder.on_object_end(count, unused);
        break;
    case Type::ARRAY:
        builder.on_array_begin(unused);
        for (const simdjson::dom::array items = element.get_array().value_unsafe();
             const simdjson::dom::element item : items) {
            if (levels == 0)
                break;
            replayEvents(item, levels - 1, builder);
            ++count;
        }
        builder.on_array_end(count, unused);
        break;
    case Type::STRING:
        builder.on_string(element.get_string().value_unsafe(), element.get_string_length().value_unsafe(), unused);
        break;
    case Type::INT64:
        builder.on_int64(element.get_int64().value_unsafe(), {}, unused);
        break;
    case Type::UINT64:
        builder.on_uint64(element.get_uint64().value_unsafe(), {}, unused);
        break;
    case Type::BOOL:
        builder.on_bool(element.get_bool().value_unsafe(), unused);
        break;
    case Type::NULL_VALUE:
        builder.on_null(unused);
        break;
    default:
        // The two libraries may round differently, and a schema's own numbers are read by Boost.JSON.
        builder.giveUp();
    }
}

} // namespace

struct Scanner::State
{
    json::basic_parser<ValueBuilder> parser{parseOptions()};

    simdjson::dom::parser lineParser;
    std::string paddedLine;
    const char* refusedLineEnd = nullptr;

    // simdjson is twice as fast, but must be told where the text ends, refuses long numbers, and says nothing of where
    // a fault lies. So it gets the first try at a record that fills its line, and any doubt goes to Boost.JSON.
    size_t parseLine(std::string_view text, int levels)
    {
        constexpr size_t longestLine = 256 * KiB;
        constexpr size_t deepest = limits::recordDepth / 2;
        const std::string_view window = text.substr(0, longestLine);
        const std::string_view line = trimmed(window.substr(0, window.find('\n')));
        const char* lineEnd = line.data() + line.size();
        if (!text.starts_with('{') || !line.ends_with('}') || std::exchange(refusedLineEnd, lineEnd) == lineEnd)
            return 0;
        if (lineParser.capacity() < line.size() &&
            lineParser.allocate(std::bit_ceil(line.size()), deepest) != simdjson::SUCCESS)
            return 0;
        const bool isPadded = text.size() - line.size() >= simdjson::SIMDJSON_PADDING;
        const char* bytes =
            isPadded ? line.data() : paddedLine.assign(line).append(simdjson::SIMDJSON_PADDING, ' ').data();
        simdjson::dom::element root;
        if (lineParser.parse(bytes, line.size(), false).get(root) != simdjson::SUCCESS)
            return 0;
        refusedLineEnd = nullptr;
        parser.handler().start(levels);
        replayEvents(root, levels, parser.handler());
        return parser.handler().gaveUp() ? 0 : line.size();
    }

    size_t parse(std::string_view text, int levels, json::error_code& error)
    {
        if (const size_t length = parseLine(text, levels); length > 0)
            return length;
        parser.reset();
        parser.handler().start(levels);
        return parser.write_some(false, text.data(), text.size(), error);
    }
};

Scanner::Scanner() : m_state(std::make_unique<State>()) {}

Scanner::~Scanner() = default;

Scan Scanner::scanFirst(std::string_view text, int levels)
{
    json::error_code error;
    size_t consumed = m_state->parse(text, levels, error);
    size_t read = consumed;
    if (error == json::error::exponent_overflow) {
        read = endOfValue(text, 0);
        consumed = m_state->parse(withSmallerExponents(text.substr(0, read)), levels, error);
    }
    if (error)
        return {error == json::error::incomplete ? text.size() : read, false, faultOf(error, text, consumed)};

    while (consumed > 0 && isJsonSpace(text[consumed - 1]))
        --consumed;
    ValueBuilder& builder = m_state->parser.handler();
    if (builder.gaveUp())
        return {consumed, true,
                Rejection{Reason::TooLarge, "the record has over a million values for its schema to check"}};
    builder.finish();
    if (builder.repeatsKey())
        return {consumed, true, repeatedKeyFault(text, value().get_object())};
    return {consumed, true, std::nullopt};
}

Scan Scanner::scanWhole(std::string_view text, int levels)
{
    Scan scan = scanFirst(text, levels);
    if (const std::string_view rest = trimmed(text.substr(scan.length)); scan.wellFormed && !rest.empty())
        return {scan.length, false,
                Rejection{Reason::MalformedJson, "text follows the end of the JSON value", rest.data() - text.data()}};
    return scan;
}

const json::value& Scanner::value() const
{
    return m_state->parser.handler().value().value(); // NOLINT(bugprone-unchecked-optional-access): it throws
}

std::string_view Scanner::topLevelString(std::string_view key) const
{
    ValueBuilder& builder = m_state->parser.handler();
    if (const auto& built = builder.value(); built) {
        const json::value* member = built->is_object() ? built->get_object().if_contains(key) : nullptr;
        return member && member->is_string() ? std::string_view(member->get_string()) : std::string_view();
    }
    const std::string* note = builder.noteFor(key);
    return note ? *note : std::string_view();
}

std::string redactedName(std::string_view text)
{
    constexpr size_t longest = 32;
    // A slug may not start with these, but a field's name often does.
    const std::string_view name = text.substr(text.find_first_of("_@$") == 0 ? 1 : 0);
    return std::string(text.empty() || (text.size() <= longest && isSlug(name)) ? text : "(not shown)");
}

} // namespace forebay
