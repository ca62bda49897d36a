#include "base/bytes.h"
#include "broker/breaker.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "telemetry/objectives.h"

namespace forebay::test {

using Name = protocol::ObjectiveName;

class TelemetryTest : public QObject
{
    Q_OBJECT

    // The second at which an objective is first breached, when `eachSecond` happens; -1 if not within an hour.
    static int secondOfBreach(protocol::ObjectiveName name,
                              const std::function<void(Counters&, StatusSnapshot&, int)>& eachSecond)
    {
        const Scratch scratch;
        Counters counters(1);
        History history;
        ObjectiveWatch watch;
        for (int second = 0; second < 3600; ++second) {
            StatusSnapshot snapshot{.time = fromEpochMillis(0) + std::chrono::seconds(second), .partitions = {{}}};
            if (second > 0)
                eachSecond(counters, snapshot, second);
            history.add(Sample::take(counters, snapshot), counters.delivered);
            watch.update({scratch.settings, snapshot, history, {{}}});
            if (std::ranges::any_of(watch.all(), [&](const protocol::Objective& each) {
                    return each.name == name && each.state == protocol::ObjectiveState::Breached;
                }))
                return second;
        }
        return -1;
    }

private Q_SLOTS:
    void objectivesWaitAsLongAsTheySay()
    {
        QCOMPARE(secondOfBreach(Name::IngestionQueueSaturation,
                                [](Counters& counters, StatusSnapshot&, int) {
                                    counters.countRefusal({}, {Status::Busy, FailureCode::Busy, {}});
                                }),
                 61);
        QCOMPARE(secondOfBreach(
                     Name::IngestionQueueSaturation,
                     [](Counters&, StatusSnapshot& now, int second) { now.queueDepth = second < 30 ? 9000 : 8500; }),
                 -1);
        QCOMPARE(secondOfBreach(Name::IngestionValidationFailureRate,
                                [](Counters& counters, StatusSnapshot&, int) { counters.rejected += 10; }),
                 301);
        QCOMPARE(secondOfBreach(Name::IngestionFlushLatencyP99,
                                [](Counters& counters, StatusSnapshot&, int) { counters.countFlush(1, 0.16); }),
                 305);
        QCOMPARE(secondOfBreach(Name::SpoolBacklogOld,
                                [](Counters&, StatusSnapshot& now, int second) { now.spoolOldestAgeSeconds = second; }),
                 301);
        QCOMPARE(secondOfBreach(Name::DeadLettersGrowing,
                                [](Counters& counters, StatusSnapshot&, int) { counters.deadLetters[0] += 10; }),
                 601);
        QCOMPARE(
            secondOfBreach(Name::ConsumerLagGrowing, [](Counters&, StatusSnapshot& now,
                                                        int second) { now.partitions[0].consumerLag = 100 * second; }),
            901);
    }

    void theBatchesThatAnOutageCaughtAreNotSlowOnes()
    {
        QCOMPARE(secondOfBreach(Name::IngestionFlushLatencyP99,
                                [](Counters& counters, StatusSnapshot& now, int second) {
                                    now.breaker = second % 60 < 50 ? BreakerState::Open : BreakerState::Closed;
                                    counters.countFlush(1, second % 60 < 53 ? 50 : 0.01);
                                }),
                 -1);
    }

    void aShrinkingBacklogIsForecastToDrain()
    {
        Counters counters(1);
        History history;
        StatusSnapshot now{.spoolRecords = 10000, .spoolOldestAgeSeconds = 60};
        for (int second = 0; second < 10; ++second) {
            now.time += 1s;
            now.spoolRecords -= 200;
            history.add(Sample::take(counters, now), counters.delivered);
        }
        const auto forecast = Forecast::of(now, history, 200ms);
        QVERIFY(forecast.drainedIn == 40 && !forecast.fullIn);
    }

    void historyKeepsAnHour()
    {
        Counters counters(2);
        History history;
        for (int second = 0; second < 8000; ++second) {
            counters.accepted += 5;
            history.add(Sample::take(counters, {.time = fromEpochMillis(0) + std::chrono::seconds(second)}),
                        counters.delivered);
        }
        const protocol::StatusHistory all = history.since({});
        QCOMPARE(all.acceptedPerS.size(), 3601U);
        QCOMPARE(all.acceptedPerS[0], 5);
        QCOMPARE(all.partitionRecords.size(), 360U);
    }

    void eachObjectiveIsDefinedOnce()
    {
        QCOMPARE(objectiveRules().size(), enumeratorCount<Name>);
        for (size_t name = 0; name < enumeratorCount<Name>; ++name)
            QCOMPARE(std::ranges::count(objectiveRules(), Name(name), &ObjectiveRule::name), 1);
    }

    void hotFingerprintsAreNeverOvercountedAndAHotOneIsFound()
    {
        checkProperty(30, [](Random& random) {
            constexpr int stream = 3400;
            HotFingerprints sketch;
            QHash<QByteArray, qint64> exact;
            for (int i = 0; i < stream; ++i) {
                const QByteArray hash =
                    QByteArray::number(random.bounded(5) == 0 ? 0 : random.bounded(2000)).rightJustified(16, '0');
                sketch.add(QueryHash(view(hash)));
                ++exact[hash];
            }
            for (const HotFingerprints::Entry& entry : sketch.entries())
                RC_ASSERT(entry.records <= exact[copyOf(entry.queryHash.text())]);
            RC_ASSERT(hottestOf(sketch.entries(), 1)[0].records >= exact[QByteArray(16, '0')] - stream / 17);
        });
    }

    void theBreakerOpensWaitsTricklesAndCloses()
    {
        Breaker breaker(3, 30s);
        Steady::time_point now;
        const auto probe = [&](int count, bool answered) {
            for (; count > 0; --count)
                breaker.probed(answered, now += 1s);
            return breaker.state();
        };
        QCOMPARE(probe(2, false), BreakerState::Closed);
        QCOMPARE(probe(1, true), BreakerState::Closed);
        QCOMPARE(probe(3, false), BreakerState::Open);
        QCOMPARE(probe(29, true), BreakerState::Open);
        QCOMPARE(probe(1, false), BreakerState::Open);
        QCOMPARE(probe(30, true), BreakerState::Open);
        QCOMPARE(breaker.permits(now), 0);
        QCOMPARE(probe(1, true), BreakerState::HalfOpen);
        breaker.consume(breaker.permits(now));
        QVERIFY(breaker.permits(now) == 0 && breaker.permits(now + 1s) > 0);
        QCOMPARE(probe(1, false), BreakerState::Open);
        QCOMPARE(probe(31 + 4, true), BreakerState::Closed);
    }
};

const bool telemetryTest = registered<TelemetryTest>();

} // namespace forebay::test

#include "telemetry_test.moc"
