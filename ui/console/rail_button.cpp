#include "console/rail_button.h"

#include "kit/controls.h"
#include "kit/figures.h"

#include <QPainter>

namespace forebay::ui {
namespace {

constexpr int railIcon = 18;

} // namespace

RailButton::RailButton(const QString& title, QString icon) : m_icon(std::move(icon))
{
    setText(title);
    setAccessibleName(title);
    setCheckable(true);
    setAutoExclusive(true);
    setFocusPolicy(Qt::TabFocus);
    setAttribute(Qt::WA_Hover);
}

void RailButton::setBadge(qint64 count, Tone tone)
{
    const QString badge = count == 0 ? QString() : shortCount(double(count));
    if (std::tie(badge, tone) == std::tie(m_badge, m_badgeTone))
        return;
    std::tie(m_badge, m_badgeTone) = std::tie(badge, tone);
    setAccessibleDescription(badge);
    update();
}

QSize RailButton::sizeHint() const
{
    return {railIcon + fontMetrics().horizontalAdvance("Dead letters 000k") + 4 * space::medium,
            fontMetrics().height() + space::margin};
}

void RailButton::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(hasFocus() ? QPen(theme::color(Tone::Accent)) : QPen(Qt::NoPen));
    painter.setBrush(isChecked()    ? theme::color(ColorRole::Selection)
                     : underMouse() ? theme::color(ColorRole::Border)
                                    : Qt::transparent);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    theme::icon(m_icon, isChecked() ? Tone::Accent : Tone::Muted)
        .paint(&painter, QRect(space::small + 2, (height() - railIcon) / 2, railIcon, railIcon));
    painter.setPen(theme::color(Tone::Plain));
    painter.drawText(rect().adjusted(railIcon + space::small + space::medium, 0, 0, 0), Qt::AlignVCenter, text());
    const QSize badge = Pill::sizeFor(m_badge);
    if (!m_badge.isEmpty())
        Pill::paint(painter,
                    QRect(QPoint(width() - badge.width() - space::small + 2, (height() - badge.height()) / 2), badge),
                    m_badge, m_badgeTone);
}

} // namespace forebay::ui
