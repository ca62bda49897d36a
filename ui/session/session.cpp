#include "session/session.h"

namespace forebay::ui {

Session::Session(client::Endpoint endpoint, QObject* parent) : QObject(parent), m_api(std::move(endpoint))
{
    connect(&m_timer, &QTimer::timeout, this, &Session::poll);
    m_timer.start(1s);
    poll();
}

QString Session::address() const
{
    return m_api.endpoint().url.authority();
}

QString Session::name() const
{
    return m_identity["gateway_id"].toString(address());
}

void Session::poll()
{
    if (std::exchange(m_isAsking, true))
        return;
    // After each loss too: what answers now may be another gateway, or know the token in another role.
    if (m_link != ConnectionState::Live || !roleForbids(Permission::ReadGateway).isEmpty()) {
        m_api.send({.path = "whoami", .patience = 5s}, this, [this](const client::Reply& reply) {
            settle(reply, [this](const QJsonObject& identity) { m_identity = identity; });
            if (m_link == ConnectionState::Live && roleForbids(Permission::ReadGateway).isEmpty())
                poll();
            else
                Q_EMIT updated();
        });
        return;
    }
    m_api.send(client::statusRequest(m_timeline.latest()), this, [this](const client::Reply& reply) {
        settle(reply, [this](QJsonObject status) {
            m_timeline.add(status.take("history").toObject());
            m_status = status;
        });
        Q_EMIT updated();
    });
}

void Session::settle(const client::Reply& reply, const std::function<void(QJsonObject)>& onAnswer)
{
    m_isAsking = false;
    if (reply.failure) {
        m_link = reply.failure->worthRetrying() ? ConnectionState::Lost : ConnectionState::Refused;
        m_linkFault = reply.failure->message();
        return;
    }
    m_link = ConnectionState::Live;
    m_lastHeard = wallClock();
    onAnswer(reply.json());
}

QString Session::roleForbids(Permission permission) const
{
    const QString role = m_identity["role"].toString();
    const bool allowed = role.isEmpty() || role == "operator" || permission == Permission::Follow ||
                         (role == "ingest" ? permission == Permission::Send
                                           : permission == Permission::Read || permission == Permission::ReadGateway);
    if (!allowed)
        return "A token with the role " + role + " may not do this.";
    if (m_identity["tenant_id"].isString() &&
        (permission == Permission::ReadGateway || permission == Permission::OperateGateway))
        return "This is about the whole gateway, and the token is bound to one tenant.";
    return {};
}

QString Session::forbids(Permission permission) const
{
    return m_link == ConnectionState::Live ? roleForbids(permission) : "The gateway cannot be reached.";
}

void LatestRequest::ask(const client::Request& request, const client::ApiClient::Handler& onReply)
{
    m_open = std::make_unique<QObject>();
    m_session.api().send(request, m_open.get(), [this, onReply, started = Steady::now()](const client::Reply& reply) {
        constexpr int restFactor = 10;
        m_restUntil = Steady::now() + restFactor * std::min<Steady::duration>(Steady::now() - started, 3s);
        m_open.release()->deleteLater(); // this very call is running in its name
        onReply(reply);
    });
}

void LatestRequest::askAgain(const client::Request& request, const client::ApiClient::Handler& onReply)
{
    if (!isOpen() && Steady::now() >= m_restUntil)
        ask(request, onReply);
}

} // namespace forebay::ui
