#pragma once

#include "client/documents.h"
#include "client/wording.h"
#include "session/timeline.h"

#include <QTimer>

namespace forebay::ui {

// What a control needs of the token.
enum class Permission { Follow, Send, Read, Operate, ReadGateway, OperateGateway };

// One gateway as the console knows it. It asks each second, and goes on asking while the gateway is away.
class Session : public QObject
{
    Q_OBJECT

public:
    enum class ConnectionState { Connecting, Live, Lost, Refused };

    explicit Session(client::Endpoint endpoint, QObject* parent = nullptr);

    client::ApiClient& api() { return m_api; }
    QString address() const;
    // The gateway's id, once it is known.
    QString name() const;

    ConnectionState link() const { return m_link; }
    QString linkFault() const { return m_linkFault; }
    std::optional<Timestamp> lastHeard() const { return m_lastHeard; }

    // These keep their last values while the gateway is away.
    const QJsonObject& identity() const { return m_identity; }
    const QJsonObject& status() const { return m_status; }
    const Timeline& timeline() const { return m_timeline; }

    // Empty if the token's role allows it.
    QString roleForbids(Permission permission) const;
    // Also if the gateway is away.
    QString forbids(Permission permission) const;

    void poll();

Q_SIGNALS:
    void updated();

private:
    void settle(const client::Reply& reply, const std::function<void(QJsonObject)>& onAnswer);

    client::ApiClient m_api;
    QTimer m_timer;
    bool m_isAsking = false;
    ConnectionState m_link = ConnectionState::Connecting;
    QString m_linkFault;
    std::optional<Timestamp> m_lastHeard;
    QJsonObject m_identity;
    QJsonObject m_status;
    Timeline m_timeline;
};

// One question at a time: asking anew abandons the one before, so that a late answer cannot replace a newer one.
class LatestRequest
{
public:
    explicit LatestRequest(Session& session) : m_session(session) {}

    void ask(const client::Request& request, const client::ApiClient::Handler& onReply);
    // For polling. Does nothing while a question is open, or so soon after a slow one that it would burden the gateway.
    void askAgain(const client::Request& request, const client::ApiClient::Handler& onReply);
    void abandon() { m_open.reset(); }
    bool isOpen() const { return m_open != nullptr; }

private:
    Session& m_session;
    std::unique_ptr<QObject> m_open;
    Steady::time_point m_restUntil;
};

} // namespace forebay::ui
