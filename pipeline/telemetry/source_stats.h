#pragma once

#include "protocol/sources.h"
#include "telemetry/traffic.h"

namespace forebay {

// What each source has sent to this gateway since its start. Thread-safe.
class SourceStats
{
public:
    // What came of one request, beside its records.
    struct Answer
    {
        bool isRefusal = false;
        qint64 sampledOut = 0;
        std::optional<Timestamp> newestTime;
    };

    // Each is empty if no source has had any lately.
    struct Culprits
    {
        QString mostRejected;
        QString mostRefused;
    };

    void countAnswer(const QByteArray& source, const Answer& answer);

    template <typename Records>
    void countStored(const QByteArray& source, const Records& records, Steady::time_point now)
    {
        m_sources.change([&](Activities& all) {
            Activity& activity = all[source];
            activity.fade(now);
            qint64 rejected = 0;
            for (const auto& record : records) {
                if (record.rejection)
                    ++rejected;
                else
                    activity.hot.add(record.queryHash);
            }
            activity.count(std::ssize(records) - rejected, rejected, now);
        });
    }

    // With only the fields that it counts. A `queryHash` leaves those that send much of it, and takes the place of
    // their hottest.
    std::vector<protocol::Source> list(const std::optional<QueryHash>& queryHash = {}) const;
    QHash<QByteArray, Timestamp> lastSeen() const;
    Culprits culprits() const;
    void forgetIf(const std::function<bool(const QByteArray& source, Timestamp lastSeen)>& isGone);

private:
    struct Activity
    {
        qint64 accepted = 0;
        qint64 rejected = 0;
        qint64 refused = 0;
        qint64 sampledOut = 0;
        std::optional<Timestamp> lastSeen;
        std::optional<Millis> clockSkew;
        RecentCount<5> received;
        RecentCount<60> lateRejections;
        RecentCount<15> lateRefusals;
        HotFingerprints hot;
        qint64 recordsInHot = 0;
        Steady::time_point halvedAt;

        void fade(Steady::time_point now);
        void count(qint64 newlyAccepted, qint64 newlyRejected, Steady::time_point now);
    };
    using Activities = std::unordered_map<QByteArray, Activity>;

    Guarded<Activities> m_sources;
};

} // namespace forebay
