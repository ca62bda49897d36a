#include "sql/row_reader.h"

namespace forebay {

QString columnList(const QByteArrayList& fields, const ColumnOverrides& overrides)
{
    QStringList columns;
    for (const QByteArray& field : fields)
        columns += overrides.value(field, field);
    return columns.join(", ");
}

void readColumn(const Rows& row, int column, int& value)
{
    value = int(row.integer(column));
}

void readColumn(const Rows& row, int column, qint64& value)
{
    value = row.integer(column);
}

void readColumn(const Rows& row, int column, double& value)
{
    value = row.text(column).toDouble();
}

void readColumn(const Rows& row, int column, QString& value)
{
    value = row.text(column);
}

void readColumn(const Rows& row, int column, Timestamp& value)
{
    value = row.time(column).value_or(Timestamp());
}

void readColumn(const Rows& row, int column, QJsonObject& value)
{
    value = protocol::objectIn(row.bytes(column));
}

qint64 ListQuery::run(Database& database, const QString& columns, const std::function<void(const Rows&)>& visit) const
{
    const QString select =
        "SELECT " + columns + " FROM " + table + conditions.where() + "ORDER BY " + order + " LIMIT ? OFFSET ?";
    qint64 count = 0;
    for (Rows rows = database.query(select, conditions.values({}, {page.limit(), page.offset()})); rows.next(); ++count)
        visit(rows);

    const bool sawLastRow = count < page.limit() && (count > 0 || page.offset() == 0);
    if (sawLastRow)
        return page.offset() + count;
    const QString selectTotal = countSql.isEmpty() ? "SELECT count(*) FROM " + table : countSql;
    return database.integer(selectTotal + conditions.where(), conditions.values());
}

} // namespace forebay
