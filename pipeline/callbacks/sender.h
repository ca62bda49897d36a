#pragma once

#include "callbacks/outbox.h"
#include "store/store.h"
#include "telemetry/tracer.h"

namespace forebay::callbacks {

// Drains the outbox: claim, send, record. Any number may work on one PostgreSQL store.
class Sender
{
public:
    Sender(const Settings& settings, Store& store, Counters& counters, Tracer& tracer);
    // Waits a little for attempts under way, and gives the rest back.
    ~Sender();
    Q_DISABLE_COPY_MOVE(Sender)

    std::optional<PersistentFailure> persistentFailure() const { return m_worker.persistentFailure(); }
    // Looks at the outbox now rather than at the next poll.
    void wake() { m_workSoon(); }

private:
    struct InFlightCallback
    {
        Delivery delivery;
        std::optional<Span> span;
    };

    Timestamp now() const { return wallClock() + m_offsetToStore; }
    void poll();
    void work();
    void recordFinished();
    bool claimBatch();
    void scheduleNext();
    void begin(const Delivery& delivery);
    void finish(const QString& id, const Attempt& attempt);
    void report(const Delivery& delivery, const Attempt& attempt, const Recorded& recorded);

    const Settings& m_settings;
    Store& m_store;
    Counters& m_counters;
    Tracer& m_tracer;

    // Only the worker's thread uses these.
    std::map<QString, InFlightCallback> m_inFlight;
    std::vector<std::pair<Delivery, Attempt>> m_finished;
    std::optional<Timestamp> m_scheduled;
    // In a fleet, all go by the database's clock.
    Millis m_offsetToStore{};
    bool m_ownLeasesReleased = false;
    bool m_stopping = false;

    Worker m_worker{"callbacks"};
    Wakeup m_workSoon{m_worker, [this] { work(); }};
    AttemptRunner m_attempts{m_settings, m_worker};
};

} // namespace forebay::callbacks
