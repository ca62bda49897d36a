#include "sql/sql_value.h"

namespace forebay {

// PostgreSQL's text holds no NUL.
SqlValue::SqlValue(QString text)
    : m_value(text.isNull() ? QString("") : text.replace(QChar::Null, QChar::ReplacementCharacter))
{
}

std::optional<QByteArray> SqlValue::inPostgresText() const
{
    if (m_value.isNull())
        return std::nullopt;
    if (m_isTime)
        return formatTime(fromEpochMillis(m_value.toLongLong())).toLatin1();
    if (m_value.typeId() == QMetaType::QByteArray)
        return QByteArray(R"(\x)" + m_value.toByteArray().toHex());
    return m_value.toByteArray();
}

} // namespace forebay
