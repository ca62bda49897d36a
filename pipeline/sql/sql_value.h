#pragma once

#include "base/clock.h"
#include "base/enums.h"

#include <QVariant>

namespace forebay {

class SqlValue
{
public:
    SqlValue(std::nullopt_t) {}
    SqlValue(int value) : m_value(qint64(value)) {}
    SqlValue(qint64 value) : m_value(value) {}
    SqlValue(const char* text) : m_value(QString(text)) {}
    SqlValue(QString text);
    SqlValue(const QByteArray& bytes) : m_value(bytes.isNull() ? QByteArray("") : bytes) {}
    SqlValue(Timestamp time) : m_value(epochMillis(time)), m_isTime(true) {}
    template <NamedEnum Enum>
    SqlValue(Enum value) : m_value(nameOf(value))
    {
    }
    template <typename T>
    SqlValue(const std::optional<T>& value) : SqlValue(value ? SqlValue(*value) : SqlValue(std::nullopt))
    {
    }

    static SqlValue textOrNull(const QString& text) { return text.isEmpty() ? SqlValue(std::nullopt) : SqlValue(text); }

    const QVariant& forSqlite() const { return m_value; }
    // Nothing for NULL.
    std::optional<QByteArray> inPostgresText() const;

private:
    QVariant m_value;
    bool m_isTime = false;
};

using SqlValues = std::vector<SqlValue>;

} // namespace forebay
