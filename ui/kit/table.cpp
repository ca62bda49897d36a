#include "kit/table.h"

#include "base/format.h"
#include "kit/controls.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <QSettings>
#include <QStyledItemDelegate>

namespace forebay::ui {
namespace {

void drawTrend(QPainter& painter, const QRectF& area, const QList<double>& values)
{
    const double highest = std::max(1.0, std::ranges::max(values));
    QPolygonF line;
    for (const double value : values)
        line += QPointF(area.left() + area.width() * double(line.size()) / double(values.size() - 1),
                        area.bottom() - area.height() * value / highest);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(theme::color(Tone::Accent), 1.2));
    painter.drawPolyline(line);
}

class CellPainter final : public QStyledItemDelegate
{
public:
    explicit CellPainter(Table* table) : QStyledItemDelegate(table), m_table(table) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const Cell& cell = m_table->rows().cellAt(index);
        const Column::Kind kind = m_table->rows().columns()[size_t(index.column())].kind;
        painter->save();
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(option.rect, theme::color(ColorRole::Selection));
        if (index.column() == 0 && m_table->hasFocus() && m_table->currentIndex().row() == index.row())
            painter->fillRect(QRect(option.rect.topLeft(), QSize(2, option.rect.height())), theme::color(Tone::Accent));

        const QRect inner = option.rect.adjusted(space::small, 0, -space::small, 0);
        if (cell.share > 0) {
            QRectF bar = inner.adjusted(-space::tight, space::tight, space::tight, -space::tight);
            bar.setWidth(std::max(2.0, bar.width() * std::min(cell.share, 1.0)));
            if (kind == Column::Kind::Number)
                bar.moveRight(inner.right() + 1 + space::tight);
            painter->setRenderHint(QPainter::Antialiasing);
            painter->setPen(Qt::NoPen);
            painter->setBrush(theme::tint(cell.tone == Tone::Plain ? Tone::Accent : cell.tone, 0.18F));
            painter->drawRoundedRect(bar, 3, 3);
        }
        if (cell.trend.size() > 1)
            drawTrend(*painter, inner.adjusted(0, space::small - 2, -inner.width() * 3 / 5, 2 - space::small),
                      cell.trend);
        if (kind == Column::Kind::Pill) {
            const QSize size = Pill::sizeFor(cell.text);
            Pill::paint(*painter, QRect(QPoint(inner.left(), inner.center().y() - size.height() / 2 + 1), size),
                        cell.text, cell.tone);
        } else {
            painter->setFont(theme::font(kind == Column::Kind::Mono ? TextStyle::Mono : TextStyle::Body));
            painter->setPen(theme::color(cell.tone));
            painter->drawText(inner, Qt::AlignVCenter | (kind == Column::Kind::Number ? Qt::AlignRight : Qt::AlignLeft),
                              painter->fontMetrics().elidedText(cell.text, Qt::ElideRight, inner.width()));
        }
        painter->restore();
    }

private:
    Table* m_table;
};

} // namespace

Table::Table(const QString& name, std::vector<Column> columns) : m_model(new RowsModel(std::move(columns), this))
{
    setAccessibleName(name);
    setModel(m_model);
    setItemDelegate(new CellPainter(this));
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setShowGrid(false);
    setTabKeyNavigation(false);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + space::medium);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setSectionsClickable(false);

    const QString key = "columns/" + name + '/';
    for (int i = 0; const Column& each : m_model->columns())
        setColumnWidth(
            i++, QSettings()
                     .value(key + each.title, each.width * fontMetrics().horizontalAdvance('0') + 2 * space::small)
                     .toInt());
    connect(horizontalHeader(), &QHeaderView::sectionResized, this, [this, key](int section, int, int width) {
        if (const Column& resized = m_model->columns()[size_t(section)]; !m_isArranging && resized.width > 0) {
            QSettings().setValue(key + resized.title, width);
            fitColumns();
        }
    });
}

void Table::fitColumns()
{
    const QScopedValueRollback arranging(m_isArranging, true);
    const auto flexible = int(std::ranges::find(m_model->columns(), 0, &Column::width) - m_model->columns().begin());
    const int others = horizontalHeader()->length() - columnWidth(flexible);
    setColumnWidth(flexible, std::max(viewport()->width() - others, 12 * fontMetrics().horizontalAdvance('0')));
}

