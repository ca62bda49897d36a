#include "telemetry/source_stats.h"

#include "base/bytes.h"

#include <cmath>

namespace forebay {

void SourceStats::Activity::fade(Steady::time_point now)
{
    constexpr auto halfLife = 30s;
    // A slow sender's counts fade with each of its requests at most, or nothing would be left of them.
    if (now - halvedAt < halfLife || recordsInHot < 100)
        return;
    hot.halve();
    recordsInHot /= 2;
    halvedAt = now;
}

void SourceStats::Activity::count(qint64 newlyAccepted, qint64 newlyRejected, Steady::time_point now)
{
    halvedAt = recordsInHot == 0 ? now : halvedAt;
    accepted += newlyAccepted;
    recordsInHot += newlyAccepted;
    rejected += newlyRejected;
    received.add(newlyAccepted + newlyRejected, now);
    lateRejections.add(newlyRejected, now);
}

void SourceStats::countAnswer(const QByteArray& source, const Answer& answer)
{
    const Timestamp now = wallClock();
    m_sources.change([&](Activities& all) {
        Activity& activity = all[source];
        activity.lastSeen = now;
        if (answer.newestTime)
            activity.clockSkew = *answer.newestTime - now;
        if (answer.isRefusal) {
            ++activity.refused;
            activity.lateRefusals.add(1, Steady::now());
        } else if (answer.sampledOut > 0) {
            activity.sampledOut += answer.sampledOut;
            activity.received.add(answer.sampledOut, Steady::now());
        }
    });
}

std::vector<protocol::Source> SourceStats::list(const std::optional<QueryHash>& queryHash) const
{
    const auto now = Steady::now();
    std::vector<protocol::Source> sources;
    m_sources.with([&](const Activities& all) {
        for (const auto& [name, activity] : all) {
            const HotFingerprints::Entry* hot = queryHash ? activity.hot.find(*queryHash) : activity.hot.hottest();
            if (queryHash && !hot)
                continue;
            protocol::Source& source =
                sources.emplace_back(protocol::Source{.name = QString::fromUtf8(name),
                                                      .lastSeenAt = activity.lastSeen,
                                                      .accepted = activity.accepted,
                                                      .rejected = activity.rejected,
                                                      .refused = activity.refused,
                                                      .sampledOut = activity.sampledOut,
                                                      .rate = std::round(activity.received.perSecond(now) * 10) / 10});
            if (activity.clockSkew)
                source.clockSkewS = toSeconds(*activity.clockSkew);
            if (hot)
                source.hottest = {textOf(hot->queryHash.text()), double(hot->records) / double(activity.recordsInHot)};
        }
    });
    return sources;
}

QHash<QByteArray, Timestamp> SourceStats::lastSeen() const
{
    QHash<QByteArray, Timestamp> times;
    m_sources.with([&](const Activities& all) {
        for (const auto& [name, activity] : all) {
            if (activity.lastSeen)
                times.insert(name, *activity.lastSeen);
        }
    });
    return times;
}

SourceStats::Culprits SourceStats::culprits() const
{
    const auto now = Steady::now();
    return m_sources.with([&](const Activities& all) {
        const auto withMost = [&](auto count) {
            const auto amountOf = [&](const auto& entry) { return (entry.second.*count).at(now); };
            const auto found = std::ranges::max_element(all, {}, amountOf);
            return found != all.end() && amountOf(*found) > 0 ? QString::fromUtf8(found->first) : QString();
        };
        return Culprits{withMost(&Activity::lateRejections), withMost(&Activity::lateRefusals)};
    });
}

void SourceStats::forgetIf(const std::function<bool(const QByteArray&, Timestamp)>& isGone)
{
    m_sources.change([&](Activities& all) {
        std::erase_if(
            all, [&](const auto& entry) { return isGone(entry.first, entry.second.lastSeen.value_or(Timestamp())); });
    });
}

} // namespace forebay
