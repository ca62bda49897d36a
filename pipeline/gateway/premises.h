#pragma once

#include "core/data_directory.h"
#include "core/sealer.h"
#include "core/worker.h"

namespace forebay {

// What a start would find, without changing anything. Throws a Failure if the settings, the key and the data do not fit
// together.
struct Survey
{
    // Nothing on a first start.
    std::optional<DataIdentity> identity;
    std::optional<MasterKey> key;

    static Survey of(const Settings& settings);
};

// A gateway's directories, key and first token: checked, made where a first start must make them, and held.
class Premises
{
public:
    explicit Premises(const Settings& settings);

    const MasterKey& key() const { return m_key; }
    DataIdentity identity() const { return m_identity.get(); }
    const QString& firstToken() const { return m_firstToken; }
    bool isFirstStart() const { return !m_survey.identity; }

    // Until this is called, a start that fails leaves the data directory free for another key or store.
    void settle();
    void bindStore(const QString& storeId);
    void announce(const GatewayAddress& address) { m_lock.announce(address); }

private:
    const Settings& m_settings;
    const Survey m_survey;
    DataDirectoryLock m_lock;
    const MasterKey m_key;
    const QString m_firstToken;
    Guarded<DataIdentity> m_identity;
};

} // namespace forebay
