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
    template <typename T>
    Conditions& equalsIfGiven(const QString& column, const std::optional<T>& value)
    {
        if constexpr (std::is_same_v<T, QString>) {
            if (value && value->isEmpty())
                return *this;
        }
        return value ? add(column + " = ?", {*value}) : *this;
    }
    Conditions& among(const QString& column, const QStringList& values);

    QString where() const { return m_clauses.isEmpty() ? QString(" ") : " WHERE " + m_clauses.join(" AND ") + ' '; }
    SqlValues values(SqlValues before = {}, const SqlValues& after = {}) const;

private:
    QStringList m_clauses;
    SqlValues m_values;
};

} // namespace forebay
