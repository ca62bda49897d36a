#include "http/poster.h"

#include "base/bytes.h"
#include "http/asio.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <sstream>
#include <thread>

namespace forebay::http {
namespace {

namespace message = boost::beast::http;

// Once the status is known the outcome is, so a body that drips is not waited for.
constexpr auto replyBodyPatience = 1s;

std::string requestText(const Post& post)
{
    const QByteArray target = post.url.toEncoded(QUrl::RemoveScheme | QUrl::RemoveAuthority | QUrl::RemoveFragment);
    message::request<message::string_body> request(message::verb::post,
                                                   view(target.startsWith('/') ? target : '/' + target), 11);
    for (const auto& [name, value] : post.headers)
        request.set(view(name), view(value));
    request.set(message::field::host, post.url.authority(QUrl::FullyEncoded).toStdString());
    request.keep_alive(false);
    request.body() = view(post.body);
    request.prepare_payload();
    std::ostringstream text;
    text << request;
    return text.str();
}

class Exchange : public std::enable_shared_from_this<Exchange>
{
public:
    Exchange(const Executor& executor, Post post, qint64 replyBytes)
        : m_post(std::move(post)), m_replyBytes(size_t(replyBytes)), m_transport(Socket(executor)), m_timer(executor)
    {
    }

    Async<PostResult> run(asio::ssl::context* tls)
    {
        bool ready = co_await connect();
        if (ready && tls)
            ready = co_await secure(*tls);
        if (ready) {
            // A receiver may answer, and close, without reading it all; so what counts is the reply.
            const std::string text = requestText(m_post);
            co_await m_transport.write(asio::buffer(text));
            co_await readReply();
        }
        m_timer.cancel();
        co_return m_result;
    }

private:
    void giveUpAt(Steady::time_point time)
    {
        m_timedOut = false;
        m_timer.expires_at(time);
        m_timer.async_wait([self = shared_from_this()](const ErrorCode& cancelled) {
            if (cancelled || Steady::now() < self->m_timer.expiry())
                return;
            self->m_timedOut = true;
            self->m_transport.close();
        });
    }

    bool fail(const QString& doing, const ErrorCode& error)
    {
        const bool closed = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
        m_result.error = doing + ": " +
                         (m_timedOut ? "timed out"
                          : closed   ? "the receiver closed the connection"
                                     : QString::fromStdString(error.message()));
        return false;
    }

    Async<bool> connect()
    {
        const auto port = quint16(m_post.url.port(m_post.url.scheme() == "https" ? 443 : 80));
        for (qsizetype i = 0; i < m_post.addresses.size(); ++i) {
            // Each address gets a share of the time, so that one which drops packets does not use it all.
            giveUpAt(Steady::now() + (m_post.deadline - Steady::now()) / (m_post.addresses.size() - i));
            const asio::ip::tcp::endpoint endpoint(asio::ip::make_address(m_post.addresses[i].toString().toStdString()),
                                                   port);
            const auto [error] = co_await m_transport.socket.async_connect(endpoint, awaitedWithError);
            if (!error) {
                m_result.error.clear();
                giveUpAt(m_post.deadline);
                co_return true;
            }
            fail("connecting to " + m_post.addresses[i].toString(), error);
            m_transport.close();
        }
        co_return false;
    }

