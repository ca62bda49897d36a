#pragma once

#include "base/worker.h"
#include "config/data_directory.h"
#include "crypto/sealer.h"

namespace forebay {

// What a start would find, without changing anything. Throws a Failure if the settings, the key and the data do not fit
// together.
struct ExistingData
{
    // Nothing on a first start.
    std::optional<DataIdentity> identity;
    std::optional<MasterKey> key;

    static ExistingData of(const Settings& settings);
};

// A gateway's directories, key and first token: checked, made where a first start must make them, and held.
class GatewayDirectories
{
public:
    explicit GatewayDirectories(const Settings& settings);

    const MasterKey& key() const { return m_key; }
    DataIdentity identity() const { return m_identity.get(); }
    const QString& firstToken() const { return m_firstToken; }
    bool isFirstStart() const { return !m_existing.identity; }

    // Until this is called, a start that fails leaves the data directory free for another key or store.
    void saveIdentity();
    void bindStore(const QString& storeId);
    void announce(const GatewayAddress& address) { m_lock.announce(address); }

private:
    const Settings& m_settings;
    const ExistingData m_existing;
    DataDirectoryLock m_lock;
    const MasterKey m_key;
    const QString m_firstToken;
    Guarded<DataIdentity> m_identity;
};

} // namespace forebay
