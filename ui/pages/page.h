#pragma once

#include "kit/banner.h"
#include "pages/link.h"
#include "session/session.h"

namespace forebay::ui {

// A title with its actions, a place for notices, and a body that a token without the right to it does not get to see.
class Page : public QWidget
{
    Q_OBJECT

public:
    Page(Session& session, const QString& title, Permission permission);

    // Arriving by a link from another page.
    virtual void follow(const Link& /*link*/) {}
    // Called each second while the page shows, and when it appears.
    void tick();

Q_SIGNALS:
    void linkFollowed(const forebay::ui::Link& link);

protected:
    virtual void refresh() = 0;
    void showEvent(QShowEvent* event) override;

    Session& session() const { return m_session; }
    Banner& notice() const { return *m_notice; }
    void setBody(QLayout* body);
    // Beside the title, and at the far end of its line.
    void setHeader(QLayout* beside, QLayout* actions);
    // Sends a request that changes something. A failure is shown as the notice.
    template <typename T>
    void act(const client::Request<T>& request, std::type_identity_t<std::function<void(const T&)>> onDone)
    {
        m_session.api().send(request, this, [this, onDone](const client::Reply<T>& reply) {
            if (reply.failure)
                m_notice->show({Tone::Danger, "That did not work.", reply.failure->message()});
            else
                onDone(reply.value);
            m_session.poll();
        });
    }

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