    Async<bool> secure(asio::ssl::context& context)
    {
        auto& stream = m_transport.tls.emplace(m_transport.socket, context);
        SSL* session = stream.native_handle();
        QByteArray host = m_post.url.host(QUrl::FullyEncoded).toLatin1();
        if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.constData()) != 1) {
            SSL_set1_host(session, host.constData());
            SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host.data());
        }
        const auto [error] = co_await stream.async_handshake(asio::ssl::stream_base::client, awaitedWithError);
        if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK)
            m_result.error =
                QString("the receiver's TLS certificate is not valid: ") + X509_verify_cert_error_string(verdict);
        else if (error)
            fail("TLS handshake", error);
        co_return m_result.error.isEmpty();
    }

    Async<> readReply()
    {
        boost::beast::flat_buffer input;
        std::optional<message::response_parser<message::string_body>> parser;
        const auto startReply = [&] {
            parser.emplace().header_limit(64 * KiB);
            parser->body_limit(std::numeric_limits<std::uint64_t>::max());
        };
        startReply();

        ErrorCode error = message::error::need_more;
        while (!parser->is_header_done() || parser->get().result_int() / 100 == 1) {
            if (parser->is_header_done())
                startReply();
            error = co_await feed(*parser, input);
            if (error) {
                fail("reading the reply", error);
                co_return;
            }
        }
        m_result.status = int(parser->get().result_int());
        giveUpAt(std::min(m_post.deadline, Steady::now() + replyBodyPatience));
        co_await readReplyBody(*parser, input);
    }

    Async<> readReplyBody(message::response_parser<message::string_body>& parser, boost::beast::flat_buffer& input)
    {
        ErrorCode error;
        if (parser.chunked()) {
            while (!error && !parser.is_done() && parser.get().body().size() < m_replyBytes && input.size() < 64 * KiB)
                error = co_await feed(parser, input);
            m_result.reply = copyOf(parser.get().body()).left(qsizetype(m_replyBytes));
            co_return;
        }
        // Past the parser, which would set aside the whole announced length.
        const size_t wanted =
            parser.is_done() ? 0
                             : std::min<std::uint64_t>(parser.content_length().value_or(m_replyBytes), m_replyBytes);
        while (!error && input.size() < wanted)
            error = co_await readInto(input);
        m_result.reply =
            QByteArray(static_cast<const char*>(input.data().data()), qsizetype(std::min(input.size(), wanted)));
    }

    Async<ErrorCode> readInto(boost::beast::flat_buffer& input)
    {
        const auto [error, count] = co_await m_transport.read(input.prepare(8 * KiB));
        input.commit(count);
        co_return error;
    }

    Async<ErrorCode> feed(message::basic_parser<false>& parser, boost::beast::flat_buffer& input)
    {
        ErrorCode error = message::error::need_more;
        if (input.size() > 0)
            input.consume(parser.put(input.data(), error));
        if (error == message::error::need_more)
            error = co_await readInto(input);
        co_return error;
    }

    Post m_post;
    size_t m_replyBytes;
    Transport m_transport;
    Timer m_timer;
    bool m_timedOut = false;
    PostResult m_result;
};

Async<> runExchange(std::shared_ptr<Exchange> exchange, asio::ssl::context* tls, std::function<void(PostResult)> done)
{
    PostResult result;
    try {
        result = co_await exchange->run(tls);
    } catch (const std::exception& unexpected) {
        result.error = unexpected.what();
    }
    done(std::move(result));
}

} // namespace

struct Poster::State
{
    std::optional<asio::ssl::context> tls;
    asio::io_context context{1};
    asio::executor_work_guard<Executor> keepRunning{context.get_executor()};
    std::thread thread{[this] { context.run(); }};

    // Made when first needed: reading the system's authorities takes a while.
    asio::ssl::context& tlsContext()
    {
        if (!tls) {
            tls.emplace(asio::ssl::context::tls_client).set_default_verify_paths();
            tls->set_verify_mode(asio::ssl::verify_peer);
            SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
        }
        return *tls;
    }
};

Poster::Poster() : m_state(std::make_unique<State>()) {}

Poster::~Poster()
{
    m_state->context.stop();
    m_state->thread.join();
}

void Poster::send(Post post, qint64 replyBytes, std::function<void(PostResult)> done)
{
    asio::post(m_state->context,
               [state = m_state.get(), post = std::move(post), replyBytes, done = std::move(done)]() mutable {
                   asio::ssl::context* tls = post.url.scheme() == "https" ? &state->tlsContext() : nullptr;
                   const Executor executor = state->context.get_executor();
                   asio::co_spawn(executor,
                                  runExchange(std::make_shared<Exchange>(executor, std::move(post), replyBytes), tls,
                                              std::move(done)),
                                  asio::detached);
               });
}

} // namespace forebay::http
