#pragma once

#include "client/endpoint.h"
#include "client/request.h"

#include <QObject>
#include <QPointer>

class QNetworkAccessManager;
class QNetworkReply;
class QNetworkRequest;

namespace forebay::client {

// The one way to a gateway, for the commands and the console alike. For the thread that made it.
class ApiClient : public QObject
{
public:
    explicit ApiClient(Endpoint endpoint, QObject* parent = nullptr);

    const Endpoint& endpoint() const { return m_endpoint; }

    // `done` is called later, unless `context` is destroyed first, which abandons the request.
    template <typename T>
    void send(const Request<T>& request, QObject* context, Handler<T> done)
    {
        sendRaw(request, context, [decode = request.decode, done = std::move(done)](const RawReply& reply) {
            done(decoded(reply, decode));
        });
    }

    // These two are for commands, which have nothing else to do meanwhile.
    template <typename T>
    Reply<T> wait(const Request<T>& request)
    {
        return decoded(waitRaw(request), request.decode);
    }

    // Throws the reply's Failure.
    template <typename T>
    Reply<T> call(const Request<T>& request)
    {
        Reply<T> reply = wait(request);
        if (reply.failure)
            throw Failure(*reply.failure);
        return reply;
    }

private:
    using RawHandler = std::function<void(const RawReply&)>;

    struct Waiting
    {
        RawRequest request;
        QPointer<QObject> context;
        RawHandler done;
    };

    template <typename T>
    static Reply<T> decoded(const RawReply& reply, T (*decode)(const QByteArray&))
    {
        return {reply, reply.failure ? T() : decode(reply.body)};
    }

    void sendRaw(const RawRequest& request, QObject* context, RawHandler done);
    RawReply waitRaw(const RawRequest& request);
    void challenge();
    void checkProof(const RawReply& reply, const QString& nonce, const QUrl& asked);
    void transmit(const RawRequest& request, const QUrl& url, QObject* context, RawHandler done);
    QNetworkReply* start(const RawRequest& request, QNetworkRequest prepared);
    RawReply read(QNetworkReply& reply);

    const Endpoint m_endpoint;
    QNetworkAccessManager* m_network;
    // Where requests go, and with which token; empty while a found token is still to be proven.
    QUrl m_base;
    QString m_token;
    std::vector<Waiting> m_waiting;
};

} // namespace forebay::client
