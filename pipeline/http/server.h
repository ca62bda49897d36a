#pragma once

#include "base/failure.h"
#include "http/message.h"

#include <QHostAddress>

namespace forebay::http {

// What is to be done with a request whose head has been read.
struct RequestHandling
{
    qint64 maxBodyBytes = 0;
    bool streams = false;
    // Called on a thread that serves other connections too, so it must not block.
    std::function<void(const RequestPtr&, Respond)> handle;
    // Its reply may then be replaced by a refusal, if there is no memory to hold it.
    bool changesNothing = false;
    QByteArray source;
    // If set, the request is offered once more when this has called its argument, from any thread, or after 2 s.
    std::function<void(std::function<void()>)> defer;
};

class Application
{
public:
    Application() = default;
    virtual ~Application() = default;
    Q_DISABLE_COPY_MOVE(Application)

    // Throws a Failure to refuse the request without reading its body.
    virtual RequestHandling accept(const Request& request) = 0;
    virtual Response responseFor(const Request& request, const Failure& failure) = 0;
};

// HTTP/1.1, plain or over TLS.
class Server
{
public:
    struct Options
    {
        QHostAddress address;
        quint16 port = 0;
        QString certificateFile;
        QString keyFile;
    };

    // Takes the port at once, or throws a Failure.
    explicit Server(const Options& options);
    // Every Respond must have been called or dropped by now.
    ~Server();
    Q_DISABLE_COPY_MOVE(Server)

    quint16 port() const;
    void start(Application& application);
    // Takes no more connections, gives the requests under way a moment to be answered, and closes the rest.
    void stop();

private:
    struct State;
    std::unique_ptr<State> m_state;
};

} // namespace forebay::http
