#pragma once

#include "base/clock.h"
#include "base/log.h"

#include <QHostAddress>
#include <QMap>
#include <QProcessEnvironment>

#include <functional>
#include <vector>

namespace forebay {

enum class WhenFull { Refuse, EvictOldest };

// Defaults and meanings are in settingDeclarations().
struct Settings
{
    QString configDir;
    QString keyFile;
    QString gatewayId;
    QString dataDir;
    QHostAddress listenAddress;
    quint16 listenPort = 0;
    QString tlsCert;
    QString tlsKey;
    bool behindTlsProxy = false;
    QString operatorToken;

    QString kafkaBrokers;
    QMap<QString, QString> kafkaOptions;
    QString kafkaTokenCommand;
    QString topic;
    // Either may be empty, for none.
    QString dlqTopic;
    QString consumerGroup;
    int partitions = 0;

    qint64 queueCapacity = 0;
    double queueHighWatermark = 0;
    qint64 batchMaxBytes = 0;
    Millis flushInterval{};
    qint64 spoolMaxBytes = 0;
    WhenFull spoolWhenFull = WhenFull::Refuse;
    int breakerFailures = 0;
    Millis breakerHealthy{};
    qint64 dlqMaxBytes = 0;
    qint64 embeddedMaxBytes = 0;
    qint64 uploadsMaxBytes = 0;
    qint64 diskReserveBytes = 0;
    qint64 replayRate = 0;

    QString databaseUrl;
    Millis callbackPollInterval{};
    int callbackBatchSize = 0;
    Millis callbackRequestTimeout{};
    QString defaultCallbackUrl;
    QString defaultCallbackSecret;
    QJsonObject defaultCallbackHeaders;
    std::vector<Millis> callbackBackoff;
    QStringList callbackAllow;
    QString alertUrl;
    QString alertSecret;
    QJsonObject alertHeaders;

    log::Format logFormat = log::Format::Text;

    bool usesKafka() const { return !kafkaBrokers.isEmpty() && kafkaBrokers != "embedded"; }
    bool usesPostgres() const { return !databaseUrl.isEmpty(); }
    QString tokenFile() const { return configDir + "/token"; }
    QString schemasDir() const { return configDir + "/schemas"; }
};

struct SettingDeclaration
{
    enum class Form {
        Value,
        Switch,   // as a flag it needs no value
        Optional, // an empty variable turns it off, where otherwise that counts as unset
        List,     // repeatable; in the environment, separated by commas
        Options,  // repeatable; in the environment, one a line or separated by commas before the next KEY=
    };

    QString name;
    QString defaultValue;
    QString help;
    // Throws a Failure that says what the value must be. A repeatable setting gets one call for each value.
    std::function<void(Settings&, const QString&)> apply;
    Form form = Form::Value;
    // True for a value that must not stand on a command line, where every user of the machine can read it.
    std::function<bool(const QString&)> isSecret = {};
    bool alsoFlyquery = false;

    QString flag() const { return QString(name).replace('_', '-'); }
    QString variable() const { return "FOREBAY_" + name.toUpper(); }
    bool hasFlag() const { return !isSecret || !isSecret({}); }
    bool isRepeatable() const { return form == Form::List || form == Form::Options; }
};

const std::vector<SettingDeclaration>& settingDeclarations();

// Values by setting name.
using SettingValues = QMap<QString, QStringList>;

// Flags win over the environment, which wins over forebay.toml. Throws a Failure that names the setting at fault.
Settings loadSettings(const SettingValues& flags, const QProcessEnvironment& environment);

// FOREBAY_ variables that mean nothing, each with a sentence for the user.
QStringList unknownVariableWarnings(const QProcessEnvironment& environment);

} // namespace forebay
