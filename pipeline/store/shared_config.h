#pragma once

#include "store/source_table.h"
#include "store/store.h"

namespace forebay {

using protocol::Role;

// Whom a token stands for.
struct Principal
{
    QByteArray tokenHash;
    QByteArray name;
    Role role = Role::Viewer;
    QByteArray tenant; // empty if the token is not bound to one
};

using SchemaTexts = QMap<QString, QByteArray>;

struct LocalCopy;

// Tokens, schemas and sources' rules, which are kept in the store but read from a copy in the data directory, so that
// they work while the store is away. Thread-safe.
class SharedConfig
{
public:
    // Each is called now, and whenever the copy changes.
    struct Listeners
    {
        std::function<void(const SchemaTexts&)> onSchemas;
        std::function<void(const SourceRules&)> onRules;
    };

    SharedConfig(Store& store, const QString& dataDir, const QString& firstToken, Listeners listeners);

    // Puts the copy's tokens and schemas in a store that is being rebuilt, in place of its own. So no agent loses its
    // token, and no token that was revoked comes back.
    static void restore(Database& store, const QString& dataDir);

    // Null for a token that is not known.
    std::shared_ptr<const Principal> authenticate(std::string_view token) const;
    // By name, those that may send.
    QHash<QByteArray, std::shared_ptr<const Principal>> senders() const;
    // Renews the copy from the store.
    void refresh();
    // Only logs a failure: the copy serves until the store does.
    void tryRefresh();

    protocol::CreatedToken createToken(const Actor& actor, const protocol::TokenRequest& request);
    protocol::List<protocol::Token> listTokens(protocol::Page page);
    void revokeToken(const Actor& actor, const QString& idOrName);
    void putSchema(const Actor& actor, const QString& version, const QByteArray& text);

private:
    void adopt(const LocalCopy& copy);
    void adoptNewToken(const protocol::CreatedToken& created);

    Store& m_store;
    const QString m_path;
    const std::shared_ptr<const Principal> m_first;
    const Listeners m_listeners;
    Guarded<QHash<QByteArray, std::shared_ptr<const Principal>>> m_principals;
    std::mutex m_refreshing;
    QByteArray m_savedText;
    std::atomic<bool> m_isSlowToRefresh = false;
};

} // namespace forebay
