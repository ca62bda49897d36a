#pragma once

#include "client/alerts.h"
#include "client/api_client.h"
#include "client/routes.h"
#include "session/timeline.h"

#include <QTimer>

namespace forebay::ui {

// What a control needs of the token.
enum class Permission { ViewJobs, Send, Read, Operate, ReadGateway, OperateGateway };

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

    ConnectionState connection() const { return m_connection; }
    QString connectionError() const { return m_connectionError; }
    std::optional<Timestamp> lastHeard() const { return m_lastHeard; }

    // These keep their last values while the gateway is away, and are empty until it has given one.
    const std::optional<protocol::Identity>& identity() const { return m_identity; }
    const protocol::GatewayStatus& status() const { return m_status; }
    bool hasStatus() const { return m_status.time != Timestamp(); }
    const Timeline& timeline() const { return m_timeline; }

    // Empty if the token's role allows it.
    QString roleDenialReason(Permission permission) const;
    // Also gives a reason while the gateway is unreachable.
    QString denialReason(Permission permission) const;

    void poll();

Q_SIGNALS:
    void updated();

private:
    // Returns whether the gateway has answered.
    bool noteReply(const client::RawReply& reply);

    client::ApiClient m_api;
    QTimer m_timer;
    bool m_isAsking = false;
    ConnectionState m_connection = ConnectionState::Connecting;
    QString m_connectionError;
    std::optional<Timestamp> m_lastHeard;
    std::optional<protocol::Identity> m_identity;
    protocol::GatewayStatus m_status;
    Timeline m_timeline;
};

} // namespace forebay::ui
