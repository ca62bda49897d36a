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

Conditions& Conditions::equalsIfGiven(const QString& column, const QString& value)
{
    return value.isEmpty() ? *this : equals(column, value);
}

Conditions& Conditions::among(const QString& column, const QStringList& values)
{
    return add(column + " IN (" + QStringList(values.size(), "?").join(',') + ')', {values.begin(), values.end()});
}

QJsonObject Conditions::list(Database& database, const QString& table, const QString& columns, const QString& order,
                             Page page, const std::function<QJsonObject(const Rows&)>& toItem,
                             const QString& counter) const
{
    QJsonArray items;
    const QString select = "SELECT " + columns + " FROM " + table + where() + "ORDER BY " + order + " LIMIT ? OFFSET ?";
    for (Rows rows = database.query(select, values({}, {page.limit, page.offset})); rows.next();)
        items.append(toItem(rows));
    const bool sawTheEnd = items.size() < page.limit && (!items.isEmpty() || page.offset == 0);
    return page.wrap(
        items, sawTheEnd ? page.offset + items.size()
                         : database.integer((counter.isEmpty() ? "SELECT count(*) FROM " + table : counter) + where(),
                                            m_values));
}

SqlValues Conditions::values(SqlValues before, const SqlValues& after) const
{
    before.insert(before.end(), m_values.begin(), m_values.end());
    before.insert(before.end(), after.begin(), after.end());
    return before;
}

} // namespace forebay
