#include "broker/kafka_tokens.h"

#include "base/failure.h"
#include "base/format.h"
#include "base/limits.h"
#include "base/log.h"

#include <QJsonDocument>
#include <QProcess>
#include <QRegularExpression>

#include <csignal>
#include <unistd.h>

namespace forebay::kafka {
namespace {

constexpr auto commandTimeout = 10s;
constexpr auto commandRetryDelay = 2s;
// Of a token that does not say. The shortest-lived of the clouds' last 15 minutes.
constexpr auto assumedLifetime = 5min;
constexpr qint64 commandOutputBytes = 256 * KiB;

// With whatever it has started.
void killGroupOf(const QProcess& process)
{
    if (process.processId() > 0)
        ::kill(-pid_t(process.processId()), SIGKILL);
}

} // namespace

std::optional<BearerToken> BearerToken::in(const QByteArray& output, Timestamp now)
{
    const QJsonObject answer = QJsonDocument::fromJson(output).object();
    const QByteArray value = answer.isEmpty() ? output.trimmed() : answer["access_token"].toString().toUtf8();
    static const QRegularExpression bearer(R"(\A[A-Za-z0-9._~+/-]+=*\z)"); // RFC 6750
    if (!bearer.match(QString::fromLatin1(value)).hasMatch())
        return std::nullopt;

    const QJsonObject claims =
        QJsonDocument::fromJson(QByteArray::fromBase64(value.split('.').value(1), QByteArray::Base64UrlEncoding))
            .object();
    double seconds = toSeconds(assumedLifetime);
    if (answer.contains("expires_in"))
        seconds = answer["expires_in"].toVariant().toDouble();
    else if (claims["exp"].isDouble())
        seconds = claims["exp"].toDouble() - toSeconds(now.time_since_epoch());
    return BearerToken{value, now + Millis(qint64(1000 * std::clamp(seconds, 0.0, toSeconds(24h))))};
}

TokenSource::TokenSource(const QString& command) : m_words(QProcess::splitCommand(command))
{
    if (m_words.isEmpty())
        throw Failure::usage("The setting kafka_token_command names no program.");
    m_worker.post([this] { run(); });
}

TokenSource::~TokenSource()
{
    m_worker.stop([this] {
        if (m_process) {
            m_process->disconnect();
            killGroupOf(*m_process);
            m_process->waitForFinished(1000);
        }
        m_process.reset();
    });
}

std::shared_ptr<TokenSource> TokenSource::of(const QString& command)
{
    static Guarded<std::map<QString, std::weak_ptr<TokenSource>>> all;
    return all.change([&](auto& sources) {
        std::shared_ptr<TokenSource> source = sources[command].lock();
        if (!source)
            sources[command] = source = std::make_shared<TokenSource>(command);
        return source;
    });
}

std::shared_ptr<void> TokenSource::listen(Listener listener)
{
    const auto entry = m_state.change([&](State& state) {
        if (state.token)
            listener(*state.token);
        return state.listeners.insert(state.listeners.end(), std::move(listener));
    });
    return {nullptr, [this, entry](void*) { m_state.change([&](State& state) { state.listeners.erase(entry); }); }};
}

QString TokenSource::fault() const
{
    return m_state.with([](const State& state) { return state.fault; });
}

void TokenSource::waitForFirstRun() const
{
    pollUntil(commandTimeout + 1s, [this] {
        return m_state.with([](const State& state) { return state.token || !state.fault.isEmpty(); });
    });
}

void TokenSource::run()
{
    m_process = std::make_unique<QProcess>();
    QProcess& process = *m_process;
    m_isRunning = true;
    // The gateway's own secrets are none of its business.
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const QString& name : environment.keys().filter(QRegularExpression("^(FOREBAY|FLYQUERY)_")))
        environment.remove(name);
    process.setProcessEnvironment(environment);
    process.setStandardInputFile(QProcess::nullDevice());
    process.setChildProcessModifier([] { ::setpgid(0, 0); });
    QObject::connect(&process, &QProcess::finished, &process, [this, &process] { collect(process); });
    QObject::connect(&process, &QProcess::errorOccurred, &process, [this, &process](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart)
            fail("cannot be started: " + process.errorString());
    });
    QObject::connect(&process, &QProcess::channelReadyRead, &process, [this, &process](int channel) {
        process.setCurrentReadChannel(channel);
        if (process.bytesAvailable() > commandOutputBytes)
            fail("prints far more than a token");
    });
    m_worker.after(commandTimeout, [this, number = ++m_runs] {
        if (number == m_runs)
            fail("did not end within 10 s");
    });
    process.start(m_words[0], m_words.sliced(1));
}

void TokenSource::collect(QProcess& process)
{
    if (process.exitStatus() != QProcess::NormalExit || process.exitCode() != 0) {
        const QString lastLine = QString::fromUtf8(process.readAllStandardError()).trimmed().section('\n', -1);
        return fail(QString("ended with status %1%2")
                        .arg(QString::number(process.exitCode()),
                             lastLine.isEmpty() ? "" : ": " + escapeControls(elided(lastLine, 200))));
    }
    const Timestamp now = wallClock();
    const std::optional<BearerToken> token = BearerToken::in(process.readAllStandardOutput(), now);
    if (!token)
        return fail("printed neither a token nor JSON with an access_token");
    if (token->expiresAt <= now)
        return fail("printed a token that has expired");
    m_state.change([&](State& state) {
        state.token = token;
        state.fault.clear();
        for (const Listener& listener : state.listeners)
            listener(*token);
    });
    runAgainAfter(std::max<Millis>(1s, std::chrono::floor<Millis>(token->expiresAt - now) / 2));
}

// The arguments are left out, since they may hold a secret.
void TokenSource::fail(const QString& what)
{
    if (!m_isRunning)
        return;
    killGroupOf(*m_process);
    const QString fault = "kafka_token_command (" + escapeControls(m_words[0]) + ") " + what;
    if (m_state.change([&](State& state) { return std::exchange(state.fault, fault); }) != fault)
        log::warning("kafka_token_failed", {{"error", fault}});
    runAgainAfter(commandRetryDelay);
}

void TokenSource::runAgainAfter(Millis delay)
{
    if (std::exchange(m_isRunning, false))
        m_worker.after(delay, [this] { run(); });
}

} // namespace forebay::kafka
