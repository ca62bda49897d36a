// QByteArray owns bytes and std::string_view borrows them. These cross between the two, and read and write binary
// fields.
#pragma once

#include <QByteArray>
#include <QString>

#include <cstring>
#include <optional>
#include <string_view>

namespace forebay {

inline std::string_view view(const QByteArray& bytes)
{
    return {bytes.constData(), size_t(bytes.size())};
}

inline QByteArray copyOf(std::string_view bytes)
{
    return {bytes.data() ? bytes.data() : "", qsizetype(bytes.size())};
}

// Does not copy: `bytes` must outlive the result.
inline QByteArray borrowed(std::string_view bytes)
{
    return QByteArray::fromRawData(bytes.data() ? bytes.data() : "", qsizetype(bytes.size()));
}

inline QString textOf(std::string_view utf8)
{
    return QString::fromUtf8(utf8.data(), qsizetype(utf8.size()));
}

inline const unsigned char* unsignedData(std::string_view bytes)
{
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

inline unsigned char* unsignedData(QByteArray& bytes)
{
    return reinterpret_cast<unsigned char*>(bytes.data());
}

constexpr bool isJsonSpace(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

constexpr bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

constexpr bool isLetter(char c)
{
    return uchar((c | 0x20) - 'a') < 26;
}

inline bool holds(std::string_view text, std::string_view part)
{
    return ::memmem(text.data() ? text.data() : "", text.size(), part.data(), part.size()) != nullptr;
}

constexpr std::string_view trimmed(std::string_view text)
{
    while (!text.empty() && isJsonSpace(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && isJsonSpace(text.back()))
        text.remove_suffix(1);
    return text;
}

inline bool equalsIgnoringCase(std::string_view a, std::string_view b)
{
    return a.size() == b.size() && qstrnicmp(a.data(), qsizetype(a.size()), b.data(), qsizetype(b.size())) == 0;
}

} // namespace forebay
