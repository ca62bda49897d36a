#include "http/connection.h"

#include "base/format.h"
#include "http/body_pipe.h"
#include "http/request_parser.h"

#include <QScopeGuard>

#include <boost/beast/http/status.hpp>

#include <QLocale>
#include <QTimeZone>
#include <netinet/tcp.h>
#include <poll.h>

namespace forebay::http {
namespace {

namespace beast_http = boost::beast::http;

// Enough for a typical request in one read, and little for thousands of idle connections to hold.
constexpr size_t firstReadBytes = 8 * KiB;
constexpr size_t laterReadBytes = 64 * KiB;
constexpr qint64 streamedPieceBytes = 512 * KiB;
constexpr auto lingerTime = 10s;
constexpr auto longestDeferral = 2s;
// A body must keep up a kilobyte a second, or a trickle could hold its memory for days.
constexpr auto timePerByte = 1ms;
constexpr Steady::time_point never = Steady::time_point::max();

Failure cutOff()
{
    return {Status::BadRequest, FailureCode::IncompleteRequest,
            "The connection ended before the request did. Nothing was stored."};
}

Failure malformed(const QString& why)
{
    return {Status::BadRequest, FailureCode::MalformedRequest,
            "This is not a well-formed HTTP/1.1 request: " + why + "."};
}

Failure malformed(const ErrorCode& error)
{
    if (error == beast_http::error::header_limit)
        return {Status::HeadersTooLarge, FailureCode::HeadersTooLarge, "The request's headers are over 16 KiB."};
    return malformed(QString::fromStdString(error.message()));
}

std::string_view presentDate()
{
    thread_local std::pair<qint64, QByteArray> formatted;
    if (const qint64 second = epochMillis(wallClock()) / 1000; std::exchange(formatted.first, second) != second)
        formatted.second =
            QLocale::c()
                .toString(QDateTime::fromSecsSinceEpoch(second, QTimeZone::utc()), "ddd, dd MMM yyyy HH:mm:ss 'GMT'")
                .toLatin1();
    return view(formatted.second);
}

Failure tooLarge(qint64 limit)
{
    return {Status::TooLarge, FailureCode::RequestTooLarge,
            "The body is over this route's limit of " + formatBytes(limit) + ". Nothing was stored."};
}

std::string addressOf(const Socket& socket)
{
    ErrorCode error;
    asio::ip::address address = socket.remote_endpoint(error).address();
    if (address.is_v6() && address.to_v6().is_v4_mapped())
        address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
    return address.to_string();
}

} // namespace

Connection::Connection(Loop& loop, Socket socket, std::shared_ptr<asio::ssl::context> tls)
    : m_loop(loop),
      m_tlsContext(std::move(tls)),
      m_transport(std::move(socket)),
      m_peerAddress(addressOf(m_transport.socket)),
      m_signal(loop.context.get_executor(), never)
{
}

Async<> Connection::serve()
{
    const auto entry = m_loop.connections.insert(m_loop.connections.end(), this);
    const auto leave = qScopeGuard([&] {
        m_loop.connections.erase(entry);
        m_transport.close();
    });
    ErrorCode error;
    std::ignore = m_transport.socket.set_option(asio::ip::tcp::no_delay(true), error);
    if (m_tlsContext) {
        m_deadline = Steady::now() + limits::stalledRequest;
        std::tie(error) = co_await m_transport.tls.emplace(m_transport.socket, *m_tlsContext)
                              .async_handshake(asio::ssl::stream_base::server, awaitedWithError);
    }
    for (bool goOn = !error; goOn;)
        goOn = co_await exchange();
}

void Connection::expireIfLate(Steady::time_point now)
{
    // A trickle may keep its memory for hours, but not while others go without.
    const bool mustGiveWay =
        m_deadline != never && m_holdsMemorySince < now - limits::stalledRequest && m_loop.budget.isCrowdedBy(m_source);
    if (now < m_deadline && !mustGiveWay)
        return;
    m_late = true;
    ErrorCode ignored;
    std::ignore = m_transport.socket.cancel(ignored);
}

void Connection::close()
{
    m_transport.close();
    m_signal.cancel();
}

void Connection::wake()
{
    asio::post(m_loop.context, [self = shared_from_this()] { self->m_signal.cancel(); });
}

Respond Connection::responder()
{
    return [self = shared_from_this()](Response response) {
        asio::post(self->m_loop.context, [self, response = std::move(response)]() mutable {
            self->m_response = std::move(response);
            self->m_signal.cancel();
        });
    };
}

// Throws a Failure to refuse the request on its head alone.
RequestHandling Connection::admit(Request& request, RequestParser& parser)
{
    RequestHandling handling = m_loop.application->accept(request);
    if (handling.defer)
        return handling;
    m_source = request.source = handling.source;
    request.lease.open(m_loop.budget, m_source);
    m_holdsMemorySince = handling.streams ? never : Steady::now();
    parser.maxBodyBytes = handling.maxBodyBytes;
    if (parser.content_length().value_or(0) > std::uint64_t(handling.maxBodyBytes))
        throw tooLarge(handling.maxBodyBytes);
    request.isAbandoned = [descriptor = m_transport.socket.native_handle()] {
        pollfd watched{descriptor, POLLRDHUP, 0};
        return ::poll(&watched, 1, 0) > 0;
    };
    return handling;
}

void Connection::chargeReply(Request& request, Response& response, bool changesNothing)
{
    request.body.clear();
    request.lease.release();
    try {
        if (changesNothing)
            request.lease.grow(response.body.size());
        else
            request.lease.growRegardless(response.body.size());
    } catch (const Failure& failure) {
        response = m_loop.application->responseFor(request, failure);
    }
}

// One request and its response. It is one coroutine, since each further one costs an allocation.
Async<bool> Connection::exchange()
{
    const auto request = std::make_shared<Request>();
    request->peerAddress = m_peerAddress;
    bool changesNothing = false;
    RequestParser parser(*request);
    std::shared_ptr<BodyPipe> pipe;
    bool counted = false;
    const auto finish = qScopeGuard([&] {
        m_holdsMemorySince = never;
        m_loop.requestsUnderWay -= counted ? 1 : 0;
        if (pipe)
            pipe->end(cutOff());
    });

    try {
        if (!co_await readHead(parser))
            co_return false;
        ++m_loop.requestsUnderWay;
        counted = true;
        RequestHandling handling = admit(*request, parser);
        if (handling.defer) {
            m_signal.expires_after(longestDeferral);
            handling.defer([self = shared_from_this()] { self->wake(); });
            co_await m_signal.async_wait(awaitedWithError);
            m_signal.expires_at(never);
            request->wasDeferred = true;
            handling = admit(*request, parser);
        }
        changesNothing = handling.changesNothing;
        if (!parser.bodyIsComplete() && equalsIgnoringCase(request->header("expect"), "100-continue"))
            co_await m_transport.write(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")));

        if (handling.streams) {
            pipe = std::make_shared<BodyPipe>([this] { wake(); });
            request->stream = BodyPipe::sourceOf(pipe);
            handling.handle(request, responder());
            co_await streamBody(parser, *request, *pipe);
        } else {
            co_await readBody(parser, *request, std::numeric_limits<qint64>::max());
            handling.handle(request, responder());
        }
    } catch (const Failure& failure) {
        m_response = m_loop.application->responseFor(*request, failure);
    }

    m_deadline = never;
    while (!m_response && m_transport.socket.is_open())
        co_await m_signal.async_wait(awaitedWithError);
    if (!m_response)
        co_return false;
    const bool readToItsEnd = parser.is_header_done() && !parser.faultOfHead() && parser.bodyIsComplete();
    const bool keepAlive = readToItsEnd && parser.keep_alive();
    Response response = std::move(*m_response);
    m_response.reset();
    if (!readToItsEnd && !pipe) {
        request->body.clear();
        request->lease.release();
    }
    if (readToItsEnd && size_t(response.body.size()) > firstReadBytes && m_holdsMemorySince != never)
        chargeReply(*request, response, changesNothing);
    const bool sent = co_await send(*request, std::move(response), keepAlive);
    m_loop.requestsUnderWay -= std::exchange(counted, false) ? 1 : 0;
    if (sent && !readToItsEnd && !m_late)
        co_await linger();
    co_return sent&& keepAlive;
}

Async<size_t> Connection::readSome(asio::mutable_buffer into)
{
    // A client with Nagle's algorithm on holds back the rest of its request until our ACK, which Linux delays by 40 ms.
    constexpr int on = 1;
    ::setsockopt(m_transport.socket.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
    const auto [error, count] = co_await m_transport.read(into);
    if (error && m_late)
        throw Failure(Status::Timeout, FailureCode::RequestTimeout,
                      "The request stalled, and was given up. Nothing was stored.");
    if (error)
        throw cutOff();
    co_return count;
}

Async<bool> Connection::readHead(RequestParser& parser)
{
    if (m_input.size() == 0) {
        if (m_input.capacity() > firstReadBytes)
            m_input.shrink_to_fit();
        m_idle = true;
        m_deadline = Steady::now() + limits::idleConnection;
        const auto [error, count] = co_await m_transport.read(m_input.prepare(firstReadBytes));
        m_idle = false;
        if (error)
            co_return false;
        m_input.commit(count);
    }
    m_deadline = Steady::now() + limits::stalledRequest;
    while (true) {
        ErrorCode error;
        m_input.consume(parser.put(m_input.data(), error));
        if (error && error != beast_http::error::need_more)
            throw malformed(error);
        if (const char* fault = parser.is_header_done() ? parser.faultOfHead() : nullptr)
            throw malformed(fault);
        if (parser.is_header_done())
            co_return true;
        const size_t count = co_await readSome(m_input.prepare(firstReadBytes));
        m_input.commit(count);
    }
}

Async<> Connection::readBody(RequestParser& parser, Request& request, qint64 enough)
{
    QByteArray& body = request.body;
    const bool isWhole = enough == std::numeric_limits<qint64>::max();
    const auto rest = [&] {
        return std::min(qint64(parser.content_length().value_or(0)) - parser.bodyBytes, enough - body.size());
    };
    if (!parser.chunked())
        body.reserve(rest()); // costs no memory until the bytes come

    while (!parser.bodyIsComplete() && body.size() < enough) {
        const qint64 before = body.size();
        if (parser.chunked()) {
            ErrorCode error = beast_http::error::need_more;
            if (m_input.size() > 0)
                m_input.consume(parser.put(m_input.data(), error));
            if (error == beast_http::error::need_more && m_input.size() <= limits::headerBytes) {
                const size_t count = co_await readSome(m_input.prepare(laterReadBytes));
                m_input.commit(count);
            } else if (error) {
                throw malformed(error);
            }
        } else if (m_input.size() > 0) {
            body.append(static_cast<const char*>(m_input.data().data()), std::min(qint64(m_input.size()), rest()));
            m_input.consume(size_t(body.size() - before));
        } else {
            body.resize(before + rest());
            const size_t count = co_await readSome(asio::buffer(body.data() + before, size_t(body.size() - before)));
            body.resize(before + qint64(count));
        }

        const qint64 added = body.size() - before;
        if (isWhole && parser.chunked() && body.size() > limits::smallBodyBytes)
            body.reserve(parser.maxBodyBytes + qint64(laterReadBytes)); // rather than copy it again and again
        parser.bodyBytes += added;
        if (parser.bodyBytes > parser.maxBodyBytes)
            throw tooLarge(parser.maxBodyBytes);
        if (isWhole)
            request.lease.grow(added);
        if (!parser.bodyIsComplete())
            m_deadline =
                std::min<Steady::time_point>(m_deadline + added * timePerByte, Steady::now() + limits::stalledRequest);
    }
}

// A failure goes to the handler, which cleans up and then answers.
Async<> Connection::streamBody(RequestParser& parser, Request& request, BodyPipe& pipe)
{
    try {
        while (!parser.bodyIsComplete() && !m_response) {
            m_deadline = Steady::now() + limits::stalledRequest;
            co_await readBody(parser, request, streamedPieceBytes);
            m_deadline = never;
            while (!pipe.offer(request.body) && !m_response) {
                if (!m_transport.socket.is_open())
                    throw cutOff();
                co_await m_signal.async_wait(awaitedWithError);
            }
        }
        pipe.end(std::nullopt);
    } catch (const Failure& failure) {
        pipe.end(failure);
    }
}

Async<bool> Connection::send(const Request& request, Response response, bool keepAlive)
{
    m_output.assign("HTTP/1.1 ")
        .append(std::to_string(response.status))
        .append(" ")
        .append(beast_http::obsolete_reason(beast_http::status(response.status)))
        .append("\r\nDate: ")
        .append(presentDate());
    if (response.status != int(beast_http::status::no_content))
        m_output.append("\r\nContent-Type: ")
            .append(response.contentType)
            .append("\r\nContent-Length: ")
            .append(std::to_string(response.body.size()));
    for (const auto& [name, value] : response.headers)
        m_output.append("\r\n").append(view(name)).append(": ").append(view(value));
    m_output.append(keepAlive ? "\r\nConnection: keep-alive\r\n\r\n" : "\r\nConnection: close\r\n\r\n");

    std::string_view rest = request.method == "HEAD" ? std::string_view() : view(response.body);
    if (rest.size() <= firstReadBytes)
        m_output.append(std::exchange(rest, {}));
    for (std::string_view piece = m_output; !piece.empty();
         piece = rest.substr(0, streamedPieceBytes), rest.remove_prefix(piece.size())) {
        m_deadline = Steady::now() + 4 * limits::stalledRequest;
        const auto [error, count] = co_await m_transport.write(asio::buffer(piece));
        if (error)
            co_return false;
    }
    co_return true;
}

// Closing on unread input would reset the connection, and a client that is still writing would never see its answer.
Async<> Connection::linger()
{
    ErrorCode error;
    std::ignore = m_transport.socket.shutdown(Socket::shutdown_send, error);
    m_idle = true;
    m_deadline = Steady::now() + lingerTime;
    m_input.clear();
    while (!error && Steady::now() < m_deadline)
        std::tie(error, std::ignore) =
            co_await m_transport.socket.async_read_some(m_input.prepare(laterReadBytes), awaitedWithError);
}

} // namespace forebay::http
