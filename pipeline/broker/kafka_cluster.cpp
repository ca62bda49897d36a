#include "broker/kafka_cluster.h"

#include "base/format.h"
#include "base/limits.h"

#include <span>

namespace forebay::kafka {
namespace {

using Presence = TopicState::Presence;

constexpr int probeTimeoutMs = 1500;
constexpr int pingTimeoutMs = 1000;
constexpr int adminTimeoutMs = 3000;
constexpr int replicas = 3;
constexpr int deadLetterPartitions = 1;

using AdminOptionsPtr = std::unique_ptr<rd_kafka_AdminOptions_t, Destroyer<rd_kafka_AdminOptions_destroy>>;
using ConfigResourcePtr = std::unique_ptr<rd_kafka_ConfigResource_t, Destroyer<rd_kafka_ConfigResource_destroy>>;

QString withFullStop(const QString& text)
{
    return text.endsWith('.') ? text : QString(text + '.');
}

// The cluster would make the topic, but not like this.
bool isAgainstItsRules(rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || error == RD_KAFKA_RESP_ERR_INVALID_CONFIG ||
           error == RD_KAFKA_RESP_ERR_INVALID_REQUEST;
}

void update(TopicState& state, const rd_kafka_metadata_topic_t& topic)
{
    const Presence before = state.presence;
    state.leaders.assign(size_t(topic.partition_cnt), std::nullopt);
    state.replicasInSync.assign(size_t(topic.partition_cnt), {});
    for (const rd_kafka_metadata_partition_t& partition : std::span(topic.partitions, size_t(topic.partition_cnt))) {
        if (partition.leader < 0 || partition.id < 0 || partition.id >= topic.partition_cnt)
            continue;
        state.leaders[size_t(partition.id)] = partition.leader;
        state.replicasInSync[size_t(partition.id)].assign(partition.isrs, partition.isrs + partition.isr_cnt);
        state.replicas = partition.replica_cnt;
    }
    if (topic.err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        state.presence = Presence::Forbidden;
    else if (topic.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        state.presence = Presence::Missing;
    else
        state.presence = topic.partition_cnt > 0 ? Presence::Present : Presence::Unknown;
    if (state.presence == Presence::Present && std::exchange(state.hasExisted, true) && before == Presence::Missing)
        ++state.generation;
}

// librdkafka retries the broker's refusal in silence, so it is told from the topic's state instead.
void addReplicaProblem(std::vector<Problem>& problems, const TopicState& topic, const QString& name)
{
    // Kafka asks for no more replicas than a partition has.
    const int needed = std::min(topic.minInSyncReplicas, topic.replicas);
    QStringList partitions;
    for (size_t partition = 0; partition < topic.leaders.size(); ++partition) {
        if (topic.leaders[partition] && std::ssize(topic.replicasInSync[partition]) < needed)
            partitions += QString::number(partition);
    }
    if (!partitions.isEmpty())
        problems.push_back({FailureCode::TooFewReplicas, true,
                            QString("Partition %1 of %2 has fewer replicas in sync than min.insync.replicas (%3), so "
                                    "Kafka takes no records for it.")
                                .arg(elided(partitions.join(", "), 80), name, QString::number(topic.minInSyncReplicas)),
                            "Bring back the brokers that hold its replicas. Its records wait in the spool."});
}

void addTopicProblems(std::vector<Problem>& problems, const TopicState& topic, const QString& name,
                      std::optional<int> wanted, qint64 messageBytes)
{
    const auto count = int(topic.leaders.size());
    if (topic.presence == Presence::Forbidden)
        problems.push_back({FailureCode::TopicForbidden, true,
                            "Kafka does not let this client see the topic " + name + ".",
                            "Grant its principal Describe and Write on the topic. Records wait in the spool."});
    if (topic.presence == Presence::Missing && !topic.creationError.isEmpty())
        problems.push_back({FailureCode::TopicMissing, true,
                            "The topic " + name + " is missing and could not be created: " + topic.creationError,
                            QString("Grant Create, or create it with %1, and with max.message.bytes=%2 or as near as "
                                    "the cluster allows. Records wait in the spool.")
                                .arg(formatCount(wanted.value_or(deadLetterPartitions), "partition"))
                                .arg(messageBytes)});
    if (topic.presence != Presence::Present)
        return;
    addReplicaProblem(problems, topic, name);
    if (wanted && count < *wanted)
        problems.push_back(
            {FailureCode::TooFewPartitions, true,
             QString("The topic %1 has %2, but the setting partitions is %3.")
                 .arg(name, formatCount(count, "partition"))
                 .arg(*wanted),
             QString("Add partitions to the topic, or set partitions to %1. Records wait in the spool.").arg(count)});
    if (wanted && count > *wanted)
        problems.push_back(
            {FailureCode::UnusedPartitions, false,
             QString("The topic %1 has %2 partitions, of which only the first %3 are used.")
                 .arg(name)
                 .arg(count)
                 .arg(*wanted),
             QString(
                 "Set partitions to %1 on every gateway to use them all. Fingerprints then move to other partitions.")
                 .arg(count)});
    if (topic.compacted)
        problems.push_back(
            {FailureCode::TopicCompacted, false,
             "The topic " + name + " is compacted, so Kafka will drop all but the newest plan of each fingerprint.",
             "Set cleanup.policy=delete on the topic."});
    if (wanted && topic.maxMessageBytes && *topic.maxMessageBytes < messageBytes && topic.limitIsCapped == false)
        problems.push_back(
            {FailureCode::TopicLimitLow, false,
             QString("The topic %1 takes at most %2 a record after compression; larger ones become dead letters.")
                 .arg(name, formatBytes(*topic.maxMessageBytes)),
             QString("Set max.message.bytes=%1 on the topic. If that is not allowed, add the kafka_option "
                     "message.max.bytes=%2.")
                 .arg(messageBytes)
                 .arg(*topic.maxMessageBytes)});
}

QString connectionRemedy(const Settings& settings)
{
    constexpr int firstWithWorkingScram = 0x020601FF;
    const QString mechanism =
        settings.kafkaOptions.value("sasl.mechanism", settings.kafkaOptions.value("sasl.mechanisms"));
    if (mechanism.startsWith("SCRAM") && rd_kafka_version() < firstWithWorkingScram)
        return QString("SCRAM against Kafka 4 needs librdkafka 2.6.1, and this is %1: upgrade it, or use PLAIN over "
                       "TLS. Otherwise check "
                       "that Kafka runs, and kafka_brokers.")
            .arg(rd_kafka_version_str());
    if (mechanism == "OAUTHBEARER" && settings.kafkaTokenCommand.isEmpty() &&
        !settings.kafkaOptions.contains("sasl.oauthbearer.method"))
        return "OAUTHBEARER needs a token: set kafka_token_command to a program that prints one. Records wait in the "
               "spool.";
    return "Check that Kafka runs, and the settings kafka_brokers and kafka_option. Records wait in the spool.";
}

} // namespace

std::vector<Problem> problemsOf(const ClusterState& state, const Settings& settings)
{
    std::vector<Problem> problems;
    if (!state.tokenFault.isEmpty()) {
        problems.push_back({FailureCode::TokenCommandFailing, state.reachable != true, withFullStop(state.tokenFault),
                            "Run it as the gateway's user, and mend it. It is tried again every few seconds; records "
                            "wait in the spool."});
        if (state.reachable != true)
            return problems;
    }
    if (state.reachable == false)
        return {{FailureCode::BrokerUnreachable, true, "No Kafka broker answers: " + withFullStop(state.fault),
                 connectionRemedy(settings)}};
    addTopicProblems(problems, state[TopicRole::Main], settings.topic, settings.partitions, messageLimit(settings));
    addTopicProblems(problems, state[TopicRole::DeadLetters], settings.dlqTopic, std::nullopt, messageLimit(settings));

    QStringList leaderless;
    const std::vector<std::optional<int>>& leaders = state[TopicRole::Main].leaders;
    for (int partition = 0; partition < std::min(int(leaders.size()), settings.partitions); ++partition) {
        if (!leaders[size_t(partition)])
            leaderless += QString::number(partition);
    }
    if (!leaderless.isEmpty())
        problems.push_back(
            {FailureCode::PartitionLeaderless, true,
             QString("No broker leads partition %1 of %2.").arg(elided(leaderless.join(", "), 80), settings.topic),
             "Bring back the brokers that hold it. Its records wait in the spool; the other partitions go on.",
             protocol::Action::ReviewPartitions});
    return problems;
}

Cluster::Cluster(const Settings& settings)
    : m_settings(settings),
      m_client(settings, Client::Role::Admin),
      m_topics{m_client.topic(settings.topic), m_client.topic(settings.dlqTopic)}
{
}

void Cluster::waitForToken() const
{
    if (m_client.tokens())
        m_client.tokens()->waitForFirstRun();
}

void Cluster::probe()
{
    const rd_kafka_metadata_t* answer = nullptr;
    const rd_kafka_resp_err_t error = rd_kafka_metadata(m_client.handle(), 0, nullptr, &answer, probeTimeoutMs);
    rd_kafka_poll(m_client.handle(), 0);
    m_state.tokenFault = m_client.tokens() ? m_client.tokens()->fault() : QString();
    m_state.reachable = error == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
        const QString fault = m_client.lastFault();
        m_state.fault = fault.isEmpty() ? rd_kafka_err2str(error) : fault;
        return;
    }
    const MetadataPtr metadata(answer);
    m_state.brokers = metadata->broker_cnt;
    for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, size_t(metadata->topic_cnt))) {
        for (const TopicRole role : topicRoles) {
            if (nameOf(role) == topic.topic)
                update(m_state[role], topic);
        }
    }
}

