#include "broker/kafka_broker.h"

#include "base/failure.h"
#include "base/format.h"
#include "broker/kafka_producer.h"
#include "broker/kafka_tails.h"

namespace forebay {
namespace {

constexpr auto probeInterval = 1s;
// Just after a topic was created, so that the first record does not wait a whole interval.
constexpr auto eagerProbeInterval = 100ms;
constexpr auto configInterval = 5s;

// Lets the monitor's thread reach a producer that lives, and ends, on the dispatcher's.
struct ProducerLink
{
    Worker* worker = nullptr;
    kafka::KafkaProducer* producer = nullptr;
};

Problem groupForbidden(const Settings& settings)
{
    return {FailureCode::GroupForbidden, false,
            "Kafka does not let this client see the group " + settings.consumerGroup + ", so its lag is unknown.",
            "Grant its principal Describe on the group, or set consumer_group to \"\"."};
}

// What only doctor looks for, since it takes a read and delivery goes on without.
void addMissingRights(std::vector<Problem>& problems, const kafka::ClusterState& state, const Settings& settings)
{
    kafka::Reader reader(settings);
    const auto isDenied = [](FailureCode code, const std::function<void()>& attempt) {
        try {
            attempt();
        } catch (const Failure& failure) {
            return failure.code() == code;
        }
        return false;
    };
    for (const TopicRole role : topicRoles) {
        const QString& topic = topicName(settings, role);
        const auto readAtEnd = [&] {
            const qint64 end = reader.extent(topic, 0).end;
            reader.fetch(topic, 0, {end, end + 1}, [](const rd_kafka_message_t&) { return false; });
        };
        if (!state[role].leaders.empty() && state[role].leaders[0] && isDenied(FailureCode::TopicUnreadable, readAtEnd))
            problems.push_back(
                {FailureCode::TopicUnreadable, false,
                 "Kafka does not let this client read " + topic + ", so a crash can put records there twice.",
                 "Grant its principal Read on the topic."});
    }
    if (!settings.consumerGroup.isEmpty() && !state[TopicRole::Main].leaders.empty() &&
        isDenied(FailureCode::GroupForbidden, [&] { reader.committed(settings.topic, 1, settings.consumerGroup); }))
        problems.push_back(groupForbidden(settings));
}

class KafkaBroker final : public Broker
{
public:
    KafkaBroker(const Settings& settings, const QString& spoolId, Counters& counters)
        : m_settings(settings),
          m_spoolId(spoolId),
          m_counters(counters),
          m_cluster(settings),
          m_reader(settings),
          m_tails(settings, spoolId)
    {
    }
    ~KafkaBroker() override { m_monitor.stop(); }
    Q_DISABLE_COPY_MOVE(KafkaBroker)

    std::unique_ptr<Producer> makeProducer(Worker& worker, Producer::Events events) override
    {
        const auto makeInner = [&](Producer::Events inner) {
            auto producer = std::make_unique<kafka::KafkaProducer>(m_settings, m_spoolId, worker, std::move(inner),
                                                                   [this] { m_link.set({}); });
            m_link.set({&worker, producer.get()});
            return producer;
        };
        const auto readTail = [this](const TailQuery& query, std::function<void(Tail)> done) {
            m_tails.read(query, [this, done = std::move(done)](Tail tail) {
                postToProducer(
                    [done, tail = std::move(tail)](kafka::KafkaProducer&) mutable { done(std::move(tail)); });
            });
        };
        auto producer = std::make_unique<ResumingProducer>(worker, m_counters, std::move(events), makeInner, readTail);
        m_monitor.post([this] { monitor(); });
        return producer;
    }

    BrokerHealth health() const override
    {
        const kafka::ClusterState state = m_state.get();
        std::vector<Problem> problems = kafka::problemsOf(state, m_settings);
        if (m_groupIsForbidden)
            problems.push_back(groupForbidden(m_settings));
        return {.reachable = state.reachable == true,
                .leaders = state.reachable == true ? state[TopicRole::Main].leaders : std::vector<std::optional<int>>(),
                .problems = std::move(problems)};
    }

    int partitionCount(const QString& topic) override { return int(leadersOf(topic).size()); }

    Offsets offsets(const QString& topic, OffsetBound bound) override
    {
        return m_reader.offsets(topic, ledPartitions(topic), bound);
    }

    std::optional<qint64> offsetAt(const QString& topic, int partition, Timestamp time) override
    {
        return m_reader.offsetAt(topic, partition, time);
    }

    MessagePage read(const QString& topic, int partition, qint64 offset, int limit) override
    {
        if (partition >= partitionCount(topic))
            throw Failure::notFound(QString("partition %1 in %2").arg(partition).arg(topic));
        return m_reader.read(topic, partition, offset, limit);
    }

    Offsets committed(const QString& topic, const QString& group) override
    {
        const bool isWatched = group == m_settings.consumerGroup;
        try {
            Offsets found = m_reader.committed(topic, partitionCount(topic), group);
            m_groupIsForbidden = m_groupIsForbidden && !isWatched;
            return found;
        } catch (const Failure& failure) {
            m_groupIsForbidden = m_groupIsForbidden || (isWatched && failure.code() == FailureCode::GroupForbidden);
            throw;
        }
    }

