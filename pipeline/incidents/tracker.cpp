#include "incidents/tracker.h"

#include "base/bytes.h"

namespace forebay::incidents {
namespace {

// How long a cause must stay away, by the number of its relapses.
constexpr std::array<Millis, 4> absenceEndingIncident = {5s, 1min, 6min, 30min};
constexpr auto relapseWindow = 30min;
// So that a step of the clock neither opens nor ends one.
constexpr Millis longestStep = 2s;

QString idFor(const Cause& cause)
{
    if (!cause.fleetWideSince)
        return newUuid();
    return RecordId::derivedFrom(view((cause.key + formatTime(*cause.fleetWideSince)).toUtf8())).toString();
}

} // namespace

Tracker::Tracker(QString gatewayId, const std::vector<OpenIncident>& open) : m_gatewayId(std::move(gatewayId))
{
    for (const OpenIncident& incident : open)
        m_followed[incident.causeKey] = {incident};
}

std::vector<OpenIncident> Tracker::open() const
{
    std::vector<OpenIncident> opened;
    for (const auto& [key, followed] : m_followed) {
        if (!followed.incident.id.isEmpty())
            opened.push_back(followed.incident);
    }
    return opened;
}

bool Tracker::follow(Followed& followed, const Cause& cause, Timestamp now, Millis elapsed) const
{
    OpenIncident& incident = followed.incident;
    followed.absentFor = {};
    incident.holdsUpRecords = incident.holdsUpRecords || cause.holdsUpRecords;
    if (!cause.isActive)
        return false;
    // A backlog or a rate may have been building up, but an incident starts with what opens it.
    if (followed.activeFor == 0ms && incident.id.isEmpty() && cause.delay > 0ms)
        incident.startedAt = now;
    incident.lastActiveAt = now;
    followed.activeFor += std::max(elapsed, 1ms);

    const bool opens = incident.id.isEmpty() && followed.activeFor >= cause.delay;
    const bool fires = opens || (!incident.id.isEmpty() && cause.severity < incident.severity);
    if (opens) {
        const auto lastEnd = m_lastEnds.find(cause.key);
        incident.id = idFor(cause);
        incident.relapses = lastEnd == m_lastEnds.end() ? 0 : lastEnd->second.relapses + 1;
    }
    if (fires) {
        incident.name = cause.name;
        incident.severity = cause.severity;
    }
    if (cause.severity == incident.severity) {
        incident.summary = cause.summary;
        incident.source = cause.source.isEmpty() ? incident.source : cause.source;
    }
    return fires;
}

void Tracker::addCosts(OpenIncident& incident, const Cause* cause, const Observation& seen) const
{
    incident.lost = std::max(incident.lost, cause ? cause->lostToDamage : 0);
    if (!incident.holdsUpRecords)
        return;
    incident.refused += std::max<qint64>(0, seen.refusedRequests - m_before.refusedRequests);
    incident.lost += incident.causeKey == deliveryCause ? seen.evicted - m_before.evicted : 0;
    if ((cause && cause->isActive) || seen.hasBacklog) {
        incident.peakBacklog = std::max(incident.peakBacklog, seen.spoolRecords);
        incident.drainedAt.reset();
    } else if (!incident.drainedAt) {
        incident.drainedAt = seen.time;
    }
}

std::vector<Tracker::Change> Tracker::observe(const Observation& seen)
{
    using protocol::CallbackEvent;
    const Millis elapsed = m_before.time == Timestamp() ? 0ms : std::clamp(seen.time - m_before.time, 0ms, longestStep);
    std::erase_if(m_lastEnds, [&](const auto& each) { return seen.time - each.second.time > relapseWindow; });
    for (const Cause& cause : seen.causes)
        m_followed.try_emplace(
            cause.key,
            Followed{{{.gatewayId = m_gatewayId, .startedAt = cause.fleetWideSince.value_or(seen.time)}, cause.key}});

    std::vector<Change> changes;
    for (auto each = m_followed.begin(); each != m_followed.end();) {
        Followed& followed = each->second;
        OpenIncident& incident = followed.incident;
        const auto found = std::ranges::find(seen.causes, each->first, &Cause::key);
        const Cause* cause = found == seen.causes.end() ? nullptr : &*found;
        const bool fires = cause && follow(followed, *cause, seen.time, elapsed);
        addCosts(incident, cause, seen);
        if (fires)
            changes.push_back({CallbackEvent::AlertFiring, incident});

        followed.absentFor += cause ? 0ms : elapsed;
        if (followed.absentFor <
            absenceEndingIncident.at(std::min(size_t(incident.relapses), absenceEndingIncident.size() - 1))) {
            ++each;
            continue;
        }
        if (!incident.id.isEmpty()) {
            incident.endedAt = std::max(incident.lastActiveAt, incident.startedAt);
            changes.push_back({CallbackEvent::AlertResolved, incident});
            m_lastEnds[each->first] = {seen.time, incident.relapses};
        }
        each = m_followed.erase(each);
    }
    m_before = seen;
    return changes;
}

} // namespace forebay::incidents