EventPtr Cluster::request(rd_kafka_admin_op_t operation,
                          const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& send)
{
    const QueuePtr queue(rd_kafka_queue_new(m_client.handle()));
    const AdminOptionsPtr options(rd_kafka_AdminOptions_new(m_client.handle(), operation));
    rd_kafka_AdminOptions_set_request_timeout(options.get(), adminTimeoutMs, nullptr, 0);
    send(options.get(), queue.get());
    return EventPtr(rd_kafka_queue_poll(queue.get(), -1)); // the request's own time-out ends the wait
}

void Cluster::createMissingTopics()
{
    for (const TopicRole role : topicRoles) {
        if (m_state.reachable == true && m_state[role].presence == Presence::Missing)
            create(role);
    }
}

// The best first. Managed clusters cap a message's size, take only some settings or none, or choose the replicas.
std::vector<Cluster::TopicPlan> Cluster::plansToTry() const
{
    const int copies = std::clamp(m_state.brokers, 1, replicas);
    std::vector<TopicPlan> plans;
    for (const bool onlyTheSize : {false, true}) {
        for (const qint64 bytes : {largestMessageBytes, 8 * MiB, 2 * MiB}) {
            TopicPlan& plan = plans.emplace_back(TopicPlan{copies, {{"max.message.bytes", QByteArray::number(bytes)}}});
            if (!onlyTheSize)
                plan.config["cleanup.policy"] = "delete";
            // With fewer, acks=all could mean a single copy.
            if (!onlyTheSize && copies == replicas)
                plan.config["min.insync.replicas"] = "2";
        }
        if (!onlyTheSize)
            plans.emplace_back(TopicPlan(plans.back())).config.remove("max.message.bytes");
    }
    plans.push_back({copies});
    plans.emplace_back();
    return plans;
}

