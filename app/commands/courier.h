#pragma once

#include "commands/account.h"

namespace forebay::commands {

// Delivers batches one at a time, each under an Idempotency-Key, so that a retry stores nothing twice and their order
// holds. It works on a thread of its own, so that the next batch can be read meanwhile.
class Courier
{
public:
    // With no `patience`, it waits for a gateway for ever.
    Courier(const Invocation& invocation, Account& account, std::optional<Millis> patience);
    ~Courier();
    Q_DISABLE_COPY_MOVE(Courier)

    // These first wait for the batch before, and throw its Failure.
    void send(Batch batch, const QString& key);
    void wait();

private:
    void deliver(const Batch& batch, const QString& key);
    client::Reply attempt(const client::Request& request);

    const Invocation& m_invocation;
    Account& m_account;
    const std::optional<Millis> m_patience;
    std::future<void> m_underWay;
    std::unique_ptr<client::ApiClient> m_api;
    bool m_hasReachedGateway = false;
    Worker m_worker{"courier"};
};

} // namespace forebay::commands
