#include "gateway/gateway_directories.h"

#include "base/failure.h"
#include "base/files.h"
#include "broker/kafka_broker.h"
#include "callbacks/callback_target.h"
#include "crypto/ids.h"
#include "crypto/tokens.h"

#include <QFileInfo>

namespace forebay {
namespace {

QString madeDataDir(const Settings& settings)
{
    makePrivateDirectory(settings.dataDir);
    QFile::setPermissions(settings.dataDir, QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    return settings.dataDir;
}

MasterKey createdKey(const Settings& settings)
{
    makePrivateDirectory(QFileInfo(settings.keyFile).absolutePath());
    MasterKey key = MasterKey::generate();
    key.save(settings.keyFile);
    return key;
}

QString firstTokenOf(const Settings& settings)
{
    if (!settings.operatorToken.isEmpty())
        return settings.operatorToken;
    if (!QFile::exists(settings.tokenFile())) {
        makePrivateDirectory(settings.configDir);
        createPrivateFile(settings.tokenFile(), newToken().toLatin1() + '\n');
    }
    QString token = readTextFile(settings.tokenFile()).trimmed();
    if (token.size() < 16)
        throw Failure::cannotStart(settings.tokenFile() +
                                   " holds no token of 16 characters or more. Delete it, and a new one is made.");
    return token;
}

// Only conveniences, so a config directory that is read-only does without.
void furnishConfigDir(const Settings& settings)
{
    try {
        makePrivateDirectory(settings.configDir);
        makePrivateDirectory(settings.schemasDir());
        if (const QString path = settings.configDir + "/forebay.toml"; !QFile::exists(path))
            createPrivateFile(path, "# Forebay's settings. `forebay --help settings` lists them all.\n\n# "
                                    "kafka_brokers = \"127.0.0.1:9092\"\n");
    } catch (const Failure& failure) {
        log::info("config_dir_read_only", {{"error", failure.message()}});
    }
}

} // namespace

ExistingData ExistingData::of(const Settings& settings)
{
    checkKafkaOptions(settings);
    callbacks::CallbackTarget::forAlerts(settings);
    try {
        callbacks::CallbackTarget::choose({}, settings);
    } catch (const Failure& failure) {
        throw Failure::usage("The setting default_" + failure.field() + " is wrong: " + failure.message());
    }

    ExistingData existing{DataIdentity::read(settings.dataDir), std::nullopt};
    if (QFile::exists(settings.keyFile))
        existing.key = MasterKey::load(settings.keyFile);
    else if (existing.identity)
        throw Failure::cannotStart(
            QString(
                "The key %1 is missing, and the data in %2 is sealed under it (fingerprint %3). Nothing was touched: "
                "put the key back, or point key_file at it.")
                .arg(settings.keyFile, settings.dataDir, existing.identity->keyFingerprint));
    else if (settings.usesPostgres())
        throw Failure::cannotStart(QString("The key %1 is missing. Gateways that share database_url share one key, so "
                                           "none is made here: run `forebay "
                                           "key create FILE` once, and copy that file to each.")
                                       .arg(settings.keyFile));
    if (existing.identity && existing.key)
        existing.identity->requireFits(settings, existing.key->fingerprint());
    return existing;
}

GatewayDirectories::GatewayDirectories(const Settings& settings)
    : m_settings(settings),
      m_existing(ExistingData::of(settings)),
      m_lock(madeDataDir(settings)),
      m_key(m_existing.key ? *m_existing.key : createdKey(settings)),
      m_firstToken(firstTokenOf(settings)),
      m_identity(m_existing.identity.value_or(DataIdentity{
          .id = newUuid(), .keyFingerprint = m_key.fingerprint(), .usesPostgres = settings.usesPostgres()}))
{
    if (DataIdentity::read(settings.dataDir) != m_existing.identity)
        throw Failure::cannotStart("Another Forebay changed the data directory " + settings.dataDir +
                                   " just now. Start again.");
    if (isFirstStart())
        furnishConfigDir(settings);
}

void GatewayDirectories::saveIdentity()
{
    m_identity.change([&](DataIdentity& identity) {
        identity.usedKafka = identity.usedKafka || m_settings.usesKafka();
        identity.write(m_settings.dataDir);
    });
}

void GatewayDirectories::bindStore(const QString& storeId)
{
    m_identity.change([&](DataIdentity& identity) {
        identity.storeId = storeId;
        identity.write(m_settings.dataDir);
    });
}

} // namespace forebay
