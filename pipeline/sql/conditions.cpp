#include "sql/conditions.h"

namespace forebay {

Conditions& Conditions::add(const QString& sql, const SqlValues& values)
{
    m_clauses += sql;
    m_values.insert(m_values.end(), values.begin(), values.end());
    return *this;
}

Conditions& Conditions::equals(const QString& column, const QString& value)
{
    return add(column + " = ?", {value});
}

Conditions& Conditions::among(const QString& column, const QStringList& values)
{
    return add(column + " IN (" + QStringList(values.size(), "?").join(',') + ')', {values.begin(), values.end()});
}

SqlValues Conditions::values(SqlValues before, const SqlValues& after) const
{
    before.insert(before.end(), m_values.begin(), m_values.end());
    before.insert(before.end(), after.begin(), after.end());
    return before;
}

} // namespace forebay
