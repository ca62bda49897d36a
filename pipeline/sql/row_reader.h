// Reads rows into described structs (see protocol/fields.h). A member's type says how its column is read.
#pragma once

#include "protocol/codec.h"
#include "protocol/list.h"
#include "sql/conditions.h"

namespace forebay {

// What to select in place of the column that has a field's name, by that name.
using ColumnOverrides = QMap<QString, QString>;

QString columnList(const QByteArrayList& fields, const ColumnOverrides& overrides);

// The columns that readRow() expects.
template <protocol::Message T>
QString columnsOf(const ColumnOverrides& overrides = {})
{
    return columnList(protocol::fieldNames<T>(), overrides);
}

void readColumn(const Rows& row, int column, int& value);
void readColumn(const Rows& row, int column, qint64& value);
void readColumn(const Rows& row, int column, double& value); // from text
void readColumn(const Rows& row, int column, QString& value);
void readColumn(const Rows& row, int column, Timestamp& value);
void readColumn(const Rows& row, int column, QJsonObject& value);

template <NamedEnum Enum>
void readColumn(const Rows& row, int column, Enum& value)
{
    value = enumeratorNamed<Enum>(row.text(column)).value_or(unknownEnumerator<Enum>());
}

// From a column that holds JSON.
template <protocol::Message T>
void readColumn(const Rows& row, int column, T& value)
{
    value = protocol::decode<T>(row.bytes(column));
}

template <typename T>
void readColumn(const Rows& row, int column, std::optional<T>& value)
{
    if (!row.isNull(column))
        readColumn(row, column, value.emplace());
}

template <typename T>
T columnAs(const Rows& row, int column)
{
    T value{};
    readColumn(row, column, value);
    return value;
}

template <protocol::Message T>
T readRow(const Rows& row, int firstColumn = 0)
{
    T read{};
    protocol::forEachField<T>([&](QLatin1String, auto member) { readColumn(row, firstColumn++, read.*member); });
    return read;
}

// `from` is the rest of the statement.
template <protocol::Message T>
std::vector<T> selectAll(Database& database, const QString& from, const SqlValues& values = {})
{
    std::vector<T> all;
    for (Rows rows = database.query("SELECT " + columnsOf<T>() + ' ' + from, values); rows.next();)
        all.push_back(readRow<T>(rows));
    return all;
}

struct ListQuery
{
    QString table;
    Conditions conditions;
    QString order;
    protocol::Page page;
    // A quicker way to the total, as the start of a SELECT to which the conditions apply.
    QString countSql;

    // Calls `visit` for each row of the page, and returns the total.
    qint64 run(Database& database, const QString& columns, const std::function<void(const Rows&)>& visit) const;
};

template <typename Read>
auto selectList(Database& database, const ListQuery& query, const QString& columns, Read read)
{
    std::vector<std::invoke_result_t<Read, const Rows&>> items;
    const qint64 total = query.run(database, columns, [&](const Rows& row) { items.push_back(read(row)); });
    return query.page.listOf(std::move(items), total);
}

template <protocol::Message T>
protocol::List<T> selectList(Database& database, const ListQuery& query)
{
    return selectList(database, query, columnsOf<T>(), [](const Rows& row) { return readRow<T>(row); });
}

} // namespace forebay
