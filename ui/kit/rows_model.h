#pragma once

#include "kit/theme.h"

#include <QAbstractTableModel>
#include <QJsonObject>

namespace forebay::ui {

struct Cell
{
    QString text;
    Tone tone = Tone::Plain;
    // Of a bar behind the text, from 0 to 1.
    double share = 0;
    // For the tooltip and the clipboard, where the text is shortened.
    QString whole;

    bool operator==(const Cell&) const = default;
};

struct Column
{
    enum class Kind { Text, Mono, Number, Pill };

    QString title;
    // In characters; 0 takes the room that is left.
    int width = 0;
    Kind kind = Kind::Text;
    std::function<Cell(const QJsonObject&)> cellOf;
    // The field by which a list can be narrowed to this column's value, if any.
    QString filterField;
};

using Columns = std::vector<Column>;

// Rows of the API, by a key. New rows arrive as insertions, moves and changes, so that a view keeps its selection.
class RowsModel : public QAbstractTableModel
{
    Q_OBJECT

public:
    RowsModel(Columns columns, QString keyField, QObject* parent);

    void setRows(const QList<QJsonObject>& rows);
    // For cells that depend on the time.
    void refreshCells();

    const Columns& columns() const { return m_columns; }
    const QJsonObject& rowAt(int row) const { return m_rows[row].fields; }
    const Cell& cellAt(const QModelIndex& index) const { return m_rows[index.row()].cells[index.column()]; }

    int rowCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : int(m_rows.size()); }
    int columnCount(const QModelIndex& parent = {}) const override
    {
        return parent.isValid() ? 0 : int(m_columns.size());
    }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Row
    {
        QString key;
        QJsonObject fields;
        QList<Cell> cells;
    };

    Row rowOf(const QJsonObject& fields) const;
    void replace(int at, Row row);

    const Columns m_columns;
    const QString m_keyField;
    QList<Row> m_rows;
};

} // namespace forebay::ui
