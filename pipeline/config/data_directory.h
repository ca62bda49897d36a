#pragma once

#include "config/settings.h"

#include <QFile>

namespace forebay {

// What a data directory remembers of how it was first used. Checked before anything else is touched. Nothing can start
// without it, so it is kept twice, with a checksum: in identity.json and identity.copy.json.
struct DataIdentity
{
    // Drawn once. Jobs and files belong to this, so that gateway_id can change freely.
    QString id;
    QString keyFingerprint;
    bool usesPostgres = false;
    // The id of its PostgreSQL database, once that has been reached.
    QString storeId;
    bool usedKafka = false;

    // Nothing for a directory that holds no data yet.
    static std::optional<DataIdentity> read(const QString& dataDir);
    // Writes identity.json and its copy, skipping one that is up to date.
    void write(const QString& dataDir) const;

    // Throws a Failure, with the way out, if starting with these would lose or divert something.
    void requireFits(const Settings& settings, const QString& fingerprint) const;

    bool operator==(const DataIdentity&) const = default;
};

// Where a running gateway can be reached by commands on the same machine.
struct GatewayAddress
{
    QString url;
    // Its TLS certificate is trusted as it is, since that need not name the loopback address.
    QString certificateFile;

    // `port` is the one that it got, which differs from the setting if that is 0.
    static GatewayAddress of(const Settings& settings, quint16 port);
};

// Holds a data directory for this process. The kernel lets go when the process ends, however it ends.
class DataDirectoryLock
{
public:
    // Throws a Failure if another process holds it.
    explicit DataDirectoryLock(const QString& dataDir);

    void announce(const GatewayAddress& address);

    static bool isHeld(const QString& dataDir);
    // Nothing unless a gateway holds the directory and is listening.
    static std::optional<GatewayAddress> runningGateway(const QString& dataDir);

private:
    QFile m_file;
};

} // namespace forebay
