#include "callbacks/attempt_runner.h"

#include <QHostInfo>

#include "config/proxy.h"

namespace forebay::callbacks {
namespace {

// Read past what is kept, so that a secret across the cut is still found.
constexpr qint64 replyReadBytes = limits::callbackReplyBytes + 8 * KiB;

} // namespace

struct AttemptRunner::Running
{
    CallbackTarget target;
    Payload payload;
    Timestamp startedAt;
    Done done;
    Steady::time_point start = Steady::now();
    bool isLookingUp = true;
};

void AttemptRunner::start(const CallbackTarget& target, const Payload& payload, Timestamp now, Done done)
{
    const auto running = std::make_shared<Running>(Running{target, payload, now, std::move(done)});
    const QUrl url(target.url);
    // Behind a proxy, often only the proxy can look up a name. Any other name is looked up here, for the guard's sake.
    if (const QUrl proxy = proxyFor(url); !proxy.isEmpty() && m_guard.trustsName(url, target.allowed))
        send(running, {}, proxy);
    else if (const std::optional<QHostAddress> address = literalAddress(url))
        post(running, {*address});
    else
        lookUp(running);
}

void AttemptRunner::lookUp(const RunningPtr& running)
{
    const QString name = QUrl(running->target.url).host();
    const auto endLookUp = [this, running, name](const QList<QHostAddress>& addresses, const QString& error) {
        if (!std::exchange(running->isLookingUp, false))
            return;
        if (addresses.isEmpty())
            finish(running, {.error = "looking up " + name + ": " + error});
        else
            post(running, addresses);
    };
    QHostInfo::lookupHost(name, m_worker.context(), [this, endLookUp](const QHostInfo& host) {
        m_worker.post(
            [endLookUp, addresses = host.addresses(), error = host.errorString()] { endLookUp(addresses, error); });
    });
    m_worker.after(m_settings.callbackRequestTimeout, [endLookUp] { endLookUp({}, "timed out"); });
}

void AttemptRunner::post(const RunningPtr& running, const QList<QHostAddress>& addresses)
{
    const QUrl url(running->target.url);
    QList<QHostAddress> permitted = m_guard.permitted(url, running->target.allowed, addresses);
    if (permitted.isEmpty()) {
        finish(running, {.error = TargetGuard::refusal(url)});
        return;
    }
    // A tunnel goes to one address, and a proxy is likelier to reach IPv4.
    const QUrl proxy = permitted[0].isLoopback() ? QUrl() : proxyFor(url);
    if (!proxy.isEmpty())
        std::ranges::stable_sort(permitted, {}, &QHostAddress::protocol);
    send(running, permitted, proxy);
}

void AttemptRunner::send(const RunningPtr& running, const QList<QHostAddress>& addresses, const QUrl& proxy)
{
    m_poster.send({QUrl(running->target.url), addresses,
                   signedHeaders(running->target, running->payload, running->startedAt), running->payload.body,
                   running->start + m_settings.callbackRequestTimeout, proxy},
                  replyReadBytes, [this, running](const http::PostResult& result) { finish(running, result); });
}

// On any thread.
void AttemptRunner::finish(const RunningPtr& running, const http::PostResult& result)
{
    m_worker.post([running, result, end = Steady::now()] {
        Attempt attempt{running->startedAt, std::chrono::round<Millis>(end - running->start), result.status,
                        result.error, running->target.withoutSecrets(result.reply).left(limits::callbackReplyBytes)};
        const int status = result.status.value_or(0);
        if (result.status && status / 100 != 2)
            attempt.error = "the receiver answered " + QString::number(status) +
                            (status / 100 == 3 ? ", and redirects are not followed" : "");
        if (status == int(Status::Busy) || status == int(Status::Unavailable))
            attempt.retryAfter = result.retryAfter;
        running->done(attempt);
    });
}

} // namespace forebay::callbacks
