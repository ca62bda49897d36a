#pragma once

#include "base/clock.h"
#include "http/asio.h"
#include "http/server.h"

#include <boost/beast/core/flat_buffer.hpp>

#include <list>

namespace forebay::http {

class Connection;
class RequestParser;
class BodyPipe;

// One thread's connections.
struct Loop
{
    Loop(Application*& served, MemoryBudget& bodies) : application(served), budget(bodies) {}

    Application*& application;
    MemoryBudget& budget;
    std::list<Connection*> connections;
    std::atomic<int> requestsUnderWay = 0;
    asio::io_context context{1};
};

class Connection : public std::enable_shared_from_this<Connection>
{
public:
    Connection(Loop& loop, Socket socket, std::shared_ptr<asio::ssl::context> tls);

    Async<> serve();

    // The loop looks at its deadlines once a second, which is cheaper than a timer for each read.
    void expireIfLate(Steady::time_point now);
    bool isIdle() const { return m_idle; }
    // Of its last request.
    const QByteArray& source() const { return m_source; }
    void close();

private:
    // These return whether the connection can go on.
    Async<bool> exchange();
    Async<bool> readHead(RequestParser& parser);
    Async<bool> send(const Request& request, Response response, bool keepAlive);

    Async<size_t> readSome(asio::mutable_buffer into);
    Async<> readBody(RequestParser& parser, Request& request, qint64 enough);
    Async<> streamBody(RequestParser& parser, Request& request, BodyPipe& pipe);
    Async<> linger();
    RequestHandling admit(Request& request, RequestParser& parser);
    void chargeReply(Request& request, Response& response, bool changesNothing);
    Respond responder();
    void wake();

    Loop& m_loop;
    std::shared_ptr<asio::ssl::context> m_tlsContext;
    Transport m_transport;
    std::string m_peerAddress;
    boost::beast::flat_buffer m_input;
    std::string m_output;
    Timer m_signal; // never expires: cancelling it is how other threads' news arrives
    std::optional<Response> m_response;
    Steady::time_point m_deadline = Steady::time_point::max();
    Steady::time_point m_holdsMemorySince = Steady::time_point::max();
    QByteArray m_source;
    bool m_late = false;
    bool m_idle = false;
};

} // namespace forebay::http
