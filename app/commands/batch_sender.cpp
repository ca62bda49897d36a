#include "commands/batch_sender.h"

#include "commands/stop_signals.h"
#include "commands/terminal.h"

namespace forebay::commands {

BatchSender::BatchSender(const Invocation& invocation, SendReport& report, std::optional<Millis> retryFor)
    : m_invocation(invocation), m_report(report), m_retryFor(retryFor)
{
}

BatchSender::~BatchSender()
{
    m_worker.stop([this] { m_api.reset(); });
}

void BatchSender::send(Batch batch, const QString& key)
{
    wait();
    const auto task =
        std::make_shared<std::packaged_task<void()>>([this, batch = std::move(batch), key] { deliver(batch, key); });
    m_underWay = task->get_future();
    m_worker.post([task] { (*task)(); });
}

void BatchSender::wait()
{
    if (m_underWay.valid())
        m_underWay.get();
}

client::Reply<protocol::Receipt> BatchSender::attempt(const client::Request<protocol::Receipt>& request)
{
    try {
        if (!m_api)
            m_api = std::make_unique<client::ApiClient>(m_invocation.endpoint());
    } catch (const Failure& failure) {
        return {{.failure = failure}};
    }
    auto reply = m_api->wait(request);
    m_hasReachedGateway = m_hasReachedGateway || reply.status != 0;
    if (reply.status == 0)
        m_api.reset(); // it may come back on another port
    return reply;
}

void BatchSender::deliver(const Batch& batch, const QString& key)
{
    const auto request = client::sendPlans(batch.body(), key);
    const auto started = Steady::now();
    std::optional<FailureCode> told;
    for (Millis pause = 100ms;; pause = std::min<Millis>(2 * pause, 2s)) {
        const auto reply = attempt(request);
        if (reply.value.records() > 0) {
            m_report.answered(batch, reply.value);
            return;
        }
        const Failure failure = reply.failure.value_or(
            Failure(Status::BadRequest, FailureCode::NotAGateway, "The server did not answer as a gateway would."));
        if (failure.code() == FailureCode::EmptyBody) // as for "[]"
            return;
        // A gateway that was never there is more likely a wrong address than an outage.
        const bool givesUp = m_retryFor && (!m_hasReachedGateway || Steady::now() - started >= *m_retryFor);
        if (!failure.worthRetrying() || givesUp || StopSignals::received())
            throw Failure(failure);
        if (std::exchange(told, failure.code()) != failure.code())
            tell("Waiting to retry. " + failure.message());
        StopSignals::sleep(std::max(pause, reply.retryAfter));
    }
}

} // namespace forebay::commands
