#include "http/server.h"

#include "base/log.h"
#include "base/worker.h"
#include "http/connection.h"

#include <QFileInfo>
#include <QThread>

#include <deque>
#include <sys/resource.h>

namespace forebay::http {
namespace {

using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, Executor>;
using TlsContextPtr = std::shared_ptr<asio::ssl::context>;

constexpr auto stopTimeout = 2s;
// Left for the stores, uploads, Kafka and callbacks.
constexpr rlim_t reservedDescriptors = 768;

TlsContextPtr loadTls(const QString& certificateFile, const QString& keyFile)
{
    auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
    SSL_CTX_set_mode(context->native_handle(), SSL_MODE_RELEASE_BUFFERS);
    // OpenSSL would otherwise ask for a key's passphrase on the terminal.
    context->set_password_callback([](size_t, asio::ssl::context::password_purpose) { return std::string(); });
    const auto require = [](const ErrorCode& error, const QString& setting, const QString& path) {
        if (error)
            throw Failure::cannotStart(QString("The setting %1 (%2) cannot be used: %3.")
                                           .arg(setting, path,
                                                QFileInfo(path).isReadable() ? QString::fromStdString(error.message())
                                                                             : "the file cannot be read"));
    };
    ErrorCode error;
    std::ignore = context->use_certificate_chain_file(certificateFile.toStdString(), error);
    require(error, "tls_cert", certificateFile);
    std::ignore = context->use_private_key_file(keyFile.toStdString(), asio::ssl::context::pem, error);
    require(error, "tls_key", keyFile);
    if (SSL_CTX_check_private_key(context->native_handle()) != 1)
        throw Failure::cannotStart("The setting tls_key is not the key of the certificate in tls_cert.");
    return context;
}

size_t raisedConnectionLimit()
{
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur =
        std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, limits::connections + reservedDescriptors));
    ::setrlimit(RLIMIT_NOFILE, &files);
    return std::min<size_t>(
        limits::connections,
        std::max(files.rlim_cur / 2, files.rlim_cur - std::min(files.rlim_cur, reservedDescriptors)));
}

// An idle one, or else the oldest of the source that has the most.
Connection& firstToGiveWay(const std::list<Connection*>& connections)
{
    Shares shares;
    for (Connection* each : connections) {
        if (each->isIdle())
            return *each;
        shares.add(each->source(), 1);
    }
    return **std::ranges::find(connections, shares.heaviest().source, &Connection::source);
}

Async<> serveConnection(std::shared_ptr<Connection> connection)
{
    co_await connection->serve();
}

} // namespace

struct Server::State
{
    Options options;
    Application* application = nullptr;
    MemoryBudget budget;
    std::deque<Loop> loops;
    std::optional<Acceptor> acceptor;
    std::vector<std::thread> threads;
    quint16 port = 0;
    size_t connectionsPerLoop = 0;
    std::deque<Timer> ticks;
    std::atomic<bool> closing = false;

    // Of the first loop only.
    TlsContextPtr tls;
    QList<QDateTime> tlsStamps;

    QList<QDateTime> currentTlsStamps() const
    {
        return {QFileInfo(options.certificateFile).metadataChangeTime(),
                QFileInfo(options.keyFile).metadataChangeTime()};
    }

    void renewTls()
    {
        if (const QList<QDateTime> stamps = currentTlsStamps(); std::exchange(tlsStamps, stamps) == stamps)
            return;
        try {
            tls = loadTls(options.certificateFile, options.keyFile);
            log::info("certificate_reloaded");
        } catch (const Failure& failure) {
            log::warning("certificate_not_reloaded", {{"error", failure.message()}});
        }
    }

    void adopt(Loop& loop, Socket socket, TlsContextPtr context) const
    {
        if (closing)
            return;
        if (loop.connections.size() >= connectionsPerLoop) {
            log::warning("too_many_connections", {{"limit", qint64(connectionsPerLoop * loops.size())}});
            firstToGiveWay(loop.connections).close();
        }
        asio::co_spawn(loop.context.get_executor(),
                       serveConnection(std::make_shared<Connection>(loop, std::move(socket), std::move(context))),
                       asio::detached);
    }

