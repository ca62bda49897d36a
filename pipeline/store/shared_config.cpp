#include "store/shared_config.h"

#include "base/files.h"
#include "base/format.h"
#include "base/json.h"
#include "crypto/ids.h"
#include "crypto/tokens.h"
#include "sql/row_reader.h"

#include <QFile>
#include <QUuid>

namespace forebay {

// A row of the table tokens, as shared.json has it.
struct CopiedToken
{
    QString hash;
    QString name;
    Role role{};
    protocol::Nullable<QString> tenantId;
};
BOOST_DESCRIBE_STRUCT(CopiedToken, (), (hash, name, role, tenantId))

// The file shared.json.
struct LocalCopy
{
    int format = 0;
    std::vector<CopiedToken> tokens;
    std::map<QString, QString> schemas;
    protocol::Optional<SourceRules> rules; // not in format 1
};
BOOST_DESCRIBE_STRUCT(LocalCopy, (), (format, tokens, schemas, rules))

namespace {

constexpr int copyFormat = 2;
constexpr size_t tokensCopiedAtOnce = 200;
constexpr const char* firstTokenName = "operator";

QString copyPath(const QString& dataDir)
{
    return dataDir + "/shared.json";
}

std::shared_ptr<const Principal> principalOf(const CopiedToken& token)
{
    return std::make_shared<Principal>(Principal{QByteArray::fromHex(token.hash.toLatin1()), token.name.toUtf8(),
                                                 token.role, token.tenantId.value_or("").toUtf8()});
}

// Nothing if it is missing, damaged or of another format.
std::optional<LocalCopy> readCopy(const QString& dataDir)
{
    const QString path = copyPath(dataDir);
    const QJsonObject saved = QFile::exists(path) ? protocol::objectIn(readFile(path)) : QJsonObject();
    const auto copy = protocol::decode<LocalCopy>(saved);
    // Every field must have been there: a token whose tenant_id is lost would otherwise reach all tenants.
    const bool isWhole = copy.format >= 1 && copy.format <= copyFormat && protocol::encodeObject(copy) == saved;
    return isWhole ? std::optional(copy) : std::nullopt;
}

} // namespace

SharedConfig::SharedConfig(Store& store, const QString& dataDir, const QString& firstToken, Listeners listeners)
    : m_store(store),
      m_path(copyPath(dataDir)),
      m_first(std::make_shared<Principal>(
          Principal{sha256(view(firstToken.toUtf8())), firstTokenName, Role::Operator, {}})),
      m_listeners(std::move(listeners))
{
    // It is only a copy, so one that cannot be used is rewritten from the store.
    const LocalCopy copy = readCopy(dataDir).value_or(LocalCopy());
    m_savedText = protocol::encode(copy);
    adopt(copy);
}

void SharedConfig::restore(Database& store, const QString& dataDir)
{
    const std::optional<LocalCopy> copy = readCopy(dataDir);
    if (!copy)
        return;
    // The copy has no ids or times, so those of the old rows are kept where they can be.
    QHash<QString, std::pair<QString, Timestamp>> known;
    for (Rows rows = store.query("DELETE FROM tokens RETURNING hash, id, created_at"); rows.next();)
        known[rows.text(0)] = {rows.text(1), rows.time(2).value_or(Timestamp())};
    for (const CopiedToken& token : copy->tokens) {
        const auto [id, createdAt] = known.value(token.hash, {newUuid(), wallClock()});
        store.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?, ?)",
                      {id, token.hash, token.name, token.role, token.tenantId, createdAt});
    }
    store.execute("DELETE FROM schemas");
    for (const auto& [version, text] : copy->schemas)
        store.execute("INSERT INTO schemas VALUES (?, ?)", {version, text.toUtf8()});
}

std::shared_ptr<const Principal> SharedConfig::authenticate(std::string_view token) const
{
    // Only hashes are compared, so the time that it takes tells nothing about a token.
    return m_principals.with([hash = sha256(token)](const auto& principals) { return principals.value(hash); });
}

QHash<QByteArray, std::shared_ptr<const Principal>> SharedConfig::senders() const
{
    QHash<QByteArray, std::shared_ptr<const Principal>> byName;
    for (const std::shared_ptr<const Principal>& principal : m_principals.get()) {
        if (principal->role != Role::Viewer)
            byName.insert(principal->name, principal);
    }
    return byName;
}

// With thousands of tokens, rewriting the copy for each new one would take ever longer. The next poll does it for many.
void SharedConfig::adoptNewToken(const protocol::CreatedToken& created)
{
    if (!m_isSlowToRefresh)
        return tryRefresh();
    const std::scoped_lock lock(m_refreshing);
    const auto principal = principalOf({hashOfToken(created.token), created.name, created.role, created.tenantId});
    m_principals.change([&](auto& principals) { principals.insert(principal->tokenHash, principal); });
    m_savedText.clear();
}