void Table::setRows(QList<TableRow> rows)
{
    // Qt would pass the selection on to a neighbour of a row that goes, which an action might then hit.
    const QScopedValueRollback updating(m_isUpdating, true);
    const SelectionMode mode = selectionMode();
    setSelectionMode(mode == NoSelection ? mode : ExtendedSelection);
    setAutoScroll(false);
    m_model->setRows(std::move(rows));
    setAutoScroll(true);
    setSelectionMode(mode);
}

void Table::setEmptyState(const QString& headline, const QString& hint, Tone tone)
{
    if (std::tie(m_emptyHeadline, m_emptyHint, m_emptyTone) == std::tie(headline, hint, tone))
        return;
    std::tie(m_emptyHeadline, m_emptyHint, m_emptyTone) = std::tie(headline, hint, tone);
    setAccessibleDescription(headline);
    viewport()->update();
}

QList<int> Table::selectedRows() const
{
    QList<int> selected;
    for (const QItemSelectionRange& range : selectionModel()->selection()) {
        for (int at = range.top(); at <= range.bottom(); ++at)
            selected += at;
    }
    return selected;
}

void Table::selectByKey(const QString& key)
{
    for (int at = 0; at < m_model->rowCount(); ++at) {
        if (m_model->rowAt(at).key == key)
            selectionModel()->setCurrentIndex(m_model->index(at, 0),
                                              QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    }
}

void Table::selectionChanged(const QItemSelection& selected, const QItemSelection& deselected)
{
    QTableView::selectionChanged(selected, deselected);
    if (!m_isUpdating)
        Q_EMIT selectedItemChanged();
}

void Table::paintEvent(QPaintEvent* event)
{
    QTableView::paintEvent(event);
    if (m_model->rowCount() > 0)
        return;
    QPainter painter(viewport());
    const int inset = std::max(space::margin, (viewport()->width() - 440) / 2);
    const QRect area = viewport()->rect().adjusted(inset, 0, -inset, 0);
    const int hintHeight =
        m_emptyHint.isEmpty() ? 0 : fontMetrics().boundingRect(area, Qt::TextWordWrap, m_emptyHint).height();
    const int middle = area.center().y() - hintHeight / 2 + fontMetrics().height() / 2;
    painter.setPen(theme::color(Tone::Muted));
    painter.drawText(area.adjusted(0, middle + space::tight, 0, 0), Qt::AlignHCenter | Qt::TextWordWrap,
                     escapeControls(m_emptyHint));
    painter.setPen(theme::color(m_emptyTone));
    painter.setFont(theme::font(TextStyle::Heading));
    painter.drawText(QRect(area.left(), 0, area.width(), middle), Qt::AlignHCenter | Qt::AlignBottom, m_emptyHeadline);
}

void Table::resizeEvent(QResizeEvent* event)
{
    QTableView::resizeEvent(event);
    fitColumns();
}

void Table::copyRows() const
{
    QStringList lines;
    for (const QModelIndex& first : selectionModel()->selectedRows()) {
        QStringList texts;
        for (int i = 0; i < m_model->columnCount(); ++i)
            texts += escapeControls(m_model->cellAt(first.siblingAtColumn(i)).whole);
        lines += texts.join('\t');
    }
    QApplication::clipboard()->setText(lines.join('\n'));
}

void Table::keyPressEvent(QKeyEvent* event)
{
    if (event->matches(QKeySequence::Copy))
        copyRows();
    else if (event->key() == Qt::Key_Escape && selectionModel()->hasSelection())
        clearSelection();
    else
        QTableView::keyPressEvent(event);
}

void Table::contextMenuEvent(QContextMenuEvent* event)
{
    const QModelIndex index = event->reason() == QContextMenuEvent::Keyboard ? currentIndex() : indexAt(event->pos());
    if (!index.isValid())
        return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const TableRow& clicked = m_model->rowAt(index.row());
    const auto addCopy = [&](const QString& what, const QString& text) {
        menu->addAction("Copy " + what, [text] { QApplication::clipboard()->setText(text); });
    };
    addCopy(m_model->columns()[size_t(index.column())].title.toLower(), m_model->cellAt(index).whole);
    if (!clicked.id.isEmpty())
        addCopy("id", clicked.id);
    menu->addAction("Copy selected rows", this, [this] { copyRows(); });
    menu->addSeparator();
    for (qsizetype at = 0; const Column& each : m_model->columns()) {
        const Cell& cell = clicked.cells[at++];
        if (!each.filterField.isEmpty() && cell.hasValue)
            menu->addAction(
                "Show only this " + each.title.toLower(), this,
                [this, field = each.filterField, value = cell.whole] { Q_EMIT filterWanted(field, value); });
    }
    menu->popup(event->globalPos());
}

} // namespace forebay::ui
