#pragma once

#include "base/failure.h"
#include "base/json.h"
#include "client/endpoint.h"

#include <QObject>
#include <QPointer>

class QNetworkAccessManager;
class QNetworkReply;
class QNetworkRequest;

namespace forebay::client {

using Query = QMap<QString, QString>;

// Where both have a field, that of `more` counts.
inline Query with(Query query, const Query& more)
{
    query.insert(more);
    return query;
}

struct Upload
{
    QString path;
    QMap<QString, QString> fields;
    std::function<void(qint64 sent, qint64 total)> onProgress;
};

struct Request
{
    QByteArray method = "GET";
    // Under /api/v1, with users' text passed through segment().
    QString path;
    Query query;
    QByteArray body;
    QMap<QByteArray, QByteArray> headers;
    std::optional<Upload> upload;
    // Without a byte in either direction. 0 for none, as for work that grows with the store.
    Millis patience = 30s;

    static Request get(QString path, Query query = {}) { return {.path = std::move(path), .query = std::move(query)}; }
    static Request post(QString path, const QJsonObject& body = {})
    {
        return {"POST", std::move(path), {}, toJsonText(body), {}, {}, 0s};
    }
    // For a look at dead letters, which may take long.
    static Request search(QString path, const Query& filter, const Query& more)
    {
        return {.path = std::move(path), .query = with(filter, more), .patience = 0s};
    }
    static Request uploadTo(const QString& dataset, Upload upload);
};

QString segment(const QString& text);
// A filter as a body takes it.
QJsonObject toJson(const Query& filter);

struct Reply
{
    int status = 0;
    QByteArray body;
    // For a problem or a lost connection. Intake's 422 is none: its records are stored.
    std::optional<Failure> failure;
    Millis retryAfter{};

    QJsonObject json() const;
};

// The one way to a gateway, for the commands and the console alike. For the thread that made it.
class ApiClient : public QObject
{
public:
    using Handler = std::function<void(const Reply&)>;

    explicit ApiClient(Endpoint endpoint, QObject* parent = nullptr);

    const Endpoint& endpoint() const { return m_endpoint; }

    // `done` is called later, unless `context` is destroyed first, which abandons the request.
    void send(const Request& request, QObject* context, Handler done);

    // For commands, which have nothing else to do meanwhile.
    Reply wait(const Request& request);
    // Throws the reply's Failure.
    QJsonObject json(const Request& request);

private:
    struct Waiting
    {
        Request request;
        QPointer<QObject> context;
        Handler done;
    };

    void challenge();
    void settleChallenge(const Reply& reply, const QString& nonce, const QUrl& asked);
    void transmit(const Request& request, const QUrl& url, QObject* context, Handler done);
    QNetworkReply* start(const Request& request, QNetworkRequest prepared);
    Reply read(QNetworkReply& reply);

    const Endpoint m_endpoint;
    QNetworkAccessManager* m_network;
    // Where requests go, and with which token; empty while a found token is still to be proven.
    QUrl m_base;
    QString m_token;
    std::vector<Waiting> m_waiting;
};

} // namespace forebay::client
