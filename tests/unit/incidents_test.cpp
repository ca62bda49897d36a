#include "harness/properties.h"
#include "harness/suites.h"
#include "incidents/alert.h"
#include "incidents/tracker.h"
#include "protocol/codec.h"

#include <QRandomGenerator>

namespace forebay::test {

class IncidentsTest : public QObject
{
    Q_OBJECT

    using Changes = std::vector<incidents::Tracker::Change>;

    // `isActiveAt` is asked for each second. The gateway restarts at `restartAt`.
    static Changes changesOver(int seconds, const std::function<bool(int)>& isActiveAt, int restartAt = -1)
    {
        std::optional<incidents::Tracker> tracker(std::in_place, "gateway", std::vector<incidents::OpenIncident>());
        Changes changes;
        for (int second = 1; second <= seconds; ++second) {
            if (second == restartAt)
                tracker.emplace("gateway", tracker->open());
            Observation seen{fromEpochMillis(0) + std::chrono::seconds(second)};
            if (isActiveAt(second))
                seen.causes = {{.key = "cause", .isActive = true, .name = "Cause"}};
            std::ranges::move(tracker->observe(seen), std::back_inserter(changes));
        }
        return changes;
    }

private Q_SLOTS:
    void howeverACauseFlapsItsAlertsAreFewAndPaired()
    {
        checkProperty(60, [](Random& seeds) {
            QRandomGenerator random(seeds.generate());
            const int longestSpell = 1 + random.bounded(400);
            bool isActive = false;
            int flipsAt = 1;
            const Changes changes = changesOver(2 * 3600, [&](int second) {
                if (second == flipsAt) {
                    isActive = !isActive;
                    flipsAt += 1 + random.bounded(longestSpell);
                }
                return isActive && second <= 3600;
            });
            RC_ASSERT((changes.size() >= 2 && changes.size() <= 8 && changes.size() % 2 == 0));
            for (size_t i = 0; i < changes.size(); i += 2) {
                RC_ASSERT((changes[i].event == protocol::CallbackEvent::AlertFiring &&
                           changes[i + 1].event == protocol::CallbackEvent::AlertResolved));
                RC_ASSERT(changes[i].incident.id == changes[i + 1].incident.id);
            }
        });
    }

    void aRestartNeitherEndsNorRepeatsAnIncident()
    {
        const Changes changes = changesOver(100, [](int second) { return second >= 10 && second <= 50; }, 30);
        QCOMPARE(changes.size(), 2U);
        QCOMPARE(epochMillis(changes[1].incident.startedAt), 10000);
        QCOMPARE(epochMillis(changes[1].incident.endedAt.value_or(Timestamp())), 50000);
    }

    void anErrorsTextStaysTextInAChatMessage()
    {
        const protocol::Incident incident{.summary = "<!channel> @all\n[here](x) & more"};
        const auto body = protocol::decode<protocol::AlertBody>(
            incidents::alertOf(protocol::CallbackEvent::AlertFiring, incident).body);
        QCOMPARE(body.summary, incident.summary);
        for (const char* markup : {"<", ">", "@a", "\n", "](", "& "})
            QVERIFY2(!body.text.contains(markup), markup);
    }
};

const bool incidentsTest = registered<IncidentsTest>();

} // namespace forebay::test

#include "incidents_test.moc"
