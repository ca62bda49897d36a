#pragma once

#include "kit/theme.h"

#include <QAbstractTableModel>
#include <any>

namespace forebay::ui {

struct Cell
{
    QString text;
    Tone tone = Tone::Plain;
    // Of a bar behind the text, from 0 to 1.
    double share = 0;
    // For the tooltip and the clipboard, where the text is shortened.
    QString whole;
    bool hasValue = true;
    // Drawn as a small line behind the text, oldest first.
    QList<double> trend;

    bool operator==(const Cell&) const = default;
};

struct Column
{
    enum class Kind { Text, Mono, Number, Pill };

    QString title;
    // In characters; 0 takes the room that is left.
    int width = 0;
    Kind kind = Kind::Text;

    // The field by which a list can be narrowed to this column's value, if any.
    QString filterField;
};

struct TableRow
{
    // Empty for a row that is known only by its place, such as a timeline's.
    QString key;
    QList<Cell> cells;
    // For "Copy id", if it has one.
    QString id;
    // What it shows. Only TableOf knows its type.
    std::any item;
};

// New rows arrive as insertions, moves and changes, by their keys, so that a view keeps its selection.
class RowsModel : public QAbstractTableModel
{
    Q_OBJECT

public:
    RowsModel(std::vector<Column> columns, QObject* parent);

    void setRows(QList<TableRow> rows);

    const std::vector<Column>& columns() const { return m_columns; }
    const TableRow& rowAt(int row) const { return m_rows[row]; }
    const Cell& cellAt(const QModelIndex& index) const { return m_rows[index.row()].cells[index.column()]; }

    int rowCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : int(m_rows.size()); }
    int columnCount(const QModelIndex& parent = {}) const override
    {
        return parent.isValid() ? 0 : int(m_columns.size());
    }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    // Returns the keys of the rows that stay.
    QSet<QString> removeRowsNotIn(const QSet<QString>& keys);
    void moveRowTo(int at, const QString& key);
    void replace(int at, TableRow row);

    const std::vector<Column> m_columns;
    QList<TableRow> m_rows;
};

} // namespace forebay::ui
