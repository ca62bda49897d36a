#include "pages/page.h"

#include <QMimeData>

namespace forebay::ui {

Page::Page(Session& session, const QString& title, Permission permission)
    : m_session(session),
      m_permission(permission),
      m_controls(new QWidget),
      m_notice(new Banner(true)),
      m_forbidden(new Banner),
      m_body(new QWidget),
      m_filler(new QWidget)
{
    setAccessibleName(title + " page");
    m_notice->setAccessibleName("Notice");
    auto* heading = new Label(title, TextStyle::Title);
    heading->setMinimumHeight(fontMetrics().height() + space::margin);
    QBoxLayout* layout =
        column({row({heading, Grow{m_controls}}, space::margin), m_notice, m_forbidden, Grow{m_body}, Grow{m_filler}},
               space::medium);
    layout->setContentsMargins(space::margin, space::medium, space::margin, space::margin);
    setLayout(layout);
    m_filler->hide();
    connect(&session, &Session::updated, this, &Page::tick);
}

void Page::setBody(QLayout* body)
{
    m_body->setLayout(body);
}

void Page::setHeader(QLayout* beside, QLayout* actions)
{
    m_controls->setLayout(row({beside, Stretch{}, actions}));
}

void Page::tick()
{
    if (!isVisible())
        return;
    const QString whyNot = m_session.roleDenialReason(m_permission);
    const bool allowed = whyNot.isEmpty();
    m_body->setVisible(allowed);
    m_controls->setEnabled(allowed);
    m_filler->setVisible(!allowed);
    if (allowed) {
        m_forbidden->hide();
        refresh();
    } else {
        m_forbidden->show({Tone::Muted, "This page is not open to this token.",
                           whyNot + " To use another, start the console with FOREBAY_TOKEN set."});
    }
}

void Page::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    tick();
}

QWidget* titled(const QString& title, QWidget* content, std::initializer_list<LayoutItem> besideTitle)
{
    QBoxLayout* header = row({new Label(title, TextStyle::Heading), Stretch{}, row(besideTitle, space::medium)});
    return card(column({header, Grow{content}}, space::tight));
}

QString localFileIn(const QMimeData& data)
{
    return data.urls().size() == 1 ? data.urls().constFirst().toLocalFile() : QString();
}

} // namespace forebay::ui
