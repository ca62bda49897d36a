#pragma once

#include "base/worker.h"

#include <list>

class QProcess;

namespace forebay::kafka {

struct BearerToken
{
    QByteArray value;
    Timestamp expiresAt;

    // From a bare token, or from JSON as an OAuth 2 endpoint answers. Nothing if it holds no token.
    static std::optional<BearerToken> in(const QByteArray& output, Timestamp now);
};

// Runs kafka_token_command, and again before its token expires. Thread-safe.
class TokenSource
{
public:
    using Listener = std::function<void(const BearerToken&)>;

    explicit TokenSource(const QString& command);
    ~TokenSource();
    Q_DISABLE_COPY_MOVE(TokenSource)

    // The one that all Kafka clients of the process share.
    static std::shared_ptr<TokenSource> of(const QString& command);

    // The listener gets the present token and each new one, for as long as the result is kept.
    [[nodiscard]] std::shared_ptr<void> listen(Listener listener);
    // Why the last run gave no token; empty if it did.
    QString fault() const;
    void waitForFirstRun() const;

private:
    struct State
    {
        std::optional<BearerToken> token;
        QString fault;
        std::list<Listener> listeners;
    };

    void run();
    void collect(QProcess& process);
    void fail(const QString& what);
    void runAgainAfter(Millis delay);

    const QStringList m_words;
    Guarded<State> m_state;
    // Only the worker's thread uses these.
    std::unique_ptr<QProcess> m_process;
    int m_runs = 0;
    bool m_isRunning = false;
    Worker m_worker{"kafka-token"};
};

} // namespace forebay::kafka
