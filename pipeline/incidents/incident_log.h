#pragma once

#include "callbacks/outbox.h"
#include "incidents/incident_file.h"
#include "store/store.h"

namespace forebay::incidents {

// Keeps a gateway's incidents, and sends their alerts. Both go to incidents.json first, and from there to the store and
// its outbox. While the store does not take them, alerts are posted from here. Thread-safe.
class IncidentLog
{
public:
    // `onEnqueued` is called when the outbox has new rows.
    IncidentLog(const Settings& settings, Store& store, QString gatewayId, std::function<void()> onEnqueued);
    ~IncidentLog();
    Q_DISABLE_COPY_MOVE(IncidentLog)

    // Does not block.
    void observe(const Observation& seen);
    // The whole fleet's; while the store is away, the latest of this gateway.
    protocol::List<protocol::Incident> list(const protocol::IncidentFilter& filter, protocol::Page page);
    // Returns its callback's id. Throws a Failure if alert_url is not set.
    QString sendTestAlert(const Actor& actor);

private:
    void track(const Observation& seen);
    void saveFile();
    void postWithoutOutbox();
    void copyToStore();
    void tryToCopyToStore();
    void enqueue(Database& database, const QueuedAlert& alert) const;

    const Settings& m_settings;
    Store& m_store;
    const QString m_gatewayId;
    const std::optional<callbacks::CallbackTarget> m_target;
    const std::function<void()> m_onEnqueued;
    Guarded<IncidentFile> m_file;
    std::atomic<bool> m_isPosting = false;

    // Only m_worker's thread uses these.
    Tracker m_tracker;
    Steady::time_point m_savedAt;
    std::optional<Steady::time_point> m_postAt;
    Millis m_postPause{};

    // Only m_storeWorker's thread uses this.
    std::vector<OpenIncident> m_openInStore;

    // Two, since the store may hang.
    Worker m_worker{"incidents"};
    Worker m_storeWorker{"incident-store"};
    Wakeup m_copySoon{m_storeWorker, [this] { tryToCopyToStore(); }};
    callbacks::AttemptRunner m_attempts{m_settings, m_worker};
};

} // namespace forebay::incidents
