#pragma once

#include "base/worker.h"
#include "callbacks/callback_target.h"
#include "http/poster.h"

namespace forebay::callbacks {

struct Attempt
{
    Timestamp startedAt;
    Millis duration{};
    std::optional<int> statusCode;
    QString error; // empty if it was delivered
    QByteArray reply;
    // As a busy receiver has asked.
    Millis retryAfter{};
};

// Makes single attempts at callbacks: looks up the host, applies the target guard, signs and posts. It knows no outbox.
// For one Worker's thread, which must have stopped before it is destroyed.
class AttemptRunner
{
public:
    using Done = std::function<void(const Attempt&)>;

    AttemptRunner(const Settings& settings, Worker& worker)
        : m_settings(settings), m_worker(worker), m_guard(settings.callbackAllow)
    {
    }

    // `done` is called once, later, on the worker's thread.
    void start(const CallbackTarget& target, const Payload& payload, Timestamp now, Done done);

private:
    struct Running;
    using RunningPtr = std::shared_ptr<Running>;

    void lookUp(const RunningPtr& running);
    void post(const RunningPtr& running, const QList<QHostAddress>& addresses);
    void send(const RunningPtr& running, const QList<QHostAddress>& addresses, const QUrl& proxy);
    void finish(const RunningPtr& running, const http::PostResult& result);

    const Settings& m_settings;
    Worker& m_worker;
    const TargetGuard m_guard;
    http::Poster m_poster;
};

} // namespace forebay::callbacks
