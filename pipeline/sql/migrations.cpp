#include "sql/migrations.h"

#include "base/failure.h"
#include "base/files.h"
#include "crypto/ids.h"

#include <QFile>
#include <QRegularExpression>

namespace forebay {
namespace {

// Any fixed number: gateways that start together take turns on it.
constexpr qint64 migrationLock = 0x666F7265626179;

QString scriptPath(const QString& name, qint64 version)
{
    return QString(":/sql/%1-%2.sql").arg(name).arg(version);
}

struct Stamp
{
    QString id;
    qint64 version = 0;
};

Stamp readStamp(Database& database, const QString& name, const QString& keyFingerprint)
{
    if (database.integer(database.isPostgres()
                             ? "SELECT count(to_regclass('forebay_format'))"
                             : "SELECT count(*) FROM sqlite_master WHERE name = 'forebay_format'") == 0)
        return {};
    Rows rows = database.query("SELECT id, version, key_fingerprint FROM forebay_format");
    if (!rows.next() || rows.integer(1) < 0)
        return {};
    if (rows.integer(1) > 0 && !QFile::exists(scriptPath(name, rows.integer(1))))
        throw Failure(
            Status::Unavailable, FailureCode::NewerFormat,
            QString("The %1 database has format %2, which a newer Forebay wrote. It was left untouched: upgrade this "
                    "Forebay.")
                .arg(name, rows.text(1)));
    if (rows.text(2) != keyFingerprint)
        throw Failure(
            Status::Unavailable, FailureCode::WrongKey,
            QString("The %1 database was sealed under the key with fingerprint %2, but key_file holds the key %3. It "
                    "was left untouched: put the right key in place.")
                .arg(name, rows.text(2), keyFingerprint));
    return {rows.text(0), rows.integer(1)};
}

void runScript(Database& database, QString script)
{
    static const QRegularExpression comment("--[^\n]*");
    const bool postgres = database.isPostgres();
    script.remove(comment)
        .replace("{bytes}", postgres ? "bytea" : "BLOB")
        .replace("{time}", postgres ? "timestamptz" : "INTEGER")
        .replace("{key}", postgres ? "BIGINT PRIMARY KEY" : "INTEGER PRIMARY KEY")
        .replace("{serial}", postgres ? "bigserial PRIMARY KEY" : "INTEGER PRIMARY KEY AUTOINCREMENT");
    for (const QString& statement : script.split(';')) {
        if (!statement.trimmed().isEmpty())
            database.execute(statement.trimmed());
    }
}

void requireFitForTables(Database& database)
{
    Rows found = database.query(
        "SELECT current_setting('server_encoding'), current_user, "
        "coalesce(has_schema_privilege(current_schema(), 'CREATE'), false), coalesce(current_schema(), 'public')");
    found.next();
    if (found.text(0) != "UTF8" && found.text(0) != "SQL_ASCII")
        throw Failure::cannotStart("The PostgreSQL database has the encoding " + found.text(0) +
                                   ", which cannot hold all "
                                   "text. Make one with: CREATE DATABASE forebay ENCODING 'UTF8' TEMPLATE template0.");
    if (found.integer(2) == 0)
        throw Failure::storage(QString("The role %1 may not create tables. Have the database's owner run: "
                                       "GRANT USAGE, CREATE ON SCHEMA %2 TO %1.")
                                   .arg(found.text(1), found.text(3)));
}

QStringList layoutOf(Database& database)
{
    return database.texts("SELECT name FROM sqlite_master WHERE type = 'index' UNION ALL "
                          "SELECT t.name || '.' || c.name || ' ' || c.type || ' ' || c.pk "
                          "FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'");
}

} // namespace

void requireLayout(Database& database, const QString& name)
{
    const qint64 version = database.integer("SELECT version FROM forebay_format");
    if (version < 1)
        throw Failure::damaged("It does not name its format.");
    const auto model = Database::openSqlite(":memory:", Database::Access::Unjournaled);
    for (qint64 step = 1; step <= version; ++step)
        runScript(*model, readTextFile(scriptPath(name, step)));
    const QStringList found = layoutOf(database);
    for (const QString& part : layoutOf(*model)) {
        if (!found.contains(part))
            throw Failure::damaged("It lacks " + part.section(' ', 0, 0) + ".");
    }
}

QString checkFormat(Database& database, const QString& name, const QString& keyFingerprint)
{
    QString id = readStamp(database, name, keyFingerprint).id;
    if (id.isEmpty() && database.isPostgres())
        requireFitForTables(database);
    return id;
}

QString migrate(Database& database, const QString& name, const QString& keyFingerprint)
{
    // Looking first means that an up-to-date database opens on a full disk too.
    if (const Stamp stamp = readStamp(database, name, keyFingerprint);
        !QFile::exists(scriptPath(name, stamp.version + 1)))
        return stamp.id;

    checkFormat(database, name, keyFingerprint);
    return database.transaction([&] {
        if (database.isPostgres())
            database.execute("SELECT pg_advisory_xact_lock(?)", {migrationLock});
        database.execute("CREATE TABLE IF NOT EXISTS forebay_format (id TEXT NOT NULL, version INTEGER NOT NULL, "
                         "key_fingerprint TEXT NOT NULL)");
        Stamp stamp = readStamp(database, name, keyFingerprint);
        if (stamp.id.isEmpty()) {
            stamp.id = newUuid();
            database.execute("INSERT INTO forebay_format VALUES (?, 0, ?)", {stamp.id, keyFingerprint});
        }
        while (QFile::exists(scriptPath(name, stamp.version + 1)))
            runScript(database, readTextFile(scriptPath(name, ++stamp.version)));
        database.execute("UPDATE forebay_format SET version = ?", {stamp.version});
        return stamp.id;
    });
}

} // namespace forebay
