#include "callbacks/sender.h"

#include "base/bytes.h"
#include "base/json.h"

namespace forebay::callbacks {
namespace {

// A receiver gets at most one batch at a time, and a host with a URL for each job only its share, so it takes many
// stalled ones to fill this.
constexpr size_t attemptsAtOnce = 512;
constexpr int attemptsPerHost = 64;
// Beyond an attempt's deadline, for recording it and for clocks that differ.
constexpr auto leaseMargin = 5s;
constexpr auto stopTimeout = 1500ms;

// Attempts under way, by receiver or by host.
class Load
{
public:
    explicit Load(int most) : m_most(most) {}

    void add(const QString& key) { ++m_counts[key]; }
    bool isFull(const QString& key) const { return m_counts.value(key) >= m_most; }
    QStringList full() const
    {
        QStringList keys = m_counts.keys();
        keys.removeIf([this](const QString& key) { return !isFull(key); });
        return keys;
    }

private:
    int m_most;
    QHash<QString, int> m_counts;
};

} // namespace

Sender::Sender(const Settings& settings, Store& store, Counters& counters, Tracer& tracer)
    : m_settings(settings), m_store(store), m_counters(counters), m_tracer(tracer)
{
    log::info("callback_worker_started", {{"poll_interval_s", toSeconds(settings.callbackPollInterval)},
                                          {"batch", settings.callbackBatchSize},
                                          {"timeout_s", toSeconds(settings.callbackRequestTimeout)}});
    m_worker.every(settings.callbackPollInterval, [this] { poll(); });
    m_worker.post([this] { poll(); });
}

Sender::~Sender()
{
    m_worker.waitUntil(stopTimeout, [this] {
        m_stopping = true;
        return m_inFlight.empty();
    });
    m_worker.stop([this] {
        recordFinished();
        for (const auto& [id, inFlight] : m_inFlight)
            m_store.write([&, &delivery = inFlight.delivery](Database& database) {
                release(database, delivery.payload.id, delivery.lease);
            });
    });
}

void Sender::poll()
{
    work();
    if (m_store.outage())
        return;
    m_store.write([&](Database& database) {
        limitWaits(database, now(), m_settings.callbackBackoff,
                   now() + m_settings.callbackRequestTimeout + leaseMargin);
    });
    scheduleNext();
}

void Sender::work()
{
    if (m_store.outage())
        return;
    if (m_store.isShared()) {
        const Timestamp theirs = m_store.now();
        const Millis offset = theirs - wallClock();
        // Less is the time that the answer took.
        m_offsetToStore = std::chrono::abs(offset) > 1s ? offset : 0ms;
    }
    // On a store of our own, any lease is from a run that has ended.
    if (!m_store.isShared() && !m_ownLeasesReleased)
        m_store.write([](Database& database) { releaseAll(database); });
    m_ownLeasesReleased = true;
    recordFinished();
    if (m_stopping)
        return;
    if (claimBatch())
        m_workSoon();
    else
        scheduleNext();
}

// Returns whether more may be due.
bool Sender::claimBatch()
{
    Load receivers(m_settings.callbackBatchSize);
    Load hosts(std::max(attemptsPerHost, m_settings.callbackBatchSize));
    const auto count = [&](const Delivery& delivery) {
        receivers.add(delivery.receiver());
        hosts.add(delivery.host());
    };
    for (const auto& [id, inFlight] : m_inFlight)
        count(inFlight.delivery);
    const Timestamp claimedAt = now();
    ClaimRequest claim{claimedAt, claimedAt + m_settings.callbackRequestTimeout + leaseMargin,
                       std::min(m_settings.callbackBatchSize, int(attemptsAtOnce - m_inFlight.size())),
                       receivers.full(), hosts.full()};
    int offered = 0;
    claim.take = [&](const Delivery& delivery) {
        ++offered;
        const bool canStart = !m_inFlight.contains(delivery.payload.id) && !receivers.isFull(delivery.receiver()) &&
                              !hosts.isFull(delivery.host());
        if (canStart)
            count(delivery);
        return canStart;
    };

    const std::vector<Delivery> claimed = m_store.write([&](Database& database) { return claimDue(database, claim); });
    for (const Delivery& delivery : claimed)
        begin(delivery);
    return !claimed.empty() && offered == claim.rows;
}

void Sender::scheduleNext()
{
    const Timestamp present = now();
    const std::optional<Timestamp> due =
        m_store.read([&](Database& database) { return nextDue(database, present - 1ms); });
    if (!due || *due - present > m_settings.callbackPollInterval || std::exchange(m_scheduled, due) == due)
        return;
    m_worker.after(*due - present + 1ms, [this] { work(); });
}

void Sender::begin(const Delivery& delivery)
{
    const QString id = delivery.payload.id;
    const std::optional<CallbackTarget> target =
        CallbackTarget::open(delivery.url, delivery.allowed, delivery.sealed, delivery.payload.jobId, m_store.sealer());
    m_inFlight[id] = {delivery, m_tracer.begin(view(delivery.traceparent.toLatin1()))};
    if (target)
        m_attempts.start(*target, delivery.payload, now(), [this, id](const Attempt& attempt) { finish(id, attempt); });
    else
        finish(id, {.startedAt = now(),
                    .error = "its secret and headers cannot be opened: the row is damaged, or its URL was changed"});
}

void Sender::finish(const QString& id, const Attempt& attempt)
{
    const InFlightCallback inFlight = std::move(m_inFlight.extract(id).mapped());
    m_tracer.end(inFlight.span, "callback_delivery", Span::Kind::Client, !attempt.error.isEmpty(),
                 {{"forebay.job.id", view(inFlight.delivery.payload.jobId.toLatin1())},
                  {"http.response.status_code", attempt.statusCode.value_or(0)}});
    m_finished.emplace_back(inFlight.delivery, attempt);
    m_workSoon();
}

// If the store fails they stay, and are recorded when it is back.
void Sender::recordFinished()
{
    if (m_finished.empty())
        return;
    std::vector<Recorded> outcomes;
    m_store.write([&](Database& database) {
        for (const auto& [delivery, attempt] : m_finished)
            outcomes.push_back(record(database, delivery, attempt, m_settings.callbackBackoff, now()));
    });
    for (size_t i = 0; i < outcomes.size(); ++i)
        report(m_finished[i].first, m_finished[i].second, outcomes[i]);
    m_finished.clear();
}

void Sender::report(const Delivery& delivery, const Attempt& attempt, const Recorded& recorded)
{
    ++m_counters.callbackAttempts[size_t(recorded.outcome)];
    QJsonObject fields = {
        {"id", delivery.payload.id}, {"job_id", delivery.payload.jobId}, {"status", numberOrNull(attempt.statusCode)}};
    if (recorded.outcome == CallbackOutcome::Delivered) {
        log::info("callback_delivered", fields);
        return;
    }
    fields["attempts"] = QString("%1/%2").arg(recorded.attempts).arg(m_settings.callbackBackoff.size());
    fields["terminal"] = recorded.outcome == CallbackOutcome::Dead;
    fields["error"] = attempt.error;
    log::warning("callback_attempt_failed", fields);
}

} // namespace forebay::callbacks
