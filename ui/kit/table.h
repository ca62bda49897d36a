#pragma once

#include "kit/rows_model.h"

#include <QTableView>

namespace forebay::ui {

// A list with painted cells, a designed empty state, copying, and column widths that are remembered under its name.
class Table : public QTableView
{
    Q_OBJECT

public:
    Table(const QString& name, std::vector<Column> columns);

    RowsModel& rows() const { return *m_model; }
    // Shown while there are no rows.
    void setEmptyState(const QString& headline, const QString& hint = {}, Tone tone = Tone::Plain);

    QList<int> selectedRows() const;
    void selectByKey(const QString& key);

Q_SIGNALS:
    void selectedItemChanged();
    void filterWanted(const QString& field, const QString& value);

protected:
    void setRows(QList<TableRow> rows);

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;

private:
    void fitColumns();
    void copyRows() const;

    RowsModel* m_model;
    QString m_emptyHeadline;
    QString m_emptyHint;
    Tone m_emptyTone = Tone::Plain;
    bool m_isArranging = false;
    bool m_isUpdating = false;
};

template <typename Item>
struct ColumnOf
{
    QString title;
    int width = 0;
    Column::Kind kind = Column::Kind::Text;
    std::function<Cell(const Item&)> cellOf;
    QString filterField;
};

template <typename Item>
using Columns = std::vector<ColumnOf<Item>>;

// A Table whose rows are Items.
template <typename Item>
class TableOf : public Table
{
public:
    using KeyOf = std::function<QString(const Item&)>;

    // Without `keyOf`, a row is known by its place.
    TableOf(const QString& name, Columns<Item> columns, KeyOf keyOf = {})
        : Table(name, headingsOf(columns)), m_columns(std::move(columns)), m_keyOf(std::move(keyOf))
    {
    }

    void setItems(const std::vector<Item>& items)
    {
        QList<TableRow> made;
        for (const Item& item : items)
            made += rowOf(item);
        const std::vector<Item> before = selection();
        setRows(std::move(made));
        if (selection() != before)
            Q_EMIT selectedItemChanged();
    }

    // For cells that depend on the time.
    void refreshCells() { setItems(items()); }

    const Item& itemAt(int row) const { return *std::any_cast<Item>(&rows().rowAt(row).item); }

    std::vector<Item> items() const
    {
        std::vector<Item> all;
        for (int row = 0; row < rows().rowCount(); ++row)
            all.push_back(itemAt(row));
        return all;
    }

    std::vector<Item> selection() const
    {
        std::vector<Item> selected;
        for (const int row : selectedRows())
            selected.push_back(itemAt(row));
        return selected;
    }

    // Nothing unless just one is selected.
    std::optional<Item> selectedItem() const
    {
        const QList<int> selected = selectedRows();
        return selected.size() == 1 ? std::optional(itemAt(selected[0])) : std::nullopt;
    }

private:
    static std::vector<Column> headingsOf(const Columns<Item>& columns)
    {
        std::vector<Column> headings;
        for (const ColumnOf<Item>& each : columns)
            headings.push_back({each.title, each.width, each.kind, each.filterField});
        return headings;
    }

    TableRow rowOf(const Item& item) const
    {
        TableRow row{.key = m_keyOf ? m_keyOf(item) : QString(), .item = item};
        for (const ColumnOf<Item>& each : m_columns)
            row.cells += each.cellOf(item);
        if constexpr (requires { item.id.isEmpty(); })
            row.id = item.id;
        return row;
    }

    const Columns<Item> m_columns;
    const KeyOf m_keyOf;
};

} // namespace forebay::ui
