#pragma once

#include "broker/broker.h"
#include "broker/kafka_client.h"

#include <set>

namespace forebay::kafka {

struct TopicState
{
    enum class Presence { Unknown, Missing, Forbidden, Present };

    Presence presence = Presence::Unknown;
    std::vector<std::optional<int>> leaders; // by partition
    std::vector<std::vector<int>> replicasInSync;
    int replicas = 0;
    bool hasExisted = false;
    // Goes up when the topic was recreated. The producer then starts over.
    int generation = 0;

    QString creationError;
    bool compacted = false;
    std::optional<qint64> maxMessageBytes;
    // Whether the cluster's policy allows no higher limit; nothing until it has been asked.
    std::optional<bool> limitIsCapped;
    int minInSyncReplicas = 1;
};

struct ClusterState
{
    // Whether a broker answered the last probe; nothing before the first.
    std::optional<bool> reachable;
    QString fault;
    QString tokenFault;
    int brokers = 0;
    std::array<TopicState, 2> topics;

    const TopicState& operator[](TopicRole role) const { return topics.at(size_t(role)); }
    TopicState& operator[](TopicRole role) { return topics.at(size_t(role)); }
};

// What is wrong, each with its remedy.
std::vector<Problem> problemsOf(const ClusterState& state, const Settings& settings);

// Asks the cluster about our two topics, and creates them. Its calls block for a few seconds at most. For one thread.
class Cluster
{
public:
    explicit Cluster(const Settings& settings);

    const ClusterState& state() const { return m_state; }

    void probe();
    void createMissingTopics();
    void readTopicConfigs();
    // Those of `brokers` that answer a request within a second.
    std::set<int> answering(const std::set<int>& brokers);
    void waitForToken() const;

private:
    struct TopicPlan
    {
        // -1 for the cluster's default.
        int replicas = -1;
        QMap<QByteArray, QByteArray> config;
    };

    struct Answer
    {
        rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
        QString words;
    };

    QString nameOf(TopicRole role) const { return topicName(m_settings, role); }
    std::vector<TopicPlan> plansToTry() const;
    Answer askToCreate(const QString& name, int partitions, const TopicPlan& plan, bool onlyValidate);
    void create(TopicRole role);
    void readConfig(TopicRole role);
    EventPtr request(rd_kafka_admin_op_t operation,
                     const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& send);

    const Settings& m_settings;
    Client m_client;
    std::array<TopicPtr, 2> m_topics; // a probe asks about the topics that the client holds
    ClusterState m_state;
};

} // namespace forebay::kafka
