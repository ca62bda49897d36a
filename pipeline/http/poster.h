#pragma once

#include "base/clock.h"
#include "http/message.h"

#include <QHostAddress>
#include <QUrl>

namespace forebay::http {

struct Post
{
    QUrl url;
    // Tried in turn. The URL's host is not looked up again; it only names the server in the request and in TLS.
    QList<QHostAddress> addresses;
    // Of two with one name, the later counts.
    Headers headers;
    QByteArray body;
    Steady::time_point deadline;
    // With one, it is asked for a tunnel to the first of `addresses`; if there are none, it is given the URL.
    QUrl proxy;
};

struct PostResult
{
    // Nothing if no whole status line and headers came in time.
    std::optional<int> status;
    // The start of the reply's body, as far as it came.
    QByteArray reply;
    QString error;
    std::chrono::seconds retryAfter{};
};

// Sends each POST exactly once, on a connection of its own. It follows no redirect, keeps no cookie and
// inflates nothing. It is built on libcurl, because QNetworkAccessManager sends a POST again when a server hangs up.
// Thread-safe.
class Poster
{
public:
    Poster();
    // Drops what is under way, without a result.
    ~Poster();
    Q_DISABLE_COPY_MOVE(Poster)

    // `done` is called on the poster's thread.
    void send(const Post& post, qint64 replyBytes, std::function<void(PostResult)> done);

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace forebay::http
