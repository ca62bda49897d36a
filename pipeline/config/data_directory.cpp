#include "config/data_directory.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/json.h"
#include "crypto/crypto.h"

#include <QJsonDocument>
#include <QUrl>

#include <fcntl.h>

namespace forebay {
namespace {

constexpr int identityFormat = 1;

QString identityPath(const QString& dataDir)
{
    return dataDir + "/identity.json";
}

QString identityCopyPath(const QString& dataDir)
{
    return dataDir + "/identity.copy.json";
}

QByteArray identityText(const DataIdentity& identity)
{
    QJsonObject fields = {{"format", identityFormat},
                          {"id", identity.id},
                          {"key_fingerprint", identity.keyFingerprint},
                          {"uses_postgresql", identity.usesPostgres},
                          {"store_id", identity.storeId},
                          {"used_kafka", identity.usedKafka}};
    fields["checksum"] = QString::fromLatin1(checksum(view(toJsonText(fields))).toHex());
    return QJsonDocument(fields).toJson();
}

QByteArray contentOrNothing(const QString& path)
{
    return QFile::exists(path) ? readFile(path) : QByteArray();
}

DataIdentity identityIn(const QJsonObject& fields)
{
    return {fields["id"].toString(), fields["key_fingerprint"].toString(), fields["uses_postgresql"].toBool(),
            fields["store_id"].toString(), fields["used_kafka"].toBool()};
}

QString lockPath(const QString& dataDir)
{
    return dataDir + "/lock";
}

// A lock of the open file rather than of the process: it can be tested without being taken, also by its own process.
struct flock wholeFileLock()
{
    struct flock lock = {};
    lock.l_type = F_WRLCK;
    lock.l_whence = SEEK_SET;
    return lock;
}

} // namespace

std::optional<DataIdentity> DataIdentity::read(const QString& dataDir)
{
    const QString path = identityPath(dataDir);
    const QJsonObject own = QJsonDocument::fromJson(contentOrNothing(path)).object();
    const QJsonObject copy = QJsonDocument::fromJson(contentOrNothing(identityCopyPath(dataDir))).object();
    if (own["format"].toInt() > identityFormat)
        throw Failure::cannotStart(
            "The data directory " + dataDir +
            " has a format that a newer Forebay wrote. It was left untouched: upgrade this Forebay.");
    for (const QJsonObject& fields : {own, copy}) {
        if (QJsonDocument(fields).toJson() == identityText(identityIn(fields)))
            return identityIn(fields);
    }
    if (own["format"] == identityFormat && !own.contains("checksum")) // as release 1.0.0 wrote it
        return identityIn(own);
    if (QFile::exists(path))
        throw Failure::cannotStart(path + " is damaged, and has no good copy beside it. Restore it from a backup.");
    if (QFile::exists(dataDir + "/spool.db"))
        throw Failure::cannotStart(path + " is missing, though the directory holds data. Restore it from a backup.");
    return std::nullopt;
}

void DataIdentity::write(const QString& dataDir) const
{
    const QByteArray text = identityText(*this);
    for (const QString& path : {identityPath(dataDir), identityCopyPath(dataDir)}) {
        if (contentOrNothing(path) != text)
            replacePrivateFile(path, text);
    }
}

void DataIdentity::requireFits(const Settings& settings, const QString& fingerprint) const
{
    if (fingerprint != keyFingerprint)
        throw Failure::cannotStart(
            QString("The data in %1 was sealed under the key with fingerprint %2, but key_file (%3) holds the key %4. "
                    "Nothing was touched: put the right key in place.")
                .arg(settings.dataDir, keyFingerprint, settings.keyFile, fingerprint));
    if (usesPostgres != settings.usesPostgres())
        throw Failure::cannotStart(
            QString("The data directory %1 belongs to %2. To move to another store, start it as before, run `forebay "
                    "drain`, and then start with a new data_dir.")
                .arg(settings.dataDir, usesPostgres ? "a PostgreSQL store, but database_url is not set"
                                                    : "its own SQLite store, but database_url is set"));
    if (usedKafka && settings.kafkaBrokers.isEmpty())
        throw Failure::cannotStart(
            QString("The data directory %1 has been used with Kafka, but kafka_brokers is not set, so records would go "
                    "to the "
                    "embedded broker. Set kafka_brokers again, or set it to `embedded` if that is what you want.")
                .arg(settings.dataDir));
}

GatewayAddress GatewayAddress::of(const Settings& settings, quint16 port)
{
    const QHostAddress& listened = settings.listenAddress;
    QUrl url;
    url.setScheme(settings.tlsCert.isEmpty() ? "http" : "https");
    url.setHost(listened == QHostAddress::AnyIPv4   ? "127.0.0.1"
                : listened == QHostAddress::AnyIPv6 ? "::1"
                                                    : listened.toString());
    url.setPort(port);
    return {url.toString(), settings.tlsCert};
}

DataDirectoryLock::DataDirectoryLock(const QString& dataDir) : m_file(lockPath(dataDir))
{
    if (!m_file.open(QFile::ReadWrite | QFile::Unbuffered, QFile::ReadOwner | QFile::WriteOwner))
        throw Failure::cannotStart("Cannot write to the data directory " + dataDir + ": " + m_file.errorString() + ".");
    struct flock lock = wholeFileLock();
    if (::fcntl(m_file.handle(), F_OFD_SETLK, &lock) != 0) {
        const std::optional<GatewayAddress> other = runningGateway(dataDir);
        throw Failure::cannotStart(
            QString("The data directory %1 is in use by another Forebay%2. Stop that one, or set another data_dir.")
                .arg(dataDir, other ? ", at " + other->url : QString()));
    }
    // Blanked rather than cut, so that it keeps its block on a disk that is full.
    m_file.write(QByteArray(m_file.size(), ' '));
}

void DataDirectoryLock::announce(const GatewayAddress& address)
{
    m_file.seek(0);
    m_file.write(toJsonText(QJsonObject{{"url", address.url}, {"certificate_file", address.certificateFile}}) + '\n');
}

bool DataDirectoryLock::isHeld(const QString& dataDir)
{
    QFile file(lockPath(dataDir));
    struct flock lock = wholeFileLock();
    return file.open(QFile::ReadOnly) && ::fcntl(file.handle(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::optional<GatewayAddress> DataDirectoryLock::runningGateway(const QString& dataDir)
{
    const QJsonObject fields =
        isHeld(dataDir) ? QJsonDocument::fromJson(readFile(lockPath(dataDir))).object() : QJsonObject();
    if (fields.isEmpty())
        return std::nullopt;
    return GatewayAddress{fields["url"].toString(), fields["certificate_file"].toString()};
}

} // namespace forebay
