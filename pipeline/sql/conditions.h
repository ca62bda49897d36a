#pragma once

#include "sql/database.h"

namespace forebay {

// A WHERE clause put together from optional filters. Users' values are always bound.
class Conditions
{
public:
    Conditions& add(const QString& sql, const SqlValues& values = {});
    Conditions& equals(const QString& column, const QString& value);
    // For a filter that a user may leave out, never for a limit on what they may see.
    Conditions& equalsIfGiven(const QString& column, const QString& value);
    Conditions& among(const QString& column, const QStringList& values);

    QString where() const { return m_clauses.isEmpty() ? QString(" ") : " WHERE " + m_clauses.join(" AND ") + ' '; }
    SqlValues values(SqlValues before = {}, const SqlValues& after = {}) const;

    // One page of the rows of `table` that match, in the API's form for lists. `counter` is a quicker way to their
    // number, as the start of a SELECT to which these conditions apply.
    QJsonObject list(Database& database, const QString& table, const QString& columns, const QString& order, Page page,
                     const std::function<QJsonObject(const Rows&)>& toItem = &Rows::toJson,
                     const QString& counter = {}) const;

private:
    QStringList m_clauses;
    SqlValues m_values;
};

} // namespace forebay
