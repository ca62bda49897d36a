#pragma once

#include "commands/send_report.h"

namespace forebay::commands {

// Delivers batches one at a time, each under an Idempotency-Key, so that a retry stores nothing twice and their order
// holds. It works on a thread of its own, so that the next batch can be read meanwhile.
class BatchSender
{
public:
    // With no `retryFor`, it waits for a gateway for ever.
    BatchSender(const Invocation& invocation, SendReport& report, std::optional<Millis> retryFor);
    ~BatchSender();
    Q_DISABLE_COPY_MOVE(BatchSender)

    // These first wait for the batch before, and throw its Failure.
    void send(Batch batch, const QString& key);
    void wait();

private:
    void deliver(const Batch& batch, const QString& key);
    client::Reply<protocol::Receipt> attempt(const client::Request<protocol::Receipt>& request);

    const Invocation& m_invocation;
    SendReport& m_report;
    const std::optional<Millis> m_retryFor;
    std::future<void> m_underWay;
    std::unique_ptr<client::ApiClient> m_api;
    bool m_hasReachedGateway = false;
    Worker m_worker{"batch-sender"};
};

} // namespace forebay::commands