Cluster::Answer Cluster::askToCreate(const QString& name, int partitions, const TopicPlan& plan, bool onlyValidate)
{
    const std::unique_ptr<rd_kafka_NewTopic_t, Destroyer<rd_kafka_NewTopic_destroy>> topic(
        rd_kafka_NewTopic_new(name.toUtf8(), partitions, plan.replicas, nullptr, 0));
    for (auto entry = plan.config.cbegin(); entry != plan.config.cend(); ++entry)
        rd_kafka_NewTopic_set_config(topic.get(), entry.key(), *entry);
    const EventPtr event =
        request(RD_KAFKA_ADMIN_OP_CREATETOPICS, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
            std::array topics = {topic.get()};
            rd_kafka_AdminOptions_set_validate_only(options, int(onlyValidate), nullptr, 0);
            rd_kafka_CreateTopics(m_client.handle(), topics.data(), topics.size(), options, queue);
        });
    if (const rd_kafka_resp_err_t error = rd_kafka_event_error(event.get()); error != RD_KAFKA_RESP_ERR_NO_ERROR)
        return {error, rd_kafka_err2str(error)};
    size_t count = 0;
    const rd_kafka_topic_result_t* result =
        *rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(event.get()), &count);
    return {rd_kafka_topic_result_error(result),
            escapeControls(elided(rd_kafka_topic_result_error_string(result), 300))};
}

