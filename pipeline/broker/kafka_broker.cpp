#include "broker/kafka_broker.h"

#include "base/failure.h"
#include "base/format.h"
#include "broker/kafka_producer.h"
#include "broker/kafka_reader.h"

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

class KafkaBroker final : public Broker
{
public:
    explicit KafkaBroker(const Settings& settings) : m_settings(settings), m_cluster(settings), m_reader(settings) {}
    ~KafkaBroker() override { m_monitor.stop(); }
    Q_DISABLE_COPY_MOVE(KafkaBroker)

    std::unique_ptr<Producer> makeProducer(Worker& worker, Producer::Events events) override
    {
        auto producer =
            std::make_unique<kafka::KafkaProducer>(m_settings, worker, std::move(events), [this] { m_link.set({}); });
        m_link.set({&worker, producer.get()});
        m_monitor.post([this] { monitor(); });
        return producer;
    }

    std::vector<ResumePoint> resumePoints() override { return {}; }

    BrokerHealth health() const override
    {
        const kafka::ClusterState state = m_state.get();
        return {.reachable = state.reachable == true,
                .leaders = state.reachable == true ? state[TopicRole::Main].leaders : std::vector<std::optional<int>>(),
                .problems = kafka::problemsOf(state, m_settings)};
    }

    int partitionCount(const QString& topic) override { return int(leadersOf(topic).size()); }

    Offsets offsets(const QString& topic, OffsetBound bound) override
    {
        return m_reader.offsets(topic, ledPartitions(topic), bound);
    }

    MessagePage read(const QString& topic, int partition, qint64 offset, int limit) override
    {
        if (partition >= partitionCount(topic))
            throw Failure::notFound(QString("partition %1 in %2").arg(partition).arg(topic));
        return m_reader.read(topic, partition, offset, limit);
    }

    Offsets committed(const QString& topic, const QString& group) override
    {
        return m_reader.committed(topic, partitionCount(topic), group);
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

        const bool settling = std::ranges::any_of(state.topics, [](const kafka::TopicState& topic) {
            return topic.creationError.isEmpty() && topic.presence != kafka::TopicState::Presence::Forbidden &&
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
        // A task that is posted runs before the producer ends, or not at all.
        m_link.with([&](const ProducerLink& link) {
            if (link.producer)
                link.worker->post([producer = link.producer, state = m_cluster.state()] { producer->update(state); });
        });
    }

    std::vector<std::optional<int>> leadersOf(const QString& topic) const
    {
        if (topic != m_settings.topic && topic != m_settings.dlqTopic)
            throw Failure::notFound(QString("topic named %1 here; this gateway has %2 and %3")
                                        .arg(escapeControls(topic), m_settings.topic, m_settings.dlqTopic));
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
    Guarded<kafka::ClusterState> m_state;
    Guarded<ProducerLink> m_link;
    kafka::Cluster m_cluster;
    kafka::Reader m_reader;
    Steady::time_point m_nextConfigRead;
    int m_eagerProbes = 0;
    Worker m_monitor{"kafka-monitor"};
};

} // namespace

void checkKafkaOptions(const Settings& settings)
{
    kafka::checkOptions(settings);
}

std::unique_ptr<Broker> makeKafkaBroker(const Settings& settings)
{
    // Some bad options show only when a producer is created. Ours is created lazily, so a throwaway one checks them
    // now.
    const kafka::Client trial(settings, kafka::Client::Role::Producer);
    return std::make_unique<KafkaBroker>(settings);
}

std::vector<Problem> inspectKafka(const Settings& settings)
{
    kafka::Cluster cluster(settings);
    for (int probes = 0; probes < 2 && cluster.state().reachable != true; ++probes)
        cluster.probe();
    cluster.readTopicConfigs();
    std::vector<Problem> problems = kafka::problemsOf(cluster.state(), settings);
    for (const auto& [role, name] :
         {std::pair{TopicRole::Main, settings.topic}, {TopicRole::DeadLetters, settings.dlqTopic}}) {
        if (cluster.state()[role].presence == kafka::TopicState::Presence::Missing)
            problems.push_back({FailureCode::TopicMissing, false, "The topic " + name + " does not exist yet.",
                                "The gateway creates it when it starts, if Kafka lets it."});
    }
    return problems;
}

} // namespace forebay
