#include "base/bytes.h"
#include "broker/dispatcher.h"
#include "harness/samples.h"
#include "harness/suites.h"
#include "telemetry/counters.h"

#include <set>

namespace forebay::test {

// A broker that answers a batch only when the test says so, and refuses each record whose value starts with '!'.
// Its state belongs to the dispatcher's thread.
class ScriptedBroker final : public Broker
{
public:
    struct State
    {
        int partitions = 1;
        bool answersAtOnce = false;
        std::vector<ProduceBatch> unanswered;
        // By fingerprint, in the order of arrival.
        QMap<QByteArray, QByteArrayList> topic;
        QByteArrayList mirror;
        QSet<QByteArray> settled; // stored, or refused on its own
        std::set<Destination> takesSingleRecords;
        int batchesSent = 0;
        QStringList violations;
    };

    State state;

    template <typename Function>
    auto onItsThread(Function function)
    {
        return m_worker->call(function);
    }

    void probe(bool answered) const { m_events.onProbe(answered); }

    // With `retryAfter`, at most that many of the batch's records are stored, and never all.
    void answer(size_t index, std::optional<size_t> retryAfter)
    {
        const ProduceBatch batch = state.unanswered.at(index);
        state.unanswered.erase(state.unanswered.begin() + qsizetype(index));
        const bool isMain = batch.destination.topic == TopicRole::Main;
        DeliveryReport report{batch.destination, DeliveryReport::Outcome::Delivered, batch.records.size(), "scripted"};
        if (isMain && std::ranges::any_of(batch.records, [](const Record* each) { return each->value[0] == '!'; })) {
            report = {batch.destination, retryAfter ? DeliveryReport::Outcome::Retry : DeliveryReport::Outcome::Refused,
                      0, "scripted"};
        } else if (retryAfter) {
            report.outcome = DeliveryReport::Outcome::Retry;
            report.delivered = *retryAfter % batch.records.size();
        }
        for (const Record* record : batch.records.first(report.delivered)) {
            (isMain ? state.topic[copyOf(record->queryHash.text())] : state.mirror) += copyOf(record->value);
            state.settled += copyOf(record->value);
        }
        if (report.outcome == DeliveryReport::Outcome::Refused && batch.records.size() == 1) {
            state.settled += copyOf(batch.records[0]->value);
            state.takesSingleRecords.erase(batch.destination);
        } else if (report.outcome == DeliveryReport::Outcome::Refused) {
            state.takesSingleRecords.insert(batch.destination);
        }
        m_events.onReport(report);
    }

    void answerAll()
    {
        while (!state.unanswered.empty())
            answer(0, std::nullopt);
    }

    std::unique_ptr<Producer> makeProducer(Worker& worker, Producer::Events events) override
    {
        m_worker = &worker;
        m_events = std::move(events);
        return std::make_unique<ScriptedProducer>(*this);
    }

    // The dispatcher calls none of these.
    BrokerHealth health() const override { std::abort(); }
    int partitionCount(const QString&) override { std::abort(); }
    Offsets offsets(const QString&, OffsetBound) override { std::abort(); }
    std::optional<qint64> offsetAt(const QString&, int, Timestamp) override { std::abort(); }
    MessagePage read(const QString&, int, qint64, int) override { std::abort(); }
    Offsets committed(const QString&, const QString&) override { std::abort(); }
    void commit(const QString&, const QString&, const Offsets&) override { std::abort(); }
    void forgetGroup(const QString&, const QString&) override { std::abort(); }
    QStringList groups(const QString&) override { std::abort(); }

private:
    class ScriptedProducer final : public Producer
    {
    public:
        explicit ScriptedProducer(ScriptedBroker& broker) : m_broker(broker), m_state(broker.state) {}

        int partitions(TopicRole topic) const override { return topic == TopicRole::Main ? m_state.partitions : 1; }
        size_t maxBatchRecords(Destination to) const override
        {
            return m_state.takesSingleRecords.contains(to) ? 1 : 4;
        }
        qint64 maxBatchBytes() const override { return 0; }

