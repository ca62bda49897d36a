#include "kit/rows_model.h"

#include "base/format.h"
#include "kit/controls.h"

#include <QSet>

namespace forebay::ui {

namespace {

void prepareForDisplay(Cell& cell)
{
    constexpr qsizetype shownLength = 300;
    if (cell.whole.isEmpty())
        cell.whole = cell.text;
    cell.text = escapeControls(elided(cell.text, shownLength));
}

} // namespace

RowsModel::RowsModel(std::vector<Column> columns, QObject* parent)
    : QAbstractTableModel(parent), m_columns(std::move(columns))
{
}

void RowsModel::replace(int at, TableRow row)
{
    const bool looksTheSame = m_rows[at].cells == row.cells;
    m_rows[at] = std::move(row);
    if (!looksTheSame)
        Q_EMIT dataChanged(index(at, 0), index(at, columnCount() - 1));
}

QSet<QString> RowsModel::removeRowsNotIn(const QSet<QString>& keys)
{
    QSet<QString> kept;
    for (int last = rowCount() - 1; last >= 0; --last) {
        if (keys.contains(m_rows[last].key)) {
            kept += m_rows[last].key;
            continue;
        }
        int first = last;
        while (first > 0 && !keys.contains(m_rows[first - 1].key))
            --first;
        beginRemoveRows({}, first, last);
        m_rows.remove(first, last - first + 1);
        endRemoveRows();
        last = first;
    }
    return kept;
}

void RowsModel::moveRowTo(int at, const QString& key)
{
    const auto from = int(std::ranges::find(m_rows.begin() + at, m_rows.end(), key, &TableRow::key) - m_rows.begin());
    if (from == at)
        return;
    beginMoveRows({}, from, from, {}, at);
    m_rows.move(from, at);
    endMoveRows();
}

void RowsModel::setRows(QList<TableRow> rows)
{
    QSet<QString> keys;
    for (TableRow& row : rows) {
        std::ranges::for_each(row.cells, prepareForDisplay);
        if (row.key.isEmpty() || keys.contains(row.key))
            row.key += '#' + QString::number(keys.size());
        keys += row.key;
    }

    const QSet<QString> kept = removeRowsNotIn(keys);
    for (int at = 0; at < rows.size();) {
        int added = 0;
        while (at + added < rows.size() && !kept.contains(rows[at + added].key))
            ++added;
        if (added > 0) {
            beginInsertRows({}, at, at + added - 1);
            m_rows = m_rows.first(at) + rows.mid(at, added) + m_rows.sliced(at);
            endInsertRows();
            at += added;
        } else {
            moveRowTo(at, rows[at].key);
            replace(at, rows[at]);
            ++at;
        }
    }
}

QVariant RowsModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    if (role == Qt::DisplayRole)
        return cellAt(index).text;
    return role == Qt::ToolTipRole ? plainToolTip(cellAt(index).whole) : QVariant();
}

QVariant RowsModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const Column& shown = m_columns[size_t(section)];
    if (role == Qt::TextAlignmentRole)
        return int(Qt::AlignVCenter | (shown.kind == Column::Kind::Number ? Qt::AlignRight : Qt::AlignLeft));
    return role == Qt::DisplayRole ? shown.title : QVariant();
}

} // namespace forebay::ui
