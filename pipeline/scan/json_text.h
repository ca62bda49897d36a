// JSON as text. Nothing here parses a number or unescapes a string, so plans keep their bytes.
#pragma once

#include <QByteArray>
#include <QMap>
#include <QStringList>

#include <functional>
#include <string_view>

namespace forebay {

// `text[at]` is a quote. Returns the place after the closing one, or, if there is none, the end of the line.
size_t endOfString(std::string_view text, size_t at);

// Where the value that starts at `at` ends: at the first ',', '}' or ']' outside it, or the end of the text. Only
// brackets and quotes are looked at, so this works on broken JSON too.
size_t endOfValue(std::string_view text, size_t at);

// Opening brackets less closing ones, outside strings.
int bracketBalance(std::string_view text);

struct Member
{
    std::string_view quotedKey;
    std::string_view value;

    bool hasKey(std::string_view key) const;
};

// Visits the members of a well-formed object until `visit` returns false.
void forEachMember(std::string_view object, const std::function<bool(const Member&)>& visit);
void forEachElement(std::string_view array, const std::function<void(std::string_view)>& visit);
// The text of the first member named `key`; empty if there is none.
std::string_view memberValue(std::string_view object, std::string_view key);

// Changes to an envelope's own fields.
struct EnvelopePatch
{
    QMap<QString, QByteArray> set; // the values are JSON text
    QStringList remove;

    bool isEmpty() const { return set.isEmpty() && remove.isEmpty(); }
    // `object` is well-formed. Members that are not named keep their bytes and their order.
    QByteArray applyTo(std::string_view object) const;
};

// As a JSON string. Bytes that are not UTF-8 stay, for the gate to refuse.
QByteArray quotedAsJson(std::string_view text);

// Without the space between tokens.
QByteArray minified(std::string_view json);

// Calls `write(text, from)` for the pieces of an indented form of `json`, which may be broken or cut off. `from` is a
// piece's place in `json`, or -1 for added space.
void indent(std::string_view json, const std::function<void(std::string_view, qsizetype)>& write);
QByteArray indented(std::string_view json);

} // namespace forebay
