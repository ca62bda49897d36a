#include "crypto/ids.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"
#include "crypto/crypto.h"

#include <QRandomGenerator>
#include <QUuid>
#include <QtEndian>

#include <algorithm>

namespace forebay {
namespace {

constexpr quint64 counterMask = (quint64(1) << 48) - 1;

} // namespace

QString newUuid()
{
    return QUuid::createUuid().toString(QUuid::WithoutBraces);
}

RecordId RecordId::withVersionBits(std::string_view bytes)
{
    RecordId id = fromBytes(bytes);
    id.m_bytes[6] = char((id.m_bytes[6] & 0x0F) | 0x80);
    id.m_bytes[8] = char((id.m_bytes[8] & 0x3F) | 0x80);
    return id;
}

RecordId RecordId::random()
{
    // Ids need to be unique, not secret, and this runs once a request.
    thread_local QRandomGenerator generator = QRandomGenerator::securelySeeded();
    std::array<quint32, size / sizeof(quint32)> words{};
    generator.fillRange(words.data(), words.size());
    // The time comes first, so that an index of ids grows at its end.
    const auto millis = quint64(epochMillis(wallClock()));
    qToBigEndian(millis << 16 | (words[1] & 0xFFFF), words.data());
    return withVersionBits({reinterpret_cast<const char*>(words.data()), size});
}

RecordId RecordId::derivedFrom(std::string_view origin)
{
    return withVersionBits(view(sha256(origin)));
}

RecordId RecordId::fromBytes(std::string_view bytes)
{
    RecordId id;
    bytes.copy(id.m_bytes.data(), size);
    return id;
}

RecordId RecordId::fromString(const QString& text)
{
    return fromBytes(view(QUuid::fromString(text).toRfc4122()));
}

RecordId RecordId::at(qint64 position) const
{
    RecordId id = *this;
    const auto low = qFromBigEndian<quint64>(&m_bytes[8]);
    qToBigEndian((low & ~counterMask) | ((low + quint64(position)) & counterMask), &id.m_bytes[8]);
    return id;
}

qint64 RecordId::positionFrom(const RecordId& seed) const
{
    return qint64((qFromBigEndian<quint64>(&m_bytes[8]) - qFromBigEndian<quint64>(&seed.m_bytes[8])) & counterMask);
}

RecordId::Text RecordId::text() const
{
    constexpr std::string_view digits = "0123456789abcdef";
    Text text{};
    char* out = text.data();
    for (size_t i = 0; i < size; ++i) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = digits[uchar(m_bytes[i]) >> 4];
        *out++ = digits[uchar(m_bytes[i]) & 0x0F];
    }
    return text;
}

QString RecordId::toString() const
{
    const Text digits = text();
    return QString::fromLatin1(digits.data(), digits.size());
}

QueryHash::QueryHash(std::string_view text)
{
    // Without branches: the digits are random, so every branch on them would be mispredicted.
    unsigned allHex = 1;
    for (const char c : text.substr(0, m_digits.size()))
        allHex &= unsigned(uchar(c - '0') < 10) | unsigned(uchar(c - 'a') < 6);
    if (allHex != 0 && text.size() >= 16 && text.size() <= m_digits.size())
        m_length = quint8(text.copy(m_digits.data(), text.size()));
}

int partitionOf(std::string_view hexDigits, int partitions)
{
    quint64 rest = 0;
    for (const char c : hexDigits) {
        if (rest >> 60 != 0)
            rest %= quint64(partitions);
        rest = rest << 4 | quint64((c & 0x0F) + 9 * (c >> 6));
    }
    return int(rest % quint64(partitions));
}

bool isSlug(std::string_view text)
{
    const auto isAlphanumeric = [](char c) { return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    return !text.empty() && text.size() <= 128 && isAlphanumeric(text.front()) &&
           std::ranges::all_of(text, [&](char c) { return isAlphanumeric(c) || c == '-' || c == '_' || c == '.'; });
}

QString requireQueryHash(const QString& text)
{
    if (QueryHash(view(text.toLatin1())).isEmpty())
        throw Failure::invalid("query_hash", "query_hash must be 16 to 64 lower-case hexadecimal digits.");
    return text;
}

QString requireSlug(const QString& field, const QString& value)
{
    if (!isSlug(view(value.toUtf8())))
        throw Failure::invalid(field, field + " must be 1 to 128 letters, digits, '-', '_' or '.', and start with a "
                                              "letter or digit.");
    return value;
}

} // namespace forebay
