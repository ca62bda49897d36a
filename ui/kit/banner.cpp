#include "kit/banner.h"

#include <QPainter>

namespace forebay::ui {
namespace {

constexpr int bannerIcon = 20;

} // namespace

Banner::Banner(bool dismissible)
    : m_headline(new Label({}, TextStyle::Heading, Tone::Plain, Label::Overflow::Wrap)),
      m_detail(new Label({}, TextStyle::Body, Tone::Plain, Label::Overflow::Wrap)),
      m_button(button({.name = "Act"}, [this] { std::function<void()>{m_action}(); }))
{
    QBoxLayout* layout = row({Grow{column({m_headline, m_detail}, 2)}, m_button});
    if (dismissible)
        layout->addWidget(
            button({.icon = "close", .style = ButtonStyle::Quiet, .name = "Dismiss"}, [this] { hide(); }));
    layout->setContentsMargins(2 * space::medium + bannerIcon, space::small + 1, space::medium, space::small + 1);
    setLayout(layout);
    hide();
}

void Banner::show(const Message& message)
{
    if (std::exchange(m_tone, message.tone) != message.tone)
        update();
    m_headline->show(message.headline, Tone::Plain);
    m_detail->show(message.detail, Tone::Plain);
    m_detail->setVisible(!message.detail.isEmpty());
    m_action = message.action;
    m_button->setText(message.actionText);
    m_button->setAccessibleName(message.action ? message.actionText : "Act");
    m_button->setToolTip({});
    m_button->setVisible(bool(message.action));
    setVisible(true);
}

void Banner::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme::tint(m_tone, 0.35F));
    painter.setBrush(theme::tint(m_tone, 0.09F));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), space::small, space::small);
    const char* name = m_tone == Tone::Good                                ? "good"
                       : m_tone == Tone::Warning || m_tone == Tone::Danger ? "warning"
                                                                           : "info";
    theme::icon(name, m_tone)
        .paint(&painter, QRect(space::medium, (height() - bannerIcon) / 2, bannerIcon, bannerIcon));
}

} // namespace forebay::ui