    Async<> accept(Acceptor& listener)
    {
        Timer pause(listener.get_executor());
        for (size_t next = 0; listener.is_open(); next = (next + 1) % loops.size()) {
            Loop& loop = loops[next];
            Socket socket(loop.context.get_executor());
            const auto [error] = co_await listener.async_accept(socket, awaitedWithError);
            if (!error) {
                asio::post(loop.context, [this, &loop, socket = std::move(socket), context = tls]() mutable {
                    adopt(loop, std::move(socket), std::move(context));
                });
            } else if (listener.is_open()) {
                log::warning("accept_failed", {{"error", QString::fromStdString(error.message())}});
                pause.expires_after(100ms);
                co_await pause.async_wait(awaitedWithError);
            }
        }
    }

    Async<> watchDeadlines(Loop& loop, Timer& tick)
    {
        while (!closing) {
            tick.expires_after(1s);
            co_await tick.async_wait(awaitedWithError);
            const auto now = Steady::now();
            for (Connection* connection : loop.connections)
                connection->expireIfLate(now);
            if (&loop == &loops.front() && tls)
                renewTls();
        }
    }
};

Server::Server(const Options& options) : m_state(std::make_unique<State>())
{
    State& state = *m_state;
    state.options = options;
    if (!options.certificateFile.isEmpty()) {
        state.tlsStamps = state.currentTlsStamps();
        state.tls = loadTls(options.certificateFile, options.keyFile);
    }
    // Reading and checking is under half of the work; sealing and the broker need the other cores.
    for (int i = 0; i < std::clamp(QThread::idealThreadCount() / 2, 1, 8); ++i)
        state.ticks.emplace_back(state.loops.emplace_back(state.application, state.budget).context.get_executor());
    state.connectionsPerLoop = raisedConnectionLimit() / state.loops.size();

    try {
        const asio::ip::tcp::endpoint endpoint(asio::ip::make_address(options.address.toString().toStdString()),
                                               options.port);
        state.port =
            state.acceptor.emplace(state.loops.front().context.get_executor(), endpoint).local_endpoint().port();
    } catch (const boost::system::system_error& error) {
        throw Failure::cannotStart(
            QString("Cannot listen on %1, port %2: %3. Stop what uses that port, or change the setting listen.")
                .arg(options.address.toString(), QString::number(options.port),
                     QString::fromStdString(error.code().message())));
    }
}

Server::~Server()
{
    stop();
}

quint16 Server::port() const
{
    return m_state->port;
}

void Server::start(Application& application)
{
    State& state = *m_state;
    state.application = &application;
    if (state.acceptor)
        asio::co_spawn(state.acceptor->get_executor(), state.accept(*state.acceptor), asio::detached);
    for (size_t i = 0; i < state.loops.size(); ++i) {
        Loop& loop = state.loops[i];
        asio::co_spawn(loop.context.get_executor(), state.watchDeadlines(loop, state.ticks[i]), asio::detached);
        state.threads.emplace_back([&loop] {
            ::pthread_setname_np(::pthread_self(), "http");
            loop.context.run();
        });
    }
}

void Server::stop()
{
    State& state = *m_state;
    if (state.threads.empty())
        return;
    asio::post(state.loops.front().context,
               [&] { state.acceptor->close(); }); // NOLINT(bugprone-unchecked-optional-access)
    pollUntil(stopTimeout, [&] {
        return std::ranges::all_of(state.loops, [](const Loop& loop) { return loop.requestsUnderWay == 0; });
    });

    state.closing = true;
    for (size_t i = 0; i < state.loops.size(); ++i) {
        asio::post(state.loops[i].context, [&state, i] {
            state.ticks[i].cancel();
            std::ranges::for_each(state.loops[i].connections, &Connection::close);
        });
    }
    for (std::thread& thread : std::exchange(state.threads, {}))
        thread.join();
}

} // namespace forebay::http
