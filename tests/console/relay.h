#pragma once

#include "base/json.h"
#include "client/endpoint.h"

#include <QPointer>
#include <QRegularExpression>
#include <QTcpServer>
#include <QTcpSocket>

namespace forebay::test {

// Stands between the console and its gateway, and meddles with the requests whose first line matches a pattern.
class Relay
{
public:
    explicit Relay(client::Endpoint gateway) : m_gateway(std::move(gateway))
    {
        m_server.listen(QHostAddress::LocalHost);
        QObject::connect(&m_server, &QTcpServer::newConnection, [this] { serve(m_server.nextPendingConnection()); });
    }

    client::Endpoint endpoint() const
    {
        client::Endpoint own = m_gateway;
        own.url.setPort(m_server.serverPort());
        return own;
    }

    // The gateway gets these, and its answers wait for release() or cut().
    void hold(const QString& pattern) { meddle(pattern, {}); }
    bool isHolding() const { return !m_held.empty(); }

    // The gateway does not get these.
    void answer(const QString& pattern, const QJsonObject& body) { meddle(pattern, response("200 OK", "json", body)); }
    void refuse(const QString& pattern)
    {
        meddle(pattern, response("503 Unavailable", "problem+json", {{"detail", "The relay refuses."}}));
    }

    // These two also end the meddling.
    void release()
    {
        m_pattern.reset();
        for (const auto& [console, bytes] : std::exchange(m_held, {})) {
            if (console)
                console->write(bytes);
        }
    }

    // In the middle of the answer: Qt would repeat a request that got none of it.
    void cut()
    {
        const QPointer<QTcpSocket> console = m_held.front().first;
        m_held = {{console, "HTTP/1.1 202 Accepted\r\nContent-Length: 100\r\n\r\n{"}};
        release();
        console->disconnectFromHost();
    }

private:
    static QByteArray response(const QByteArray& status, const QByteArray& type, const QJsonObject& body)
    {
        const QByteArray text = toJsonText(body);
        return "HTTP/1.1 " + status + "\r\nContent-Type: application/" + type +
               "\r\nContent-Length: " + QByteArray::number(text.size()) + "\r\n\r\n" + text;
    }

    void meddle(const QString& pattern, const QByteArray& standIn)
    {
        m_pattern.emplace(pattern);
        m_standIn = standIn;
    }

    void serve(QTcpSocket* console)
    {
        auto* gateway = new QTcpSocket(console);
        gateway->connectToHost(m_gateway.url.host(), quint16(m_gateway.url.port()));
        const auto matches = std::make_shared<bool>(false);
        QObject::connect(console, &QTcpSocket::readyRead, gateway, [=, this] {
            const QByteArray bytes = console->readAll();
            const QString line = bytes.left(bytes.indexOf('\r'));
            const bool startsRequest = line.endsWith(" HTTP/1.1");
            if (startsRequest)
                *matches = m_pattern && line.contains(*m_pattern);
            if (!*matches || m_standIn.isEmpty())
                gateway->write(bytes);
            else if (startsRequest)
                console->write(m_standIn);
        });
        QObject::connect(gateway, &QTcpSocket::readyRead, console, [=, this] {
            if (*matches && m_pattern)
                m_held.emplace_back(console, gateway->readAll());
            else
                console->write(gateway->readAll());
        });
    }

    const client::Endpoint m_gateway;
    std::optional<QRegularExpression> m_pattern;
    QByteArray m_standIn;
    std::vector<std::pair<QPointer<QTcpSocket>, QByteArray>> m_held;
    QTcpServer m_server;
};

} // namespace forebay::test
