#include "kit/heat_map.h"

#include "base/format.h"
#include "kit/figures.h"
#include "kit/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace forebay::ui {

HeatMap::HeatMap()
{
    setAccessibleName("Records by partition over time");
    setMinimumHeight(90);
    setFont(theme::font(TextStyle::Caption));
}

void HeatMap::setSteps(const QList<QList<qint64>>& steps, int secondsEach)
{
    m_secondsEach = secondsEach;
    m_partitions = 0;
    for (const QList<qint64>& step : steps)
        m_partitions = std::max(m_partitions, step.size());
    if (std::exchange(m_steps, steps) != steps)
        update();
}

QRectF HeatMap::plot() const
{
    return rect().adjusted(fontMetrics().horizontalAdvance("000") + space::tight, space::small, 0,
                           -fontMetrics().height() - space::tight);
}

qsizetype HeatMap::columns() const
{
    constexpr qsizetype fewest = 30;
    return std::max(m_steps.size(), fewest);
}

void HeatMap::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    const QRectF area = plot();
    painter.fillRect(area, theme::color(ColorRole::Hover));
    painter.setPen(theme::color(Tone::Muted));
    const QRectF below(area.left(), area.bottom() + space::tight, area.width(), fontMetrics().height());
    painter.drawText(below, Qt::AlignLeft, formatAgo(double(columns() * m_secondsEach)));
    painter.drawText(below, Qt::AlignRight, "now");
    if (m_partitions == 0) {
        painter.drawText(area, Qt::AlignCenter, "The first column comes after " + formatDuration(m_secondsEach) + ".");
        return;
    }

    qint64 highest = 1;
    for (const QList<qint64>& step : std::as_const(m_steps))
        highest = step.isEmpty() ? highest : std::max(highest, std::ranges::max(step));
    // A pixel for each cell, stretched: there may be a third of a million of them.
    QImage cells(int(columns()), int(m_partitions), QImage::Format_ARGB32);
    cells.fill(Qt::transparent);
    const QRgb ink = theme::color(Tone::Accent).rgb() & RGB_MASK;
    for (qsizetype x = columns() - m_steps.size(); const QList<qint64>& step : std::as_const(m_steps)) {
        for (qsizetype y = 0; y < step.size(); ++y)
            cells.setPixel(int(x), int(y), ink | QRgb(255 * std::sqrt(double(step[y]) / double(highest))) << 24);
        ++x;
    }
    painter.drawImage(area, cells);

    const double rowHeight = area.height() / double(m_partitions);
    for (qsizetype y = 0; y < m_partitions; y += qsizetype(std::ceil(fontMetrics().height() / rowHeight)))
        painter.drawText(QRectF(0, area.top() + (double(y) + 0.5) * rowHeight - space::medium,
                                area.left() - space::tight - 2, 2 * space::medium),
                         Qt::AlignRight | Qt::AlignVCenter, QString::number(y));
    for (qsizetype y = 1; y < m_partitions && rowHeight > 5; ++y)
        painter.fillRect(QRectF(area.left(), area.top() + double(y) * rowHeight, area.width(), 1),
                         theme::color(ColorRole::Surface));
}

bool HeatMap::event(QEvent* event)
{
    const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
    const QRectF area = plot();
    if (!help || m_partitions == 0 || !area.contains(help->pos()))
        return QWidget::event(event);
    const auto back = qsizetype((area.right() - help->x()) / area.width() * double(columns()));
    const auto partition = qsizetype((help->y() - area.top()) / area.height() * double(m_partitions));
    const QList<qint64> step = m_steps.value(m_steps.size() - 1 - back);
    const QString rate = step.isEmpty() ? "not known" : formatRate(double(step.value(partition)) / m_secondsEach);
    QToolTip::showText(
        help->globalPos(),
        QString("Partition %1, %2: %3").arg(partition).arg(formatAgo(double((back + 1) * m_secondsEach)), rate), this);
    return true;
}

} // namespace forebay::ui
