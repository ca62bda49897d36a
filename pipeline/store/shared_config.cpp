#include "store/shared_config.h"

#include "base/files.h"
#include "base/format.h"
#include "crypto/ids.h"
#include "crypto/tokens.h"

#include <QFile>
#include <QJsonDocument>
#include <QUuid>

namespace forebay {
namespace {

constexpr int copyFormat = 1;
constexpr const char* firstTokenName = "operator";
constexpr const char* tokenColumns = "id, name, role, tenant_id, created_at";

const QStringList& roleNames()
{
    static const QStringList names = {"ingest", "viewer", "operator"};
    return names;
}

QString copyPath(const QString& dataDir)
{
    return dataDir + "/shared.json";
}

// Empty if it is missing, damaged or of another format.
QJsonObject readCopy(const QString& dataDir)
{
    const QString path = copyPath(dataDir);
    const QJsonObject copy = QFile::exists(path) ? QJsonDocument::fromJson(readFile(path)).object() : QJsonObject();
    const bool isWhole = copy["format"] == copyFormat && copy["tokens"].isArray() &&
                         std::ranges::all_of(copy["tokens"].toArray(), [](const QJsonValue& token) {
                             return roleNames().contains(token["role"].toString()) && !token["tenant_id"].isUndefined();
                         });
    return isWhole ? copy : QJsonObject();
}

} // namespace

QString nameOf(Role role)
{
    return roleNames()[int(role)];
}

Role roleNamed(const QString& name)
{
    if (!roleNames().contains(name))
        throw Failure::invalid("role", "role must be ingest, viewer or operator.");
    return Role(roleNames().indexOf(name));
}

SharedConfig::SharedConfig(Store& store, const QString& dataDir, const QString& firstToken,
                           std::function<void(const SchemaTexts&)> onSchemas)
    : m_store(store),
      m_path(copyPath(dataDir)),
      m_first(std::make_shared<Principal>(
          Principal{sha256(view(firstToken.toUtf8())), firstTokenName, Role::Operator, {}})),
      m_onSchemas(std::move(onSchemas))
{
    // It is only a copy, so one that cannot be used is written anew from the store.
    m_saved = readCopy(dataDir);
    adopt(m_saved);
}

void SharedConfig::restore(Database& store, const QString& dataDir)
{
    const QJsonObject copy = readCopy(dataDir);
    if (copy.isEmpty())
        return;
    // The copy has no ids or times, so those of the old rows are kept where they can be.
    QHash<QString, std::pair<QString, Timestamp>> known;
    for (Rows rows = store.query("DELETE FROM tokens RETURNING hash, id, created_at"); rows.next();)
        known[rows.text(0)] = {rows.text(1), rows.time(2).value_or(Timestamp())};
    for (const QJsonValue token : copy["tokens"].toArray()) {
        const QString hash = token["hash"].toString();
        const auto [id, createdAt] = known.value(hash, {newUuid(), wallClock()});
        store.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?, ?, ?)",
                      {id, hash, token["name"].toString(), token["role"].toString(),
                       SqlValue::textOrNull(token["tenant_id"].toString()), createdAt});
    }
    store.execute("DELETE FROM schemas");
    const QJsonObject schemas = copy["schemas"].toObject();
    for (auto schema = schemas.begin(); schema != schemas.end(); ++schema)
        store.execute("INSERT INTO schemas VALUES (?, ?)", {schema.key(), schema->toString().toUtf8()});
}

std::shared_ptr<const Principal> SharedConfig::authenticate(std::string_view token) const
{
    // Only hashes are compared, so the time that it takes tells nothing about a token.
    return m_principals.with([hash = sha256(token)](const auto& principals) { return principals.value(hash); });
}

void SharedConfig::adopt(const QJsonObject& copy)
{
    QHash<QByteArray, std::shared_ptr<const Principal>> principals = {{m_first->tokenHash, m_first}};
    for (const QJsonValue token : copy["tokens"].toArray()) {
        const QByteArray hash = QByteArray::fromHex(token["hash"].toString().toLatin1());
        principals[hash] = std::make_shared<Principal>(Principal{hash, token["name"].toString().toUtf8(),
                                                                 roleNamed(token["role"].toString()),
                                                                 token["tenant_id"].toString().toUtf8()});
    }
    m_principals.set(principals);

    SchemaTexts texts;
    const QJsonObject schemas = copy["schemas"].toObject();
    for (auto schema = schemas.begin(); schema != schemas.end(); ++schema)
        texts[schema.key()] = schema->toString().toUtf8();
    m_onSchemas(texts);
}

void SharedConfig::refresh()
{
    const std::scoped_lock lock(m_refreshing);
    const QJsonObject copy = m_store.read([](Database& database) {
        QJsonObject schemas;
        for (Rows rows = database.query("SELECT version, body FROM schemas"); rows.next();)
            schemas[rows.text(0)] = QString::fromUtf8(rows.bytes(1));
        return QJsonObject{
            {"format", copyFormat},
            {"tokens", database.jsonRows("SELECT hash, name, role, tenant_id FROM tokens ORDER BY hash")},
            {"schemas", schemas}};
    });
    if (copy == m_saved)
        return;
    adopt(copy); // first, so that a full disk cannot keep a revoked token alive
    replacePrivateFile(m_path, toJsonText(copy));
    m_saved = copy;
}

// The change is made, so its caller must not hear of a failure here.
void SharedConfig::refreshAfterChange()
{
    try {
        refresh();
    } catch (const Failure& failure) {
        log::warning("shared_config_stale", {{"error", failure.message()}});
    }
}

QJsonObject SharedConfig::createToken(const Actor& actor, Role role, QString name, const QString& tenant)
{
    const QString id = newUuid();
    const QString token = newToken();
    name = name.isEmpty() ? nameOf(role) + '-' + id.left(8) : requireSlug("name", name);
    if (!QUuid::fromString(name).isNull())
        throw Failure::invalid("name", "name may not be a UUID, which would pass for a token's id.");
    QJsonObject created = m_store.write([&](Database& database) {
        if (name == firstTokenName ||
            database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                             {id, hashOfToken(token), name, nameOf(role), SqlValue::textOrNull(tenant), wallClock()}) ==
                0)
            throw Failure(Status::Conflict, FailureCode::NameTaken,
                          "A token named " + name + " exists already. Choose another name, or revoke that one.");
        addAuditEntry(database, actor, "create_token",
                      {{"name", name}, {"role", nameOf(role)}, {"tenant_id", textOrNull(tenant)}});
        return database.jsonRows(QString("SELECT %1 FROM tokens WHERE id = ?").arg(tokenColumns), {id})[0].toObject();
    });
    refreshAfterChange();
    created["token"] = token;
    return created;
}

QJsonObject SharedConfig::listTokens(Page page)
{
    return m_store.read([&](Database& database) {
        return Conditions().list(database, "tokens", tokenColumns, "created_at, id", page);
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
    refreshAfterChange();
}

void SharedConfig::putSchema(const Actor& actor, const QString& version, const QByteArray& text)
{
    m_store.write([&](Database& database) {
        database.execute("INSERT INTO schemas VALUES (?, ?) ON CONFLICT (version) DO UPDATE SET body = excluded.body",
                         {version, text});
        addAuditEntry(database, actor, "put_schema",
                      {{"version", version}, {"sha256", QString::fromLatin1(sha256(view(text)).toHex())}});
    });
    refreshAfterChange();
}

} // namespace forebay
