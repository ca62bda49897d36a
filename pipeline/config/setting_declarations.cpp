// The one declaration of each setting. Flags, variables, forebay.toml, --help and docs/settings.md all come from it.
#include "base/failure.h"
#include "base/json.h"
#include "base/limits.h"
#include "config/postgres_url.h"
#include "config/settings.h"
#include "crypto/ids.h"

#include <QDir>
#include <QRegularExpression>
#include <QUrl>

#include <cmath>
#include <unistd.h>

namespace forebay {
namespace {

using Apply = std::function<void(Settings&, const QString&)>;
using Form = SettingDeclaration::Form;

void mustBe(bool holds, const QString& what)
{
    if (!holds)
        throw Failure::usage("must be " + what);
}

double numberIn(const QString& text, double least, double most)
{
    bool isNumber = false;
    const double value = text.toDouble(&isNumber);
    mustBe(isNumber && value >= least && value <= most,
           "a number from " + QString::number(least, 'g', 12) + " to " + QString::number(most, 'g', 12));
    return value;
}

Millis secondsIn(const QString& text, double least)
{
    constexpr double year = 365 * 86'400;
    return Millis(qRound64(numberIn(text, least, year) * 1000));
}

Apply asText(QString Settings::* member)
{
    return [=](Settings& settings, const QString& value) { settings.*member = value; };
}

Apply asPath(QString Settings::* member)
{
    return [=](Settings& settings, const QString& value) {
        const QString expanded = value.startsWith("~/") ? QDir::homePath() + value.sliced(1) : value;
        settings.*member = value.isEmpty() ? value : QDir::cleanPath(QDir().absoluteFilePath(expanded));
    };
}

Apply asJsonObject(QJsonObject Settings::* member)
{
    return [=](Settings& settings, const QString& value) {
        settings.*member = parseJsonObject(value.toUtf8(), "its value");
    };
}

Apply asKafkaName(QString Settings::* member)
{
    return [=](Settings& settings, const QString& value) {
        mustBe(isSlug(value.toStdString()), "1 to 128 letters, digits, '-', '_' or '.'");
        settings.*member = value;
    };
}

Apply asKafkaNameOrNone(QString Settings::* member)
{
    return [=](Settings& settings, const QString& value) {
        if (!value.isEmpty())
            asKafkaName(member)(settings, value);
    };
}

template <typename Integer>
Apply asInteger(Integer Settings::* member, qint64 least, qint64 most)
{
    return [=](Settings& settings, const QString& value) {
        const double number = numberIn(value, double(least), double(most));
        mustBe(number == double(qint64(number)), "a whole number");
        settings.*member = Integer(qint64(number));
    };
}

Apply asSeconds(Millis Settings::* member, double least)
{
    return [=](Settings& settings, const QString& value) { settings.*member = secondsIn(value, least); };
}

Apply asBytes(qint64 Settings::* member, qint64 least)
{
    return [=](Settings& settings, const QString& value) {
        static const QRegularExpression size(R"(^(\d{1,18}(?:\.\d+)?) ?(?:([KMGT])(i?)B|B)?$)",
                                             QRegularExpression::CaseInsensitiveOption);
        const QRegularExpressionMatch match = size.match(value);
        const auto power = match.capturedLength(2) > 0 ? QString("KMGT").indexOf(match.captured(2).toUpper()) + 1 : 0;
        const double bytes = match.captured(1).toDouble() * std::pow(match.capturedLength(3) > 0 ? 1024 : 1000, power);
        mustBe(match.hasMatch() && bytes >= double(least) && bytes < 4e18,
               QString("a size such as 1048576, 512MiB or 10GiB, of at least %1 bytes").arg(least));
        settings.*member = qint64(bytes);
    };
}

void applyListen(Settings& settings, const QString& value)
{
    const QUrl url("tcp://" + (value.startsWith(':') ? "0.0.0.0" + value : value));
    settings.listenAddress =
        url.host() == "localhost" ? QHostAddress(QHostAddress::LocalHost) : QHostAddress(url.host());
    mustBe(url.isValid() && !settings.listenAddress.isNull() && url.port() >= 0 && url.path().isEmpty(),
           "an IP address and a port, such as 127.0.0.1:7480 or [::]:7480");
    settings.listenPort = quint16(url.port());
}

void applyKafkaBrokers(Settings& settings, const QString& value)
{
    // As librdkafka takes them: with commas or spaces between, and each with an optional protocol and port.
    static const QRegularExpression separator(R"([,\s]+)");
    static const QRegularExpression protocol(R"(^\w+://)");
    const QStringList brokers = value.split(separator, Qt::SkipEmptyParts);
    const auto isBroker = [](QString broker) {
        const QUrl url("tcp://" + broker.remove(protocol), QUrl::StrictMode);
        return url.isValid() && !url.host().isEmpty() && url.port() != 0 && url.path().isEmpty();
    };
    mustBe(brokers.isEmpty() == value.isEmpty() && std::ranges::all_of(brokers, isBroker),
           "`embedded`, or a list such as kafka-1:9092,kafka-2:9092");
    settings.kafkaBrokers = value;
}

void applyKafkaOption(Settings& settings, const QString& value)
{
    mustBe(value.indexOf('=') > 0, "KEY=VALUE");
    settings.kafkaOptions[value.section('=', 0, 0).trimmed()] = value.section('=', 1).trimmed();
}

void applyDatabaseUrl(Settings& settings, const QString& value)
{
    mustBe(value.isEmpty() || postgresOptionsIn(value),
           "a URL such as postgresql://user@host:5432/forebay, with special characters percent-encoded");
    settings.databaseUrl = value;
}

bool parseSwitch(const QString& value)
{
    const bool on = QStringList{"true", "1", "yes", "on"}.contains(value, Qt::CaseInsensitive);
    mustBe(on || QStringList{"false", "0", "no", "off"}.contains(value, Qt::CaseInsensitive), "true or false");
    return on;
}

bool alwaysSecret(const QString& /*value*/)
{
    return true;
}

bool isSecretKafkaOption(const QString& value)
{
    static const QRegularExpression secretKey(R"(^[^=]*(password|passphrase|secret|key\.pem|oauthbearer\.config))");
    return secretKey.match(value).hasMatch();
}

bool urlHoldsPassword(const QString& value)
{
    const auto options = postgresOptionsIn(value);
    return options && (options->contains("password") || options->contains("sslpassword"));
}

std::vector<SettingDeclaration> gatewaySettings()
{
    return {
        {"config_dir", "$XDG_CONFIG_HOME/forebay", "Holds forebay.toml, the key, the first token and schemas/",
         asPath(&Settings::configDir)},
        {"key_file", "", "The key that seals all data; by default `key` in config_dir", asPath(&Settings::keyFile)},
        {"gateway_id", "", "Names this gateway in jobs, status and logs; by default made once and kept in data_dir",
         asKafkaNameOrNone(&Settings::gatewayId)},
        {"data_dir", "$XDG_DATA_HOME/forebay", "Holds the spool and the other stores; one process uses it at a time",
         asPath(&Settings::dataDir)},
        {"listen", "127.0.0.1:7480", "Address and port; any address but loopback needs TLS or behind_tls_proxy",
         applyListen},
        {"tls_cert", "", "PEM file with the listener's certificate chain; read again when it changes",
         asPath(&Settings::tlsCert)},
        {"tls_key", "", "PEM file with that certificate's private key", asPath(&Settings::tlsKey)},
        {"behind_tls_proxy", "false", "Allows plain HTTP on any address, because a proxy in front does TLS",
         [](Settings& s, const QString& value) { s.behindTlsProxy = parseSwitch(value); }, Form::Switch},
        {"operator_token", "", "Takes the place of the first token, for containers", asText(&Settings::operatorToken),
         Form::Value, alwaysSecret},
        {"database_url", "", "postgresql://... for a fleet; by default SQLite in data_dir", applyDatabaseUrl,
         Form::Value, urlHoldsPassword},
        {"log_format", "auto", "`text`, `json`, or `auto` for text on a terminal and JSON lines elsewhere",
         [](Settings& s, const QString& value) {
             mustBe(value == "text" || value == "json" || value == "auto", "text, json or auto");
             const bool text = value == "text" || (value == "auto" && ::isatty(STDERR_FILENO) == 1);
             s.logFormat = text ? log::Format::Text : log::Format::Json;
         }},
    };
}

std::vector<SettingDeclaration> deliverySettings()
{
    return {
        {"kafka_brokers", "", "Kafka's HOST:PORT list; none or `embedded` means the embedded broker",
         applyKafkaBrokers},
        {"kafka_option", "", "KEY=VALUE for librdkafka, such as TLS and SASL options", applyKafkaOption, Form::Options,
         isSecretKafkaOption},
        {"kafka_token_command", "",
         "A program and its arguments, run without a shell, that prints an OAUTHBEARER token",
         asText(&Settings::kafkaTokenCommand)},
        {"topic", "explain_plans_raw", "Where accepted records go", asKafkaName(&Settings::topic)},
        {"dlq_topic", "explain_plans_dlq", "Where dead letters are mirrored; empty for no mirror",
         asKafkaNameOrNone(&Settings::dlqTopic), Form::Optional},
        {"consumer_group", "explain-ingestors", "The group whose lag is shown; empty for none",
         asKafkaNameOrNone(&Settings::consumerGroup), Form::Optional},
        {"partitions", "12", "Partitions of the main topic", asInteger(&Settings::partitions, 1, limits::partitions)},
        {"queue_capacity", "10000", "Records that may be read but not yet synced",
         asInteger(&Settings::queueCapacity, 1, 10'000'000)},
        {"queue_high_watermark", "0.85", "Share of the queue at which senders get 429; intake resumes at half of that",
         [](Settings& s, const QString& value) { s.queueHighWatermark = numberIn(value, 0.01, 1); }},
        {"batch_max_bytes", "5242880", "Waiting records leave for the broker at this size, at the latest",
         asBytes(&Settings::batchMaxBytes, 1)},
        {"flush_interval_ms", "200", "Waiting records leave for the broker at this age, at the latest",
         asInteger(&Settings::flushInterval, 0, 3'600'000)},
        {"breaker_failures", "3", "Unanswered probes in a row that open the breaker",
         asInteger(&Settings::breakerFailures, 1, 1000)},
        {"breaker_healthy_s", "30", "Seconds of answered probes before an open breaker goes half-open",
         asSeconds(&Settings::breakerHealthy, 0)},
        {"replay_rate", "500", "Records a second for a replay that names no rate",
         asInteger(&Settings::replayRate, 1, 1'000'000)},
    };
}

std::vector<SettingDeclaration> storageSettings()
{
    return {
        {"spool_max_bytes", "10GiB", "Maximum size of the spool, counted compressed",
         asBytes(&Settings::spoolMaxBytes, MiB)},
        {"spool_when_full", "refuse", "`refuse` answers 503; `evict-oldest` drops the oldest accepted records instead",
         [](Settings& s, const QString& value) {
             mustBe(value == "refuse" || value == "evict-oldest", "refuse or evict-oldest");
             s.spoolWhenFull = value == "refuse" ? WhenFull::Refuse : WhenFull::EvictOldest;
         }},
        {"dlq_max_bytes", "2GiB", "Maximum size of the dead letters, stored or on their way",
         asBytes(&Settings::dlqMaxBytes, 1)},
        {"embedded_max_bytes", "10GiB", "Maximum size of the embedded broker's topics",
         asBytes(&Settings::embeddedMaxBytes, 1)},
        {"uploads_max_bytes", "20GiB", "Maximum size of the stored uploads", asBytes(&Settings::uploadsMaxBytes, 1)},
        {"disk_reserve_bytes", "256MiB", "With less free disk, every store counts as full",
         asBytes(&Settings::diskReserveBytes, 0)},
    };
}

std::vector<SettingDeclaration> callbackSettings()
{
    std::vector<SettingDeclaration> declarations = {
        {"callback_poll_interval_s", "5", "Seconds between looks at the outbox; a new row is sent at once",
         asSeconds(&Settings::callbackPollInterval, 0.01)},
        {"callback_batch_size", "25", "Outbox rows claimed at a time",
         asInteger(&Settings::callbackBatchSize, 1, 1000)},
        {"callback_request_timeout_s", "10", "Deadline on one whole attempt",
         asSeconds(&Settings::callbackRequestTimeout, 0.01)},
        {"default_callback_url", "", "Receiver for jobs that name none", asText(&Settings::defaultCallbackUrl)},
        {"default_callback_secret", "", "Signs callbacks to the default URL", asText(&Settings::defaultCallbackSecret),
         Form::Value, alwaysSecret},
        {"default_callback_headers", "{}", "JSON object of headers for the default URL",
         asJsonObject(&Settings::defaultCallbackHeaders), Form::Value, alwaysSecret},
    };
    for (SettingDeclaration& declaration : declarations)
        declaration.alsoFlyquery = true;
    declarations.push_back({"callback_backoff_s", "0,30,300,3600,21600",
                            "Seconds to wait before each attempt; its length is the number of attempts",
                            [](Settings& s, const QString& value) { s.callbackBackoff.push_back(secondsIn(value, 0)); },
                            Form::List});
    declarations.push_back({"callback_allow", "",
                            "Hosts and CIDR ranges that callbacks may reach although private or plain HTTP",
                            [](Settings& s, const QString& value) {
                                static const QRegularExpression hostName("^[A-Za-z0-9._-]+$");
                                mustBe(hostName.match(value).hasMatch() || QHostAddress::parseSubnet(value).second >= 0,
                                       "a host name, an address or a range such as 10.0.0.0/8, with no scheme or port");
                                s.callbackAllow += value.toLower();
                            },
                            Form::List});
    return declarations;
}

std::vector<SettingDeclaration> alertSettings()
{
    return {
        {"alert_url", "", "Receiver of an alert when an incident opens and ends, such as a chat channel's webhook",
         asText(&Settings::alertUrl)},
        {"alert_secret", "", "Signs alerts", asText(&Settings::alertSecret), Form::Value, alwaysSecret},
        {"alert_headers", "{}", "JSON object of headers for alerts", asJsonObject(&Settings::alertHeaders), Form::Value,
         alwaysSecret},
    };
}

} // namespace

const std::vector<SettingDeclaration>& settingDeclarations()
{
    static const std::vector<SettingDeclaration> all = [] {
        std::vector<SettingDeclaration> declarations;
        for (const auto& group :
             {gatewaySettings(), deliverySettings(), storageSettings(), callbackSettings(), alertSettings()})
            declarations.insert(declarations.end(), group.begin(), group.end());
        return declarations;
    }();
    return all;
}

} // namespace forebay
