#pragma once

#include <QString>

#include <array>
#include <optional>
#include <string_view>

namespace forebay {

QString newUuid();

// Sixteen bytes, shown as a version 8 UUID. The ids of one request or file are a seed plus a position.
class RecordId
{
public:
    static constexpr size_t size = 16;
    using Text = std::array<char, 36>;

    RecordId() = default;
    static RecordId random();
    // The same `origin` gives the same id on every gateway.
    static RecordId derivedFrom(std::string_view origin);
    static RecordId fromBytes(std::string_view bytes);
    static RecordId fromString(const QString& text);

    RecordId at(qint64 position) const;
    // The inverse of at().
    qint64 positionFrom(const RecordId& seed) const;
    std::string_view bytes() const { return {m_bytes.data(), size}; }
    Text text() const;
    QString toString() const;

    bool operator==(const RecordId&) const = default;

private:
    static RecordId withVersionBits(std::string_view bytes);

    std::array<char, size> m_bytes{};
};

// A routable fingerprint: 16 to 64 lower-case hexadecimal digits. Empty if a record has none.
class QueryHash
{
public:
    QueryHash() = default;
    // Empty unless `text` is routable.
    explicit QueryHash(std::string_view text);

    bool isEmpty() const { return m_length == 0; }
    std::string_view text() const { return {m_digits.data(), m_length}; }
    bool operator==(const QueryHash&) const = default;

private:
    std::array<char, 64> m_digits{};
    quint8 m_length = 0;
};

// `hexDigits` read as one integer, modulo `partitions`.
int partitionOf(std::string_view hexDigits, int partitions);

// Returns `text`, or throws a Failure that names query_hash.
QString requireQueryHash(const QString& text);

// Names of tenants, workspaces, datasets, tokens, groups and schema versions: safe in a path, a header and a file name.
bool isSlug(std::string_view text);
// Returns `value`, or throws a Failure that names `field`.
QString requireSlug(const QString& field, const QString& value);

} // namespace forebay
