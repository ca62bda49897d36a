#include "kit/plan_view.h"

#include "base/format.h"
#include "kit/figures.h"
#include "kit/tabs.h"

#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTreeWidget>

#include <span>

namespace forebay::ui {
namespace {

constexpr int shareRole = Qt::UserRole;
constexpr int detailRole = Qt::UserRole + 1;
// Laying out more at once would stall the window.
constexpr size_t nodesUnfoldedAtFirst = 200;

class ShareBarPainter final : public QStyledItemDelegate
{
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::paint(painter, option, index);
        QRectF bar = option.rect.adjusted(2, 3, -2, -3);
        bar.setLeft(bar.right() - bar.width() * std::clamp(index.data(shareRole).toDouble(), 0.0, 1.0));
        painter->fillRect(bar, theme::tint(Tone::Accent, 0.18F));
    }
};

QString asFigure(double value)
{
    return value < 100 ? QString::number(value, 'g', 3) : shortCount(value);
}

} // namespace

PlanView::PlanView(const QString& name)
    : m_origin(new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap)),
      m_statement(new CodeEdit("Statement")),
      m_tree(new QTreeWidget),
      m_detail(new Label({}, TextStyle::Mono, Tone::Muted, Label::Overflow::Wrap)),
      m_search(lineEdit("Search the plan", "Search the plan")),
      m_bytes(new PayloadView(name)),
      m_tabs(new Tabs(
          name + " views",
          {{"Plan", widgetOf(column({m_origin, Grow{m_statement}, Grow{m_tree, 3}, m_detail}))}, {"Bytes", m_bytes}},
          [this] { m_search->setVisible(m_tree->isVisibleTo(this)); }))
{
    m_origin->setAccessibleName("Origin");
    m_statement->setReadOnly(true);
    m_tree->setAccessibleName("Plan nodes");
    m_tree->setHeaderLabels({"Node", "Rows", "Cost", "ms"});
    m_tree->setUniformRowHeights(true);
    m_tree->setIndentation(space::medium);
    m_tree->setItemDelegate(new ShareBarPainter(m_tree));
    m_tree->header()->setStretchLastSection(false);
    m_tree->header()->setDefaultSectionSize(fontMetrics().horizontalAdvance("00000k") + space::margin);
    m_tree->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    setLayout(column({row({m_tabs->bar(), Stretch{}, m_search}), Grow{m_tabs}}));
    connect(m_search, &QLineEdit::textEdited, this, [this] { selectNextMatch(0); });
    connect(m_search, &QLineEdit::returnPressed, this, [this] { selectNextMatch(1); });
    connect(m_tree, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
        m_detail->show(item ? elided(item->data(0, detailRole).toString(), 400) : QString(), Tone::Muted);
    });
    showOutline({});
}

void PlanView::show(const QByteArray& envelope)
{
    m_bytes->show(envelope);
    showOutline(PlanOutline::of(envelope));
}

void PlanView::showMessage(const QString& message)
{
    m_bytes->showMessage(message);
    showOutline({});
}

void PlanView::showOutline(const std::optional<PlanOutline>& outline)
{
    const PlanOutline shown = outline.value_or(PlanOutline());
    const QString text = shown.text.isEmpty() ? shown.statement : shown.text;
    m_origin->show(escapeControls(elided(shown.origin, 300)) +
                       (shown.isCutOff ? " · only its first 2,000 nodes are shown" : ""),
                   Tone::Muted);
    m_statement->setBytes(elided(text, CodeEdit::comfortableBytes).toUtf8());
    m_statement->setVisible(!text.isEmpty());
    m_tree->setVisible(!shown.nodes.empty());
    fillTree(shown.nodes);
    m_tabs->bar()->setVisible(outline.has_value());
    m_tabs->bar()->setCurrentIndex(outline ? 0 : 1);
    m_search->setVisible(!shown.nodes.empty());
}

void PlanView::fillTree(const std::vector<PlanNode>& nodes)
{
    constexpr std::array figures = {&PlanNode::rows, &PlanNode::cost, &PlanNode::millis};
    m_tree->clear();
    std::vector<QTreeWidgetItem*> items;
    QList<QTreeWidgetItem*> path = {m_tree->invisibleRootItem()};
    for (const PlanNode& node : nodes) {
        path.resize(node.depth + 1);
        const QString title = escapeControls(elided(node.title, 300));
        QTreeWidgetItem* item = path.emplace_back(items.emplace_back(new QTreeWidgetItem(path.back(), {title})));
        item->setData(0, detailRole,
                      node.detail.isEmpty() ? title : title + '\n' + escapeControls(elided(node.detail, 2000)));
    }
    for (int at = 1; const auto figure : figures) {
        const double largest = nodes.empty() ? 0 : (*std::ranges::max_element(nodes, {}, figure).*figure).value_or(0);
        m_tree->headerItem()->setTextAlignment(at, Qt::AlignRight | Qt::AlignVCenter);
        m_tree->setColumnHidden(at, largest <= 0);
        for (size_t i = 0; largest > 0 && i < nodes.size(); ++i) {
            const std::optional<double> value = nodes[i].*figure;
            items[i]->setText(at, value ? asFigure(*value) : QString());
            items[i]->setTextAlignment(at, Qt::AlignRight | Qt::AlignVCenter);
            items[i]->setData(at, shareRole, value.value_or(0) / largest);
        }
        ++at;
    }
    for (QTreeWidgetItem* item : std::span(items).first(std::min(items.size(), nodesUnfoldedAtFirst)))
        item->setExpanded(true);
}

void PlanView::selectNextMatch(int skipped)
{
    QList<QTreeWidgetItem*> all;
    for (QTreeWidgetItemIterator each(m_tree); *each; ++each)
        all += *each;
    const qsizetype from = std::max<qsizetype>(0, all.indexOf(m_tree->currentItem()) + skipped);
    for (qsizetype i = 0; i < all.size(); ++i) {
        QTreeWidgetItem* item = all[(from + i) % all.size()];
        if (item->data(0, detailRole).toString().contains(m_search->text(), Qt::CaseInsensitive))
            return m_tree->setCurrentItem(item);
    }
    m_tree->setCurrentItem(nullptr);
    m_detail->show("No node has that.", Tone::Muted);
}

} // namespace forebay::ui