        void send(const std::vector<ProduceBatch>& batches) override
        {
            for (const ProduceBatch& batch : batches) {
                check(batch);
                m_state.unanswered.push_back(batch);
                ++m_state.batchesSent;
            }
            if (m_state.answersAtOnce)
                m_broker.m_worker->post([&broker = m_broker] { broker.answerAll(); });
        }

    private:
        void check(const ProduceBatch& batch)
        {
            if (std::ranges::count(m_state.unanswered, batch.destination, &ProduceBatch::destination) > 0)
                m_state.violations += "two batches for one partition";
            if (batch.records.empty() || batch.records.size() > maxBatchRecords(batch.destination))
                m_state.violations += "a batch of the wrong size";
            for (const Record* record : batch.records) {
                if (partitionOf(record->queryHash.text(), partitions(batch.destination.topic)) !=
                    batch.destination.partition)
                    m_state.violations += "a record for the wrong partition";
            }
        }

        ScriptedBroker& m_broker;
        State& m_state;
    };

    Worker* m_worker = nullptr;
    Producer::Events m_events;
};

// A real spool and dispatcher, beside what they were given.
class DispatcherModel
{
public:
    explicit DispatcherModel(Random& random) : m_random(random) { start(1 + random.bounded(3)); }
    ~DispatcherModel() { stop(); }
    Q_DISABLE_COPY_MOVE(DispatcherModel)

    void step()
    {
        const int choice = m_random.bounded(20);
        if (choice < 6)
            accept();
        else if (choice < 15)
            answerOne(choice >= 12);
        else if (choice < 18)
            Worker::advanceTime(300ms);
        else if (choice == 18)
            outage();
        else
            restart(1 + m_random.bounded(3));
        settle();
        checkNothingIsReleasedEarly();
    }

    void drainAndCompare()
    {
        for (int round = 0; round < 2000 && !isDrained(); ++round) {
            m_broker.onItsThread([this] { m_broker.answerAll(); });
            Worker::advanceTime(300ms);
            settle();
        }
        RC_ASSERT(isDrained());
        const ScriptedBroker::State state = brokerState();
        RC_ASSERT(state.violations == QStringList());
        RC_ASSERT(state.topic.keys() == m_expected.keys());
        for (const QByteArray& hash : m_expected.keys())
            RC_ASSERT(withoutAllowedRepeats(state.topic[hash]) == m_expected[hash]);
        QByteArrayList mirrored = withoutAllowedRepeats(state.mirror);
        std::ranges::sort(mirrored);
        RC_ASSERT(mirrored == m_refusable);

        const std::vector<Lane> lanes = m_spool->lanes();
        const Slice letters =
            LaneReader(*m_spool).read(*std::ranges::find(lanes, LaneKind::DlqTable, &Lane::kind), 0, MiB);
        RC_ASSERT(std::ssize(letters.records) == state.mirror.size());
        for (const Record& letter : letters.records)
            RC_ASSERT(letter.rejection->reason == Reason::BrokerDispatchFailed);
    }

private:
    void start(int partitions)
    {
        m_scratch.settings.partitions = m_broker.state.partitions = partitions;
        m_broker.state.answersAtOnce = false;
        m_spool.emplace(m_scratch.settings, m_sealer, m_counters, m_damageLog);
        m_dispatcher.emplace(m_scratch.settings, *m_spool, m_broker, m_counters, m_tracer);
    }

    void stop()
    {
        m_broker.onItsThread([this] {
            m_broker.state.answersAtOnce = true;
            m_broker.answerAll();
        });
        m_dispatcher.reset();
        m_spool.reset();
    }

    void restart(int partitions)
    {
        m_mayRepeat = m_mayRepeat || std::ranges::any_of(m_spool->lanes(), &Lane::retired);
        stop();
        start(partitions);
    }

    void accept()
    {
        std::deque<QByteArray> values;
        std::vector<Record> records;
        for (int count = 1 + m_random.bounded(5); count > 0; --count) {
            const QByteArray hash = QByteArray::number(m_random.bounded(5)).rightJustified(16, '0');
            const bool isRefusable = m_random.bounded(8) == 7;
            values.push_back((isRefusable ? "!" : "") + QByteArray::number(1000 + m_accepted++));
            (isRefusable ? m_refusable : m_expected[hash]) += values.back();
            records.push_back({.queryHash = QueryHash(view(hash)), .value = view(values.back())});
        }
        m_spool->submitAndWait(std::move(records), {});
    }

