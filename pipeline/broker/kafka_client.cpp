#include "broker/kafka_client.h"

#include "base/failure.h"
#include "base/format.h"

#include <QRegularExpression>

#include <syslog.h>

namespace forebay::kafka {
namespace {

using ConfigPtr = std::unique_ptr<rd_kafka_conf_t, Destroyer<rd_kafka_conf_destroy>>;
using Options = Client::Options;

struct FixedOption
{
    QStringList names;  // with its aliases
    QStringList values; // the first is set; none means that it must stay unset
    const char* why;
};

const std::vector<FixedOption>& fixedOptions()
{
    constexpr const char* oneBatch =
        "Forebay sizes batches itself to keep each fingerprint in order; see batch_max_bytes";
    static const QString largest = QString::number(largestMessageBytes);
    static const std::vector<FixedOption> options = {
        {{"acks", "request.required.acks"}, {"all", "-1"}, "a record that only some replicas hold can be lost"},
        {{"enable.idempotence"}, {"true"}, "a retry would store a record twice"},
        {{"message.timeout.ms", "delivery.timeout.ms"}, {"0"}, "records wait out an outage of any length"},
        {{"retries", "message.send.max.retries"}, {"2147483647"}, "records wait out an outage of any length"},
        {{"delivery.report.only.error"}, {"false"}, "the spool lets go of a record only on its report"},
        {{"allow.auto.create.topics"}, {"false"}, "a topic made that way has the wrong partitions and limits"},

        {{"batch.size"}, {largest}, oneBatch},
        {{"batch.num.messages"}, {"1000000"}, oneBatch},
        {{"queue.buffering.max.messages"}, {"10000000"}, oneBatch},
        {{"queue.buffering.max.kbytes"}, {"2097151"}, oneBatch},
        {{"test.mock.num.brokers"}, {}, "records would go to a mock in memory, and be lost"},
        {{"transactional.id"}, {}, "Forebay does not use transactions"},
        {{"bootstrap.servers", "metadata.broker.list"}, {}, "kafka_brokers names the brokers"},
        {{"group.id"}, {}, "consumer_group names the group"},
    };
    return options;
}

Options optionsFor(const Settings& settings, Client::Role role, const Options& defaults)
{
    Options options = {{"client.id", "forebay"},
                       {"socket.nagle.disable", "true"},
                       {"socket.keepalive.enable", "true"},
                       {"reconnect.backoff.max.ms", "1000"},
                       {"log.connection.close", "false"}};
    if (role == Client::Role::Producer)
        options.insert({{"message.max.bytes", QString::number(largestMessageBytes)},
                        {"compression.level", "1"},
                        {"linger.ms", "0"},
                        {"message.copy.max.bytes", "256"}});
    // A connection to a frozen broker is then dropped, so that the next probe goes to another.
    if (role == Client::Role::Admin)
        options.insert("socket.timeout.ms", "2000");
    if (!settings.kafkaTokenCommand.isEmpty())
        options.insert({{"security.protocol", "sasl_ssl"}, {"sasl.mechanism", "OAUTHBEARER"}});
    options.insert(defaults);
    options.insert(settings.kafkaOptions);
    // Options are set in key order, so our compression.type would override the user's alias compression.codec.
    if (options.contains("compression.codec"))
        options.remove("compression.type");
    if (role == Client::Role::Producer) {
        for (const FixedOption& fixed : fixedOptions()) {
            if (!fixed.values.isEmpty())
                options.insert(fixed.names[0], fixed.values[0]);
        }
    }
    if (role == Client::Role::Consumer)
        options.insert({{"enable.auto.commit", "false"},
                        {"enable.auto.offset.store", "false"},
                        {"enable.partition.eof", "true"},
                        {"auto.offset.reset", "earliest"},
                        {"fetch.wait.max.ms", "10"},
                        // Well over one fetch, unpacked: with a full queue, librdkafka pauses for a second.
                        {"queued.max.messages.kbytes", "65536"},
                        {"max.partition.fetch.bytes", "262144"}});

    options.insert({{"bootstrap.servers", settings.kafkaBrokers}, {"allow.auto.create.topics", "false"}});
    return options;
}

ConfigPtr configFrom(const Options& options)
{
    ConfigPtr config(rd_kafka_conf_new());
    std::array<char, 512> error{};
    for (auto option = options.cbegin(); option != options.cend(); ++option) {
        if (rd_kafka_conf_set(config.get(), option.key().toUtf8(), option->toUtf8(), error.data(), error.size()) !=
            RD_KAFKA_CONF_OK)
            throw Failure::usage(
                QString("The setting kafka_option %1 is wrong: %2.").arg(escapeControls(option.key()), error.data()));
    }
    return config;
}

} // namespace

void checkOptions(const Settings& settings)
{
    for (auto option = settings.kafkaOptions.cbegin(); option != settings.kafkaOptions.cend(); ++option) {
        // librdkafka takes a topic's options with this prefix too.
        static const QRegularExpression topicPrefix(R"(^topic\.)");
        const QString name = QString(option.key()).remove(topicPrefix);
        for (const FixedOption& fixed : fixedOptions()) {
            if (fixed.names.contains(name) && !fixed.values.contains(*option, Qt::CaseInsensitive))
                throw Failure::usage(QString("The setting kafka_option may not change %1: %2.").arg(name, fixed.why));
        }
    }
    configFrom(settings.kafkaOptions);
    if (messageLimit(settings) > largestMessageBytes)
        throw Failure::usage(QString("The setting kafka_option may lower message.max.bytes, but not raise it over %1.")
                                 .arg(largestMessageBytes));
}

qint64 messageLimit(const Settings& settings)
{
    return settings.kafkaOptions.value("message.max.bytes", QString::number(largestMessageBytes))
        .toLongLong(nullptr, 0);
}

Client::Client(const Settings& settings, Role role, const Options& defaults) : m_role(role)
{
    ConfigPtr config = configFrom(optionsFor(settings, role, defaults));
    if (!settings.kafkaTokenCommand.isEmpty())
        m_tokens = TokenSource::of(settings.kafkaTokenCommand);
    rd_kafka_conf_set_opaque(config.get(), this);
    rd_kafka_conf_set_log_cb(config.get(), &Client::onLog);
    if (role == Role::Producer)
        rd_kafka_conf_set_events(config.get(), RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR);
    std::array<char, 512> error{};
    m_handle = rd_kafka_new(role == Role::Consumer ? RD_KAFKA_CONSUMER : RD_KAFKA_PRODUCER, config.get(), error.data(),
                            error.size());
    if (!m_handle)
        throw Failure::usage(QString("The Kafka client cannot start; check kafka_option: %1.").arg(error.data()));
    std::ignore = config.release(); // NOLINT(bugprone-unused-return-value): the handle owns it now
    if (!m_tokens)
        return;
    m_listening = m_tokens->listen([this](const BearerToken& token) {
        std::array<char, 512> refusal{};
        if (rd_kafka_oauthbearer_set_token(m_handle, token.value, epochMillis(token.expiresAt), "forebay", nullptr, 0,
                                           refusal.data(), refusal.size()) != RD_KAFKA_RESP_ERR_NO_ERROR)
            m_lastFault.set(QString("the token of kafka_token_command cannot be used: ") + refusal.data());
    });
}

Client::~Client()
{
    m_listening.reset();
    rd_kafka_destroy_flags(m_handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

TopicPtr Client::topic(const QString& name) const
{
    return TopicPtr(name.isEmpty() ? nullptr : rd_kafka_topic_new(m_handle, name.toUtf8(), nullptr));
}

void Client::onLog(const rd_kafka_t* handle, int level, const char* facility, const char* message)
{
    auto* client = static_cast<Client*>(rd_kafka_opaque(handle));
    // Without the thread's name, and the timings that would make each repeat look new.
    static const QRegularExpression noise(R"(^\[thrd:[^\]]*\]: | \(after \d+ms in state .*$)");
    const QString text = QString::fromUtf8(message).remove(noise);
    const std::string_view kind = facility;
    if (kind == "FAIL") {
        // Every client sees the same outage; one is enough to tell of it.
        if (client->m_lastFault.set(text) != text && client->m_role == Role::Admin)
            log::warning("kafka_connection_failed", {{"error", text}});
    } else if (level == LOG_DEBUG || (level <= LOG_WARNING && kind != "ERROR" && kind != "CONFWARN")) {
        log::info("kafka_client", {{"facility", facility}, {"message", text}});
    }
}

} // namespace forebay::kafka
