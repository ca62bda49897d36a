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
};
BOOST_DESCRIBE_STRUCT(LocalCopy, (), (format, tokens, schemas))

namespace {

constexpr int copyFormat = 1;
constexpr const char* firstTokenName = "operator";

QString copyPath(const QString& dataDir)
{
    return dataDir + "/shared.json";
}

// Nothing if it is missing, damaged or of another format.
std::optional<LocalCopy> readCopy(const QString& dataDir)
{
    const QString path = copyPath(dataDir);
    const QJsonObject saved = QFile::exists(path) ? protocol::objectIn(readFile(path)) : QJsonObject();
    const auto copy = protocol::decode<LocalCopy>(saved);
    // Every field must have been there: a token whose tenant_id is lost would otherwise reach all tenants.
    const bool isWhole = copy.format == copyFormat && protocol::encodeObject(copy) == saved;
    return isWhole ? std::optional(copy) : std::nullopt;
}

} // namespace

SharedConfig::SharedConfig(Store& store, const QString& dataDir, const QString& firstToken,
                           std::function<void(const SchemaTexts&)> onSchemas)
    : m_store(store),
      m_path(copyPath(dataDir)),
      m_first(std::make_shared<Principal>(
          Principal{sha256(view(firstToken.toUtf8())), firstTokenName, Role::Operator, {}})),
      m_onSchemas(std::move(onSchemas))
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

void SharedConfig::adopt(const LocalCopy& copy)
{
    QHash<QByteArray, std::shared_ptr<const Principal>> principals = {{m_first->tokenHash, m_first}};
    for (const CopiedToken& token : copy.tokens) {
        if (token.role == unknownEnumerator<Role>())
            continue;
        const Principal principal{QByteArray::fromHex(token.hash.toLatin1()), token.name.toUtf8(), token.role,
                                  token.tenantId.value_or("").toUtf8()};
        principals[principal.tokenHash] = std::make_shared<Principal>(principal);
    }
    m_principals.set(principals);

    SchemaTexts texts;
    for (const auto& [version, text] : copy.schemas)
        texts[version] = text.toUtf8();
    m_onSchemas(texts);
}

void SharedConfig::refresh()
{
    const std::scoped_lock lock(m_refreshing);
    LocalCopy copy{copyFormat};
    m_store.read([&](Database& database) {
        copy.tokens = selectAll<CopiedToken>(database, "FROM tokens ORDER BY hash");
        for (Rows rows = database.query("SELECT version, body FROM schemas"); rows.next();)
            copy.schemas[rows.text(0)] = QString::fromUtf8(rows.bytes(1));
    });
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
    tryRefresh();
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
