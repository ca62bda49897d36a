#include "kit/rows_model.h"

#include "base/format.h"
#include "kit/controls.h"

#include <QSet>

namespace forebay::ui {

RowsModel::RowsModel(Columns columns, QString keyField, QObject* parent)
    : QAbstractTableModel(parent), m_columns(std::move(columns)), m_keyField(std::move(keyField))
{
}

RowsModel::Row RowsModel::rowOf(const QJsonObject& fields) const
{
    constexpr qsizetype shownLength = 300;
    Row made{fields[m_keyField].toVariant().toString(), fields, {}};
    for (const Column& each : m_columns) {
        Cell cell = each.cellOf(fields);
        if (cell.whole.isEmpty())
            cell.whole = cell.text;
        cell.text = escapeControls(elided(cell.text, shownLength));
        made.cells += cell;
    }
    return made;
}

void RowsModel::replace(int at, Row row)
{
    const bool looksTheSame = m_rows[at].cells == row.cells;
    m_rows[at] = std::move(row);
    if (!looksTheSame)
        Q_EMIT dataChanged(index(at, 0), index(at, columnCount() - 1));
}

void RowsModel::setRows(const QList<QJsonObject>& rows)
{
    QList<Row> wanted;
    QSet<QString> wantedKeys;
    for (const QJsonObject& fields : rows) {
        wanted += rowOf(fields);
        // Rows without a key of their own, such as a timeline's, are known by their place.
        if (m_keyField.isEmpty() || wantedKeys.contains(wanted.back().key))
            wanted.back().key += '#' + QString::number(wanted.size());
        wantedKeys += wanted.back().key;
    }

    QSet<QString> keptKeys;
    for (int last = rowCount() - 1; last >= 0; --last) {
        int first = last + 1;
        while (first > 0 && !wantedKeys.contains(m_rows[first - 1].key))
            --first;
        if (first <= last) {
            beginRemoveRows({}, first, last);
            m_rows.remove(first, last - first + 1);
            endRemoveRows();
            last = first;
        } else {
            keptKeys += m_rows[last].key;
        }
    }

    for (int at = 0; at < wanted.size();) {
        const auto isKept = [&](const Row& each) { return keptKeys.contains(each.key); };
        if (const auto added = int(std::find_if(wanted.begin() + at, wanted.end(), isKept) - wanted.begin()) - at;
            added > 0) {
            beginInsertRows({}, at, at + added - 1);
            m_rows = m_rows.first(at) + wanted.mid(at, added) + m_rows.sliced(at);
            endInsertRows();
            at += added;
            continue;
        }
        if (const auto from =
                int(std::ranges::find(m_rows.begin() + at, m_rows.end(), wanted[at].key, &Row::key) - m_rows.begin());
            from != at) {
            beginMoveRows({}, from, from, {}, at);
            m_rows.move(from, at);
            endMoveRows();
        }
        replace(at, wanted[at]);
        ++at;
    }
}

void RowsModel::refreshCells()
{
    for (int at = 0; at < rowCount(); ++at)
        replace(at, {m_rows[at].key, m_rows[at].fields, rowOf(m_rows[at].fields).cells});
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
