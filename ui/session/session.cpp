#include "session/session.h"

namespace forebay::ui {
namespace {

bool roleAllows(protocol::Role role, Permission permission)
{
    if (role == protocol::Role::Operator || permission == Permission::ViewJobs)
        return true;
    if (role == protocol::Role::Ingest)
        return permission == Permission::Send;
    return permission == Permission::Read || permission == Permission::ReadGateway;
}

} // namespace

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
    return m_identity ? m_identity->gatewayId : address();
}

void Session::poll()
{
    if (std::exchange(m_isAsking, true))
        return;
    // After each loss too: what answers now may be another gateway, or know the token in another role.
    if (m_connection != ConnectionState::Live || !roleDenialReason(Permission::ReadGateway).isEmpty()) {
        m_api.send(client::whoAmI(), this, [this](const client::Reply<protocol::Identity>& reply) {
            if (noteReply(reply))
                m_identity = reply.value;
            if (m_connection == ConnectionState::Live && roleDenialReason(Permission::ReadGateway).isEmpty())
                poll();
            else
                Q_EMIT updated();
        });
        return;
    }
    m_api.send(client::readStatus(m_timeline.latest()), this,
               [this](const client::Reply<protocol::GatewayStatus>& reply) {
                   if (noteReply(reply)) {
                       m_status = reply.value;
                       m_timeline.add(std::exchange(m_status.history, {}));
                   }
                   Q_EMIT updated();
               });
}

bool Session::noteReply(const client::RawReply& reply)
{
    m_isAsking = false;
    if (reply.failure) {
        m_connection = reply.failure->worthRetrying() ? ConnectionState::Lost : ConnectionState::Refused;
        m_connectionError = reply.failure->message();
        return false;
    }
    m_connection = ConnectionState::Live;
    m_lastHeard = wallClock();
    return true;
}

QString Session::roleDenialReason(Permission permission) const
{
    if (!m_identity)
        return {};
    if (!roleAllows(m_identity->role, permission))
        return "A token with the role " + nameOf(m_identity->role) + " may not do this.";
    if (m_identity->tenantId && (permission == Permission::ReadGateway || permission == Permission::OperateGateway))
        return "This is about the whole gateway, and the token is bound to one tenant.";
    return {};
}

QString Session::denialReason(Permission permission) const
{
    return m_connection == ConnectionState::Live ? roleDenialReason(permission) : "The gateway cannot be reached.";
}

} // namespace forebay::ui
