#pragma once

#include "session/session.h"

namespace forebay::ui {

// One request at a time: a new one abandons the one before, so that a late reply cannot replace a newer one.
class LatestRequest
{
public:
    explicit LatestRequest(Session& session) : m_session(session) {}

    template <typename T>
    void send(const client::Request<T>& request, client::Handler<T> onReply)
    {
        m_open = std::make_unique<QObject>();
        m_session.api().send(request, m_open.get(),
                             [this, onReply, started = Steady::now()](const client::Reply<T>& reply) {
                                 close(started);
                                 onReply(reply);
                             });
    }

    // Does nothing while a request is open, or so soon after a slow one that it would burden the gateway.
    template <typename T>
    void poll(const client::Request<T>& request, client::Handler<T> onReply)
    {
        if (!isOpen() && Steady::now() >= m_nextPollAt)
            send(request, std::move(onReply));
    }

    void abandon() { m_open.reset(); }
    bool isOpen() const { return m_open != nullptr; }

private:
    void close(Steady::time_point started)
    {
        constexpr int pauseFactor = 10;
        m_nextPollAt = Steady::now() + pauseFactor * std::min<Steady::duration>(Steady::now() - started, 3s);
        m_open.release()->deleteLater(); // it is the context of the call that is running
    }

    Session& m_session;
    std::unique_ptr<QObject> m_open;
    Steady::time_point m_nextPollAt;
};

} // namespace forebay::ui
