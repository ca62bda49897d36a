// Finds rows in a damaged SQLite file by looking at each page alone. SQLite itself gives up at the first bad page of a
// tree, and drops all of a write-ahead log that follows a bad frame.
// The layout is that of https://www.sqlite.org/fileformat.html
#pragma once

#include "sql/database.h"

#include <QFile>

#include <variant>

namespace forebay {

struct RawRow
{
    using Value = std::variant<std::monostate, qint64, QString, QByteArray>;

    // For PageScanner::rowAt().
    qint64 location = 0;
    // Nothing for a row of a table WITHOUT ROWID, or an entry of an index.
    std::optional<qint64> rowId;
    // It was probably deleted.
    bool isOnFreePage = false;
    std::vector<Value> values;

    // These are for a row that has matched its TableShape.
    qint64 integer(size_t column) const { return std::get<qint64>(values.at(column)); }
    const QString& text(size_t column) const { return std::get<QString>(values.at(column)); }
    const QByteArray& bytes(size_t column) const { return std::get<QByteArray>(values.at(column)); }
};

// Tells a table's rows by the types of their values, since a page does not say which table it belongs to.
class TableShape
{
public:
    TableShape(Database& database, QString table);

    bool matches(const RawRow& row) const;
    // Unless the table has a row with the same key.
    void insert(Database& database, const RawRow& row) const;

private:
    struct Column
    {
        size_t type = 0; // an index into RawRow::Value
        bool mayBeNull = false;
        bool isRowId = false;
    };

    QString m_table;
    bool m_hasRowIds = true;
    std::vector<Column> m_columns;
};

class PageScanner
{
public:
    // The file and its -wal may be missing.
    explicit PageScanner(const QString& path);

    // In no particular order. A row may come twice, and its values may be wrong.
    void forEachRow(const std::function<void(const RawRow&)>& visit);
    std::optional<RawRow> rowAt(qint64 location);

private:
    void readLog();
    void readFreeList();
    // Empty if it cannot be read.
    QByteArray page(qint64 number);
    std::optional<RawRow> rowIn(const QByteArray& content, qint64 number, int cell);
    std::optional<QByteArray> payloadAt(std::string_view cell, qint64 size, bool isInTable);

    QFile m_file;
    QFile m_log;
    qint64 m_pages = 0;
    // Of each page's newest good copy in the log.
    QHash<qint64, qint64> m_offsetsInLog;
    std::vector<bool> m_isFree;
};

} // namespace forebay
