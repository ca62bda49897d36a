#include "scan/json_text.h"

#include "base/bytes.h"
#include "base/json.h"

#include <QJsonDocument>

namespace forebay {
namespace {

constexpr bool isOpener(char c)
{
    return c == '{' || c == '[';
}

constexpr bool isCloser(char c)
{
    return c == '}' || c == ']';
}

size_t afterSpace(std::string_view text, size_t at)
{
    while (at < text.size() && isJsonSpace(text[at]))
        ++at;
    return at;
}

size_t endOfToken(std::string_view text, size_t at)
{
    if (text[at] == '"')
        return endOfString(text, at);
    const size_t end = std::min(text.find_first_of("{}[],:\" \t\r\n", at), text.size());
    return std::max(end, at + 1);
}

} // namespace

size_t endOfString(std::string_view text, size_t at)
{
    for (++at; at < text.size() && text[at] != '\n'; ++at) {
        if (text[at] == '"')
            return at + 1;
        if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n')
            ++at;
    }
    return at;
}

size_t endOfValue(std::string_view text, size_t at)
{
    for (qint64 depth = 0; at < text.size();) {
        const char c = text[at];
        if (depth == 0 && (c == ',' || isCloser(c)))
            break;
        depth += int(isOpener(c)) - int(isCloser(c));
        at = c == '"' ? endOfString(text, at) : at + 1;
    }
    return at;
}

int bracketBalance(std::string_view text)
{
    int depth = 0;
    for (size_t at = 0; at < text.size(); at = text[at] == '"' ? endOfString(text, at) : at + 1)
        depth += int(isOpener(text[at])) - int(isCloser(text[at]));
    return depth;
}

bool Member::hasKey(std::string_view key) const
{
    if (quotedKey.find('\\') == std::string_view::npos)
        return quotedKey.size() == key.size() + 2 && quotedKey.substr(1, key.size()) == key;
    return QJsonDocument::fromJson('[' + borrowed(quotedKey) + ']')[0].toString() == textOf(key);
}

void forEachMember(std::string_view object, const std::function<bool(const Member&)>& visit)
{
    size_t at = afterSpace(object, 0);
    if (at == object.size() || object[at] != '{')
        return;
    while (at < object.size() && (at = afterSpace(object, at + 1)) < object.size() && object[at] == '"') {
        const size_t keyEnd = endOfString(object, at);
        const size_t valueAt = std::min(afterSpace(object, keyEnd) + 1, object.size());
        const size_t valueEnd = endOfValue(object, valueAt);
        if (!visit({object.substr(at, keyEnd - at), trimmed(object.substr(valueAt, valueEnd - valueAt))}))
            return;
        at = valueEnd;
    }
}

void forEachElement(std::string_view array, const std::function<void(std::string_view)>& visit)
{
    for (size_t at = 0; at < array.size() && (at == 0 || array[at] == ',');) {
        const size_t start = at + 1;
        at = endOfValue(array, start);
        if (const std::string_view element = trimmed(array.substr(start, at - start)); !element.empty())
            visit(element);
    }
}

std::string_view memberValue(std::string_view object, std::string_view key)
{
    std::string_view found;
    forEachMember(object, [&](const Member& member) {
        if (member.hasKey(key))
            found = member.value;
        return found.empty();
    });
    return found;
}

QByteArray EnvelopePatch::applyTo(std::string_view object) const
{
    QByteArray repaired;
    QMap<QString, QByteArray> unplaced = set;
    const char* copiedTo = object.data() + object.find('{') + 1;
    repaired.append(object.data(), copiedTo - object.data());
    bool anyKept = false;

    forEachMember(object, [&](const Member& member) {
        const auto names = [&](const QString& key) { return member.hasKey(view(key.toUtf8())); };
        const auto setKey = std::find_if(set.keyBegin(), set.keyEnd(), names);
        const bool isSet = setKey != set.keyEnd();
        // Of a key that stands twice, setting keeps only the first.
        if (isSet ? unplaced.contains(*setKey) : std::ranges::none_of(remove, names)) {
            QByteArray lead(copiedTo, member.value.data() - copiedTo);
            if (const qsizetype comma = lead.indexOf(','); !anyKept && comma >= 0 && comma < lead.indexOf('"'))
                lead.remove(0, comma + 1);
            repaired += lead + (isSet ? unplaced.take(*setKey) : borrowed(member.value));
            anyKept = true;
        }
        copiedTo = member.value.data() + member.value.size();
        return true;
    });
    for (auto added = unplaced.cbegin(); added != unplaced.cend(); ++added)
        repaired += (std::exchange(anyKept, true) ? "," : "") + toJsonText(added.key()) + ':' + added.value();
    return repaired.append(copiedTo, object.data() + object.size() - copiedTo);
}

QByteArray quotedAsJson(std::string_view text)
{
    QByteArray quoted;
    quoted.reserve(qsizetype(text.size() + text.size() / 8 + 2));
    quoted += '"';
    while (true) {
        const auto plain =
            std::ranges::find_if(text, [](char c) { return uchar(c) < 0x20 || c == '"' || c == '\\'; }) - text.begin();
        quoted.append(text.data(), plain);
        if (plain == std::ssize(text))
            return quoted += '"';
        if (const char c = text[size_t(plain)]; c == '\n' || uchar(c) >= 0x20)
            quoted.append('\\').append(c == '\n' ? 'n' : c);
        else
            quoted += "\\u00" + QByteArray(1, c).toHex();
        text.remove_prefix(size_t(plain) + 1);
    }
}

QByteArray minified(std::string_view json)
{
    QByteArray compact(qsizetype(json.size()), Qt::Uninitialized);
    char* out = compact.data();
    for (size_t at = 0; (at = afterSpace(json, at)) < json.size();) {
        if (json[at] != '"') {
            *out++ = json[at++];
            continue;
        }
        const size_t end = endOfString(json, at);
        out += json.copy(out, end - at, at);
        at = end;
    }
    compact.truncate(out - compact.constData());
    return compact;
}

void indent(std::string_view json, const std::function<void(std::string_view, qsizetype)>& write)
{
    // Deeper levels stand flush, or a deep plan would be mostly spaces.
    constexpr size_t deepestLevel = 40;
    static const std::string lineStart = '\n' + std::string(2 * deepestLevel, ' ');
    size_t level = 0;
    const auto breakLine = [&] {
        write(std::string_view(lineStart).substr(0, 1 + 2 * std::min(level, deepestLevel)), -1);
    };

    char previous = 0;
    for (size_t at = 0; (at = afterSpace(json, at)) < json.size();) {
        const char c = json[at];
        const bool afterValue = previous != 0 && !isOpener(previous) && previous != ',' && previous != ':';
        if (isCloser(c) && level > 0)
            --level;
        if (isOpener(previous) != isCloser(c) || (previous == ',' && level > 0))
            breakLine();
        else if (previous == ':' ||
                 ((afterValue || previous == ',') && isJsonSpace(json[at - 1]) && c != ',' && c != ':'))
            write(" ", -1);
        const size_t end = endOfToken(json, at);
        write(json.substr(at, end - at), qsizetype(at));
        level += isOpener(c) ? 1 : 0;
        previous = c;
        at = end;
    }
}

QByteArray indented(std::string_view json)
{
    QByteArray text;
    indent(json, [&](std::string_view piece, qsizetype) { text += borrowed(piece); });
    return text;
}

} // namespace forebay
