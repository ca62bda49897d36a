#include "core/database.h"

#include "core/failure.h"
#include "core/limits.h"

#include <QJsonDocument>
#include <QSqlError>
#include <QSqlRecord>
#include <QUrl>
#include <QUrlQuery>

#include <atomic>

namespace forebay {
namespace {

constexpr size_t preparedStatements = 128;
// Qt's SQLite driver needs time that grows with the square of a statement's placeholders.
constexpr size_t valuesPerStatement = 256;

// Only the first line: PostgreSQL goes on to quote the statement with its values.
QString firstLine(const QSqlError& error)
{
    const QString text = error.databaseText().isEmpty() ? error.driverText() : error.databaseText();
    return text.section('\n', 0, 0).simplified();
}

QString placeholders(const QString& each, size_t count)
{
    return QStringList(qsizetype(count), each).join(',');
}

} // namespace

// A NUL would end the statement early on PostgreSQL.
SqlValue::SqlValue(QString text)
    : m_value(text.isNull() ? QString("") : text.replace(QChar::Null, QChar::ReplacementCharacter))
{
}

bool Rows::next()
{
    if (m_query->next())
        return true;
    if (m_query->lastError().isValid())
        throw Failure::storage("Reading from the database failed: " + firstLine(m_query->lastError()) + ".");
    return false;
}

std::optional<qint64> Rows::optionalInteger(int column) const
{
    return isNull(column) ? std::nullopt : std::optional(integer(column));
}

std::optional<Timestamp> Rows::time(int column) const
{
    if (isNull(column))
        return std::nullopt;
    const QVariant value = m_query->value(column);
    return fromEpochMillis(value.typeId() == QMetaType::QDateTime ? value.toDateTime().toMSecsSinceEpoch()
                                                                  : value.toLongLong());
}

QJsonObject Rows::toJson() const
{
    QJsonObject object;
    const QSqlRecord record = m_query->record();
    for (int column = 0; column < record.count(); ++column) {
        const QString name = record.fieldName(column);
        if (isNull(column))
            object.insert(name, QJsonValue());
        else if (name.endsWith("_at"))
            object.insert(name, timeOrNull(time(column)));
        else if (name.endsWith("_json"))
            object.insert(name, QJsonDocument::fromJson(bytes(column)).object());
        else
            object.insert(name, QJsonValue::fromVariant(record.value(column)));
    }
    return object;
}

Database::Database(const QString& driver, QString description)
    : m_description(std::move(description)), m_isPostgres(driver == "QPSQL")
{
    static std::atomic<int> serial = 0;
    if (!QSqlDatabase::isDriverAvailable(driver))
        throw Failure::cannotStart(QString("Qt's %1 driver is missing. Install the package libqt6sql6-%2.")
                                       .arg(driver, m_isPostgres ? "psql" : "sqlite"));
    m_connection = QSqlDatabase::addDatabase(driver, "forebay-" + QString::number(++serial));
}

Database::~Database()
{
    m_prepared.clear();
    const QString name = m_connection.connectionName();
    m_connection = QSqlDatabase();
    QSqlDatabase::removeDatabase(name);
}

void Database::open()
{
    if (!m_connection.open())
        throw Failure::storage("Cannot open " + m_description + ": " + firstLine(m_connection.lastError()) + ".");
}

std::unique_ptr<Database> Database::openSqlite(const QString& path, Access access)
{
    std::unique_ptr<Database> database(new Database("QSQLITE", path));
    database->m_connection.setDatabaseName(path);
    database->m_connection.setConnectOptions(access == Access::Read ? "QSQLITE_OPEN_READONLY" : "");
    database->open();
    if (access == Access::Write) {
        // What we delete is sealed, so overwriting it would only double the writes.
        for (const char* pragma :
             {"page_size = 8192", "journal_mode = WAL", "synchronous = FULL", "secure_delete = OFF"})
            database->execute(QString("PRAGMA ") + pragma);
        database->execute("PRAGMA journal_size_limit = " + QString::number(16 * MiB));
    }
    return database;
}

std::unique_ptr<Database> Database::openPostgres(const QString& url)
{
    std::unique_ptr<Database> database(new Database("QPSQL", "the PostgreSQL database"));
    // Qt passes the database's name on to libpq's key-value form, where a URL is not expanded.
    const QUrl parts(url);
    QMap<QString, QString> options = {{"connect_timeout", "3"},
                                      {"tcp_user_timeout", "10000"},
                                      {"keepalives_idle", "10"},
                                      {"keepalives_interval", "2"},
                                      {"application_name", "forebay"}};
    for (const auto& [name, value] : QUrlQuery(parts).queryItems(QUrl::FullyDecoded))
        options[name] = value;
    QStringList pairs;
    for (auto option = options.cbegin(); option != options.cend(); ++option)
        pairs += option.key() + "='" + QString(option.value()).replace('\\', "\\\\").replace('\'', "\\'") + '\'';

    QSqlDatabase& connection = database->m_connection;
    connection.setHostName(parts.host());
    connection.setPort(parts.port());
    connection.setUserName(parts.userName());
    connection.setPassword(parts.password());
    connection.setDatabaseName(parts.path().mid(1));
    connection.setConnectOptions(pairs.join(';'));
    database->open();
    // A gateway that freezes in a transaction must not keep its locks from the fleet.
    for (const char* setting : {"statement_timeout = '60s'", "idle_in_transaction_session_timeout = '30s'",
                                "client_min_messages = error", "synchronous_commit = on", "jit = off"})
        database->execute(QString("SET ") + setting);
    return database;
}

std::shared_ptr<QSqlQuery> Database::run(const QString& sql, const SqlValues& values)
{
    const auto failure = [this](const QSqlQuery& query) {
        m_failed = true;
        return Failure::storage("A statement failed on " + m_description + ": " + firstLine(query.lastError()) + ".");
    };
    const auto newQuery = [this] {
        auto query = std::make_shared<QSqlQuery>(m_connection);
        query->setForwardOnly(true);
        return query;
    };

    if (m_isPostgres && values.empty()) { // PostgreSQL prepares only queries and changes of data
        auto query = newQuery();
        if (!query->exec(sql))
            throw failure(*query);
        return query;
    }

    if (m_prepared.size() >= preparedStatements)
        m_prepared.clear();
    std::shared_ptr<QSqlQuery>& query = m_prepared[sql];
    if (!query || query.use_count() > 1) {
        auto fresh = newQuery();
        if (!fresh->prepare(sql))
            throw failure(*fresh);
        query = fresh;
    }
    for (int i = 0; const SqlValue& value : values) {
        const bool asDateTime = value.m_isTime && m_isPostgres;
        query->bindValue(i++, asDateTime ? formatTime(fromEpochMillis(value.m_value.toLongLong())) : value.m_value);
    }
    if (!query->exec())
        throw failure(*query);
    return query;
}

Rows Database::query(const QString& sql, const SqlValues& values)
{
    return Rows(run(sql, values));
}

qint64 Database::execute(const QString& sql, const SqlValues& values)
{
    const std::shared_ptr<QSqlQuery> query = run(sql, values);
    const qint64 changed = query->numRowsAffected();
    query->finish();
    // A kept statement would otherwise keep its last payload alive.
    for (int i = 0; const SqlValue& value : values) {
        if (value.m_value.typeId() == QMetaType::QByteArray)
            query->bindValue(i, QVariant());
        ++i;
    }
    return changed;
}

qint64 Database::integer(const QString& sql, const SqlValues& values)
{
    Rows rows = query(sql, values);
    return rows.next() ? rows.integer(0) : 0;
}

QStringList Database::texts(const QString& sql, const SqlValues& values)
{
    QStringList texts;
    for (Rows rows = query(sql, values); rows.next();)
        texts += rows.text(0);
    return texts;
}

QJsonArray Database::jsonRows(const QString& sql, const SqlValues& values)
{
    QJsonArray array;
    for (Rows rows = query(sql, values); rows.next();)
        array.append(rows.toJson());
    return array;
}

void Database::forList(const QString& sql, const SqlValues& before, const SqlValues& list, int width,
                       const std::function<void(const Rows&)>& onRow)
{
    const auto valuesEach = size_t(std::max(width, 1));
    const QString each = width == 0 ? "?" : '(' + placeholders("?", valuesEach) + ')';
    for (size_t at = 0; at < list.size();) {
        // Powers of two, so that few distinct statements are prepared.
        const size_t count = std::bit_floor(std::min(list.size() - at, valuesPerStatement) / valuesEach);
        SqlValues values = before;
        values.insert(values.end(), list.begin() + qsizetype(at), list.begin() + qsizetype(at + count * valuesEach));
        const QString statement = sql.arg(placeholders(each, count));
        if (onRow) {
            for (Rows rows = query(statement, values); rows.next();)
                onRow(rows);
        } else {
            execute(statement, values);
        }
        at += count * valuesEach;
    }
}

Conditions& Conditions::add(const QString& sql, const SqlValues& values)
{
    m_clauses += sql;
    m_values.insert(m_values.end(), values.begin(), values.end());
    return *this;
}

Conditions& Conditions::equals(const QString& column, const QString& value)
{
    return value.isEmpty() ? *this : add(column + " = ?", {value});
}

QJsonObject Conditions::list(Database& database, const QString& table, const QString& columns, const QString& order,
                             Page page, const std::function<QJsonObject(const Rows&)>& toItem) const
{
    QJsonArray items;
    const QString select = "SELECT " + columns + " FROM " + table + where() + "ORDER BY " + order + " LIMIT ? OFFSET ?";
    for (Rows rows = database.query(select, values({}, {page.limit, page.offset})); rows.next();)
        items.append(toItem(rows));
    const bool sawTheEnd = items.size() < page.limit && (!items.isEmpty() || page.offset == 0);
    return page.wrap(items, sawTheEnd ? page.offset + items.size()
                                      : database.integer("SELECT count(*) FROM " + table + where(), m_values));
}

SqlValues Conditions::values(SqlValues before, const SqlValues& after) const
{
    before.insert(before.end(), m_values.begin(), m_values.end());
    before.insert(before.end(), after.begin(), after.end());
    return before;
}

} // namespace forebay