    void commit(const QString& topic, const QString& group, const Offsets& offsets) override
    {
        m_reader.commit(topic, group, offsets);
    }

    void forgetGroup(const QString& /*topic*/, const QString& /*group*/) override
    {
        throw Failure(Status::Conflict, FailureCode::NotEmbedded,
                      "Kafka keeps its own groups: delete this one with kafka-consumer-groups.");
    }

    QStringList groups(const QString& /*topic*/) override { return {}; }

private:
    void monitor()
    {
        const auto now = Steady::now();
        m_cluster.probe();
        publish();
        const kafka::ClusterState& state = m_cluster.state();
        m_cluster.createMissingTopics();

        const bool settling = std::ranges::any_of(topicRoles, [&](TopicRole role) {
            const kafka::TopicState& topic = state[role];
            return !topicName(m_settings, role).isEmpty() && topic.creationError.isEmpty() &&
                   topic.presence != kafka::TopicState::Presence::Forbidden &&
                   std::ranges::none_of(topic.leaders, &std::optional<int>::has_value);
        });
        if (!settling && now >= m_nextConfigRead && m_link.get().producer) {
            m_nextConfigRead = now + configInterval;
            m_cluster.readTopicConfigs();
            m_state.set(state);
        }
        m_eagerProbes = settling ? m_eagerProbes + 1 : 0;
        const Millis interval = settling && m_eagerProbes < 30 ? eagerProbeInterval : probeInterval;
        if (m_link.get().producer)
            m_monitor.after(std::max(0ms, interval - std::chrono::ceil<Millis>(Steady::now() - now)),
                            [this] { monitor(); });
    }

    void publish()
    {
        m_state.set(m_cluster.state());
        postToProducer([state = m_cluster.state()](kafka::KafkaProducer& producer) { producer.update(state); });
    }

    // The task runs before the producer ends, or not at all.
    void postToProducer(std::function<void(kafka::KafkaProducer&)> task)
    {
        m_link.with([&](const ProducerLink& link) {
            if (link.producer)
                link.worker->post([producer = link.producer, task = std::move(task)] { task(*producer); });
        });
    }

    std::vector<std::optional<int>> leadersOf(const QString& topic) const
    {
        if (topic != m_settings.topic && topic != m_settings.dlqTopic)
            throw Failure::notFound(QString("topic named %1 here; this gateway has %2")
                                        .arg(escapeControls(topic), topicsInWords(m_settings)));
        const kafka::ClusterState state = m_state.get();
        const kafka::TopicState& found = state[topic == m_settings.topic ? TopicRole::Main : TopicRole::DeadLetters];
        if (state.reachable != true || found.leaders.empty())
            throw Failure(Status::Unavailable, FailureCode::BrokerUnavailable,
                          "Kafka is not answering for this topic. `forebay status` says why.");
        return found.leaders;
    }

    std::vector<int> ledPartitions(const QString& topic) const
    {
        std::vector<int> partitions;
        for (int partition = 0; const std::optional<int>& leader : leadersOf(topic)) {
            if (leader)
                partitions.push_back(partition);
            ++partition;
        }
        return partitions;
    }

    const Settings& m_settings;
    const QString m_spoolId;
    Counters& m_counters;
    std::atomic<bool> m_groupIsForbidden = false;
    Guarded<kafka::ClusterState> m_state;
    Guarded<ProducerLink> m_link;
    kafka::Cluster m_cluster;
    kafka::Reader m_reader;
    kafka::TailReader m_tails;
    Steady::time_point m_nextConfigRead;
    int m_eagerProbes = 0;
    Worker m_monitor{"kafka-monitor"};
};

} // namespace

void checkKafkaOptions(const Settings& settings)
{
    kafka::checkOptions(settings);
}

std::unique_ptr<Broker> makeKafkaBroker(const Settings& settings, const QString& spoolId, Counters& counters)
{
    // Some bad options show only when a producer is created. Ours is created lazily, so a throwaway one checks them
    // now.
    const kafka::Client trial(settings, kafka::Client::Role::Producer);
    return std::make_unique<KafkaBroker>(settings, spoolId, counters);
}

std::vector<Problem> inspectKafka(const Settings& settings)
{
    kafka::Cluster cluster(settings);
    cluster.waitForToken();
    for (int probes = 0; probes < 2 && cluster.state().reachable != true; ++probes)
        cluster.probe();
    cluster.readTopicConfigs();
    std::vector<Problem> problems = kafka::problemsOf(cluster.state(), settings);
    for (const TopicRole role : topicRoles) {
        if (cluster.state()[role].presence == kafka::TopicState::Presence::Missing)
            problems.push_back({FailureCode::TopicMissing, false,
                                "The topic " + topicName(settings, role) + " does not exist yet.",
                                "The gateway creates it when it starts, if Kafka lets it."});
    }
    addMissingRights(problems, cluster.state(), settings);
    return problems;
}

} // namespace forebay
