// Asio's types with a concrete executor, which spares each operation an allocation and an indirect call.
#pragma once

#include <utility> // before Asio, which in Boost 1.81 lacks it

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <optional>

namespace forebay::http {

namespace asio = boost::asio;

using ErrorCode = boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Timer =
    asio::basic_waitable_timer<std::chrono::steady_clock, asio::wait_traits<std::chrono::steady_clock>, Executor>;
template <typename T = void>
using Async = asio::awaitable<T, Executor>;

constexpr asio::use_awaitable_t<Executor> awaited;
// For where an error is as usual as success.
constexpr asio::as_tuple_t<asio::use_awaitable_t<Executor>> awaitedWithError;

// A socket, with TLS on it or not.
struct Transport
{
    explicit Transport(Socket connected) : socket(std::move(connected)) {}

    Async<std::tuple<ErrorCode, size_t>> read(asio::mutable_buffer into)
    {
        return tls ? tls->async_read_some(into, awaitedWithError) : socket.async_read_some(into, awaitedWithError);
    }

    Async<std::tuple<ErrorCode, size_t>> write(asio::const_buffer bytes)
    {
        return tls ? asio::async_write(*tls, bytes, awaitedWithError)
                   : asio::async_write(socket, bytes, awaitedWithError);
    }

    void close()
    {
        ErrorCode ignored;
        std::ignore = socket.close(ignored);
    }

    Socket socket;
    std::optional<asio::ssl::stream<Socket&>> tls;
};

} // namespace forebay::http
