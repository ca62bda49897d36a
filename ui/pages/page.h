#pragma once

#include "kit/banner.h"
#include "session/session.h"

namespace forebay::ui {

enum class PageId { Overview, Partitions, DeadLetters, Jobs, Callbacks, Schemas, Send, Fleet };

// A title with its actions, a place for notices, and a body that a token without the right to it does not get to see.
class Page : public QWidget
{
    Q_OBJECT

public:
    Page(Session& session, const QString& title, Permission permission);

    // Arriving by a link from another page.
    virtual void showOnly(const client::Query& /*filter*/) {}
    // Called each second while the page shows, and when it appears.
    void tick();

Q_SIGNALS:
    void linkFollowed(forebay::ui::PageId page, const forebay::client::Query& filter);

protected:
    virtual void refresh() = 0;
    void showEvent(QShowEvent* event) override;

    Session& session() const { return m_session; }
    Banner& notice() const { return *m_notice; }
    void setBody(QLayout* body);
    // Beside the title, and at the far end of its line.
    void setHeader(QLayout* beside, QLayout* actions);
    // Sends a request that changes something. A failure is shown as the notice.
    void act(const client::Request& request, const std::function<void(const QJsonObject&)>& onDone);

private:
    Session& m_session;
    const Permission m_permission;
    QWidget* m_controls;
    Banner* m_notice;
    Banner* m_forbidden;
    QWidget* m_body;
    QWidget* m_filler;
};

QWidget* titled(const QString& title, QWidget* content, std::initializer_list<LayoutItem> besideTitle = {});
// The path of the one local file in a drop or a paste; empty if there is none.
QString localFileIn(const QMimeData& data);

} // namespace forebay::ui