void SharedConfig::adopt(const LocalCopy& copy)
{
    QHash<QByteArray, std::shared_ptr<const Principal>> principals = {{m_first->tokenHash, m_first}};
    for (const CopiedToken& token : copy.tokens) {
        if (token.role == unknownEnumerator<Role>())
            continue;
        const auto principal = principalOf(token);
        principals[principal->tokenHash] = principal;
    }
    m_principals.set(principals);

    SchemaTexts texts;
    for (const auto& [version, text] : copy.schemas)
        texts[version] = text.toUtf8();
    m_listeners.onSchemas(texts);
    m_listeners.onRules(copy.rules.value_or(SourceRules()));
}

void SharedConfig::refresh()
{
    const std::scoped_lock lock(m_refreshing);
    LocalCopy copy{copyFormat};
    m_store.read([&](Database& database) {
        copy.tokens = selectAll<CopiedToken>(database, "FROM tokens ORDER BY hash");
        for (Rows rows = database.query("SELECT version, body FROM schemas"); rows.next();)
            copy.schemas[rows.text(0)] = QString::fromUtf8(rows.bytes(1));
        copy.rules = source_table::readRules(database);
    });
    m_isSlowToRefresh = copy.tokens.size() > tokensCopiedAtOnce;
    const QByteArray text = protocol::encode(copy);
    if (text == m_savedText)
        return;
    adopt(copy); // first, so that a full disk cannot keep a revoked token alive
    replacePrivateFile(m_path, text);
    m_savedText = text;
}

void SharedConfig::tryRefresh()
{
    try {
        refresh();
    } catch (const Failure& failure) {
        log::warning("shared_config_stale", {{"error", failure.message()}});
    }
}

protocol::CreatedToken SharedConfig::createToken(const Actor& actor, const protocol::TokenRequest& request)
{
    protocol::CreatedToken created{{newUuid(), request.name.value_or(""), request.role, request.tenantId, wallClock()},
                                   newToken()};
    if (created.tenantId)
        requireSlug("tenant_id", *created.tenantId);
    if (created.name.isEmpty())
        created.name = nameOf(created.role) + '-' + created.id.left(8);
    if (!QUuid::fromString(requireSlug("name", created.name)).isNull())
        throw Failure::invalid("name", "name may not be a UUID, which would pass for a token's id.");

    m_store.write([&](Database& database) {
        const SqlValues row = {created.id,   hashOfToken(created.token), created.name,
                               created.role, created.tenantId,           created.createdAt};
        if (created.name == firstTokenName ||
            database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row) == 0)
            throw Failure(Status::Conflict, FailureCode::NameTaken,
                          "A token named " + created.name +
                              " exists already. Choose another name, or revoke that one.");
        addAuditEntry(database, actor, "create_token",
                      {{"name", created.name},
                       {"role", nameOf(created.role)},
                       {"tenant_id", textOrNull(created.tenantId.value_or(""))}});
    });
    adoptNewToken(created);
    return created;
}

protocol::List<protocol::Token> SharedConfig::listTokens(protocol::Page page)
{
    return m_store.read([&](Database& database) {
        return selectList<protocol::Token>(database, {"tokens", {}, "created_at, id", page});
    });
}

void SharedConfig::revokeToken(const Actor& actor, const QString& idOrName)
{
    if (idOrName == firstTokenName)
        throw Failure(Status::Conflict, FailureCode::FirstToken,
                      "The first token is not in the store. To replace it, delete the file `token` in config_dir, or "
                      "change operator_token, and restart.");
    m_store.write([&](Database& database) {
        const QStringList names =
            database.texts("DELETE FROM tokens WHERE id = ? OR name = ? RETURNING name", {idOrName, idOrName});
        if (names.isEmpty())
            throw Failure::notFound("token with the id or name " + escapeControls(idOrName));
        source_table::forget(database, names[0]);
        addAuditEntry(database, actor, "revoke_token", {{"name", names[0]}});
    });
    tryRefresh();
}

void SharedConfig::putSchema(const Actor& actor, const QString& version, const QByteArray& text)
{
    m_store.write([&](Database& database) {
        database.execute("INSERT INTO schemas VALUES (?, ?) ON CONFLICT (version) DO UPDATE SET body = excluded.body",
                         {version, text});
        addAuditEntry(database, actor, "put_schema",
                      {{"version", version}, {"sha256", QString::fromLatin1(sha256(view(text)).toHex())}});
    });
    tryRefresh();
}

} // namespace forebay