void Cluster::create(TopicRole role)
{
    const int partitions = role == TopicRole::Main ? m_settings.partitions : deadLetterPartitions;
    TopicState& state = m_state[role];
    for (const TopicPlan& plan : plansToTry()) {
        const auto [error, words] = askToCreate(nameOf(role), partitions, plan, false);
        const bool exists = error == RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS;
        state.creationError = exists ? QString() : withFullStop(words);
        if (error == RD_KAFKA_RESP_ERR_NO_ERROR)
            log::info("topic_created",
                      {{"topic", nameOf(role)}, {"partitions", partitions}, {"replicas", plan.replicas}});
        if (!isAgainstItsRules(error))
            return;
    }
}

std::set<int> Cluster::answering(const std::set<int>& brokers)
{
    // librdkafka has no ping, and a request for a topic's settings can go to any broker. A refusal is an answer too.
    const ConfigResourcePtr resource(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, m_settings.topic.toUtf8()));
    std::map<int, QueuePtr> queues;
    for (const int broker : brokers) {
        const AdminOptionsPtr options(rd_kafka_AdminOptions_new(m_client.handle(), RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS));
        rd_kafka_AdminOptions_set_request_timeout(options.get(), pingTimeoutMs, nullptr, 0);
        rd_kafka_AdminOptions_set_broker(options.get(), broker, nullptr, 0);
        queues[broker].reset(rd_kafka_queue_new(m_client.handle()));
        std::array resources = {resource.get()};
        rd_kafka_DescribeConfigs(m_client.handle(), resources.data(), resources.size(), options.get(),
                                 queues[broker].get());
    }
    std::set<int> answered;
    for (const auto& [broker, queue] : queues) {
        const rd_kafka_resp_err_t error = rd_kafka_event_error(EventPtr(rd_kafka_queue_poll(queue.get(), -1)).get());
        if (error >= RD_KAFKA_RESP_ERR_NO_ERROR || error == RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE)
            answered.insert(broker);
    }
    return answered;
}

void Cluster::readTopicConfigs()
{
    for (const TopicRole role : topicRoles) {
        if (m_state.reachable == true && m_state[role].presence == Presence::Present)
            readConfig(role);
    }
    // Whether a low limit could be raised shows in whether a new topic could have a higher one. None is made.
    TopicState& main = m_state[TopicRole::Main];
    if (!main.limitIsCapped && main.maxMessageBytes.value_or(largestMessageBytes) < messageLimit(m_settings)) {
        const TopicPlan plan{std::max(1, main.replicas),
                             {{"max.message.bytes", QByteArray::number(largestMessageBytes)}}};
        main.limitIsCapped = isAgainstItsRules(askToCreate(m_settings.topic + ".limit", 1, plan, true).error);
    }
}

void Cluster::readConfig(TopicRole role)
{
    const ConfigResourcePtr resource(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, nameOf(role).toUtf8()));
    const EventPtr event =
        request(RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
            std::array resources = {resource.get()};
            rd_kafka_DescribeConfigs(m_client.handle(), resources.data(), resources.size(), options, queue);
        });
    if (rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR)
        return; // Delivery does not depend on this, and a client may well lack the permission.
    size_t count = 0;
    const rd_kafka_ConfigResource_t** described =
        rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(event.get()), &count);
    const rd_kafka_ConfigEntry_t** entries = count > 0 ? rd_kafka_ConfigResource_configs(*described, &count) : nullptr;
    for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
        const QString name = rd_kafka_ConfigEntry_name(entry);
        const QString value = rd_kafka_ConfigEntry_value(entry);
        if (name == "cleanup.policy")
            m_state[role].compacted = value.contains("compact");
        else if (name == "max.message.bytes")
            m_state[role].maxMessageBytes = value.toLongLong();
        else if (name == "min.insync.replicas")
            m_state[role].minInSyncReplicas = value.toInt();
    }
}

} // namespace forebay::kafka
