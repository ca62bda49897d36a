#include "incidents/incident_log.h"

#include "incidents/alert.h"
#include "incidents/incident_table.h"

namespace forebay::incidents {
namespace {

using protocol::CallbackEvent;

// For what an open incident has cost so far.
constexpr auto saveInterval = 5s;
// How long the store has to take an alert.
constexpr auto outboxTimeout = 2s;
constexpr Millis longestPostPause = 1min;
// No tenant's token sees an alert.
constexpr const char* noTenant = "*";

QString idOf(const QueuedAlert& alert)
{
    return alertOf(alert.event, alert.incident).id;
}

} // namespace

IncidentLog::IncidentLog(const Settings& settings, Store& store, QString gatewayId, std::function<void()> onEnqueued)
    : m_settings(settings),
      m_store(store),
      m_gatewayId(std::move(gatewayId)),
      m_target(callbacks::CallbackTarget::forAlerts(settings)),
      m_onEnqueued(std::move(onEnqueued)),
      m_file(IncidentFile::read(settings.dataDir)),
      m_tracker(m_gatewayId, m_file.get().open)
{
    m_storeWorker.every(saveInterval, [this] { m_copySoon(); });
    m_copySoon();
}

IncidentLog::~IncidentLog()
{
    m_storeWorker.stop();
    m_worker.stop([this] {
        if (!m_tracker.open().empty())
            saveFile();
    });
}

void IncidentLog::observe(const Observation& seen)
{
    m_worker.post([this, seen] {
        track(seen);
        postWithoutOutbox();
    });
}

void IncidentLog::track(const Observation& seen)
{
    const std::vector<Tracker::Change> changes = m_tracker.observe(seen);
    const bool hasOpen = m_file.change([&](IncidentFile& file) {
        file.open = m_tracker.open();
        for (const auto& [event, incident] : changes) {
            if (event == CallbackEvent::AlertResolved)
                file.ended.push_back({incident});
            if (m_target)
                file.alerts.push_back({event, incident});
        }
        file.trim();
        return !file.open.empty();
    });
    for (const auto& [event, incident] : changes)
        log::write(incident.endedAt ? log::Level::Info : log::Level::Warning,
                   incident.endedAt ? "incident_ended" : "incident_opened", [&, &told = incident] {
                       return QJsonObject{{"id", told.id}, {"name", told.name}, {"severity", nameOf(told.severity)}};
                   });
    if (!changes.empty() || (hasOpen && Steady::now() - m_savedAt >= saveInterval))
        saveFile();
    if (!changes.empty())
        m_copySoon();
}

void IncidentLog::saveFile()
{
    m_file.get().write(m_settings.dataDir);
    m_savedAt = Steady::now();
}

// One at a time, so that they keep their order.
void IncidentLog::postWithoutOutbox()
{
    const auto next = m_file.with([](const IncidentFile& file) {
        const auto found = std::ranges::find_if(file.alerts, [](const QueuedAlert& alert) { return !alert.delivery; });
        return found == file.alerts.end() ? std::nullopt : std::optional(*found);
    });
    if (!next || !m_target) {
        m_postAt.reset();
        return;
    }
    m_postAt = m_postAt.value_or(Steady::now() + (m_store.outage() ? 0s : outboxTimeout));
    if (Steady::now() < *m_postAt || m_isPosting.exchange(true))
        return;
    m_attempts.start(
        *m_target, alertOf(next->event, next->incident), wallClock(),
        [this, id = idOf(*next)](const callbacks::Attempt& attempt) {
            const bool isDelivered = attempt.error.isEmpty();
            m_postPause = isDelivered ? 0ms : std::min(2 * m_postPause + 1s, longestPostPause);
            m_postAt = Steady::now() + std::clamp(attempt.retryAfter, m_postPause,
                                                  std::max(m_postPause, std::ranges::max(m_settings.callbackBackoff)));
            if (isDelivered) {
                m_file.change([&](IncidentFile& file) {
                    if (const auto alert = std::ranges::find(file.alerts, id, idOf); alert != file.alerts.end())
                        alert->delivery = {attempt.startedAt, attempt.duration.count(), attempt.statusCode};
                });
                saveFile();
            } else {
                log::warning("callback_attempt_failed", {{"id", id}, {"error", attempt.error}});
            }
            m_isPosting = false;
        });
}

void IncidentLog::enqueue(Database& database, const QueuedAlert& alert) const
{
    if (!m_target)
        return;
    const Sealer& sealer = m_store.sealer();
    const QString url = callbacks::CallbackTarget::storedAlertUrlOf(m_target->url, sealer);
    const callbacks::Delivery delivery{.payload = alertOf(alert.event, alert.incident),
                                       .tenant = noTenant,
                                       .url = url,
                                       .allowed = m_target->allowed,
                                       .sealed = m_target->sealFor(alert.incident.id, url, sealer)};
    const Timestamp now = wallClock();
    callbacks::enqueue(database, delivery, now, now + m_settings.callbackBackoff.front());
    if (const auto& made = alert.delivery)
        callbacks::record(database, delivery, {made->attemptedAt, Millis(made->durationMs), made->statusCode},
                          m_settings.callbackBackoff, now);
}

void IncidentLog::copyToStore()
{
    IncidentFile file = m_file.get();
    std::erase_if(file.ended, [](const EndedIncident& incident) { return incident.isInStore; });
    if (m_isPosting)
        file.alerts.clear();
    if (file.ended.empty() && file.alerts.empty() && (file.open.empty() || file.open == m_openInStore))
        return;
    m_store.write([&](Database& database) {
        for (const protocol::Incident& incident : file.open)
            save(database, incident);
        for (const protocol::Incident& incident : file.ended)
            save(database, incident);
        for (const QueuedAlert& alert : file.alerts)
            enqueue(database, alert);
    });
    m_openInStore = file.open;
    if (file.ended.empty() && file.alerts.empty())
        return;

    QSet<QString> stored;
    for (const EndedIncident& incident : file.ended)
        stored += incident.id;
    for (const QueuedAlert& alert : file.alerts)
        stored += idOf(alert);
    m_file.change([&](IncidentFile& current) {
        for (EndedIncident& incident : current.ended)
            incident.isInStore = incident.isInStore || stored.contains(incident.id);
        std::erase_if(current.alerts, [&](const QueuedAlert& alert) { return stored.contains(idOf(alert)); });
    });
    m_worker.post([this] { saveFile(); });
    m_onEnqueued();
}

void IncidentLog::tryToCopyToStore()
{
    try {
        copyToStore();
    } catch (const Failure&) { // status says that the store is away
    }
}

protocol::List<protocol::Incident> IncidentLog::list(const protocol::IncidentFilter& filter, protocol::Page page)
{
    try {
        if (!m_store.outage()) {
            m_storeWorker.call([this] { copyToStore(); });
            return m_store.read([&](Database& database) { return incidents::list(database, filter, page); });
        }
    } catch (const Failure&) { // this gateway's own are still worth having
    }
    const IncidentFile file = m_file.get();
    std::vector<protocol::Incident> own(file.open.begin(), file.open.end());
    std::ranges::copy_if(file.ended, std::back_inserter(own),
                         [&](const EndedIncident& each) { return each.endedAt >= filter.since.value_or(Timestamp()); });
    std::ranges::sort(own, std::greater(), &protocol::Incident::startedAt);
    return page.cutFrom(own);
}

QString IncidentLog::sendTestAlert(const Actor& actor)
{
    if (!m_target)
        throw Failure(Status::Conflict, FailureCode::NoAlertUrl,
                      "The gateway has no alert_url to send to. Set it first.");
    const QueuedAlert alert{
        CallbackEvent::AlertFiring,
        {.id = newUuid(),
         .gatewayId = m_gatewayId,
         .name = "Test",
         .severity = protocol::Severity::Warn,
         .startedAt = wallClock(),
         .summary = "This is a test, sent by `" + actor.name + "`. Nothing is wrong, and no end will follow."}};
    m_file.change([&](IncidentFile& file) { file.alerts.push_back(alert); });
    m_copySoon();
    return idOf(alert);
}

} // namespace forebay::incidents