    void answerOne(bool withRetry)
    {
        const auto index = m_random.bounded(size_t(4));
        const auto retryAfter = withRetry ? std::optional(m_random.bounded(size_t(4))) : std::nullopt;
        m_broker.onItsThread([&] {
            if (!m_broker.state.unanswered.empty())
                m_broker.answer(index % m_broker.state.unanswered.size(), retryAfter);
        });
    }

    void outage()
    {
        const auto probe = [this](bool answered) { m_broker.onItsThread([&] { m_broker.probe(answered); }); };
        for (int failures = 0; failures < m_scratch.settings.breakerFailures; ++failures)
            probe(false);
        const int sentBefore = brokerState().batchesSent;
        accept();
        answerOne(true);
        Worker::advanceTime(1h);
        settle();
        RC_ASSERT(brokerState().batchesSent == sentBefore);
        for (int probes = 0; probes < 3; ++probes) {
            probe(true);
            Worker::advanceTime(m_scratch.settings.breakerHealthy);
        }
        RC_ASSERT(m_dispatcher->breakerState() == BreakerState::Closed);
    }

    // Lets both threads do what is due.
    void settle()
    {
        for (int round = 0; round < 3; ++round) {
            m_broker.onItsThread([] {});
            m_spool->flush();
        }
    }

    ScriptedBroker::State brokerState()
    {
        return m_broker.onItsThread([this] { return m_broker.state; });
    }

    bool isDrained() const { return backlogOf(m_spool->lanes(), {LaneKind::Main, LaneKind::DlqTopic}).records == 0; }

    void checkNothingIsReleasedEarly()
    {
        const qint64 released = m_accepted - backlogOf(m_spool->lanes(), {LaneKind::Main}).records;
        RC_ASSERT(released <= brokerState().settled.size());
    }

    QByteArrayList withoutAllowedRepeats(QByteArrayList values) const
    {
        QSet<QByteArray> seen;
        values.removeIf([&](const QByteArray& value) {
            const bool isRepeat = seen.contains(value);
            seen += value;
            return isRepeat && m_mayRepeat;
        });
        return values;
    }

    Random& m_random;
    QMap<QByteArray, QByteArrayList> m_expected;
    QByteArrayList m_refusable;
    qint64 m_accepted = 0;
    // A retired lane goes to several partitions and has one position, so a stop in its middle repeats records.
    bool m_mayRepeat = false;

    Scratch m_scratch{SettingValues{{"flush_interval_ms", {"0"}}}};
    const Sealer m_sealer{MasterKey::generate()};
    Counters m_counters{3};
    DamageLog m_damageLog;
    Tracer m_tracer{{}, {}};
    ScriptedBroker m_broker;
    std::optional<Spool> m_spool;
    std::optional<Dispatcher> m_dispatcher;
};

class DispatcherTest : public QObject
{
    Q_OBJECT

private Q_SLOTS:
    void eachRecordArrivesInOrderOrBecomesADeadLetterWhateverTheBrokerAnswers()
    {
        checkProperty(60, [](Random& random) {
            DispatcherModel model(random);
            for (int steps = random.bounded(120); steps > 0; --steps)
                model.step();
            model.drainAndCompare();
        });
    }

    void aWorkersTimersFollowTheClock()
    {
        std::atomic<int> hourly = 0;
        std::atomic<bool> isLate = false;
        Worker worker("test");
        worker.every(1h, [&] { ++hourly; });
        worker.after(90min, [&] { isLate = true; });
        worker.call([] {});
        Worker::advanceTime(1h);
        QTRY_COMPARE(hourly.load(), 1);
        QVERIFY(!isLate);
        Worker::advanceTime(10h);
        QTRY_VERIFY(isLate && hourly == 2);
    }
};

const bool dispatcherTest = registered<DispatcherTest>();

} // namespace forebay::test

#include "dispatcher_test.moc"
