#include "sql/database.h"

#include "base/failure.h"
#include "base/limits.h"

#include <QSqlError>

#include <QSqlDriver>
#include <sqlite3.h>

namespace forebay {
namespace {

constexpr size_t preparedStatements = 128;
// Qt's SQLite driver needs time that grows with the square of a statement's placeholders.
constexpr size_t valuesPerStatement = 256;

QString firstLine(const QSqlError& error)
{
    const QString text = error.databaseText().isEmpty() ? error.driverText() : error.databaseText();
    return text.section('\n', 0, 0).simplified();
}

Failure failureOf(const QString& what, const QSqlError& error, Database::Access access = Database::Access::Read)
{
    const int code = error.nativeErrorCode().toInt();
    const int primary = code & 0xFF;
    // No statement of ours repeats a key, unless the counter or the index that it went by is wrong.
    const bool isDamage = primary == SQLITE_CORRUPT || primary == SQLITE_NOTADB || code == SQLITE_IOERR_READ ||
                          code == SQLITE_IOERR_SHORT_READ || code == SQLITE_CONSTRAINT_UNIQUE ||
                          code == SQLITE_CONSTRAINT_PRIMARYKEY ||
                          (primary == SQLITE_ERROR && access == Database::Access::Inspect);
    return (isDamage ? Failure::damaged : Failure::storage)(what + ": " + firstLine(error) + ".");
}

QString placeholders(const QString& each, size_t count)
{
    return QStringList(qsizetype(count), each).join(',');
}

// The one "%1" of `sql` stands for a list of `each`.
void inPieces(const QString& sql, const QString& each, const SqlValues& list,
              const std::function<void(const QString&, const SqlValues&)>& run)
{
    const auto width = size_t(each.count('?'));
    for (auto at = list.begin(); at != list.end();) {
        // Powers of two, so that few distinct statements are prepared.
        const size_t count = std::bit_floor(std::min(size_t(list.end() - at), valuesPerStatement) / width);
        const auto first = std::exchange(at, at + qsizetype(count * width));
        run(sql.arg(placeholders(each, count)), {first, at});
    }
}

class SqliteCursor final : public Cursor
{
public:
    explicit SqliteCursor(std::shared_ptr<QSqlQuery> query) : m_query(std::move(query)) {}
    ~SqliteCursor() override { m_query->finish(); }
    Q_DISABLE_COPY_MOVE(SqliteCursor)

    bool next() override
    {
        if (m_query->next())
            return true;
        if (m_query->lastError().isValid())
            throw failureOf("Reading from the database failed", m_query->lastError());
        return false;
    }

    QVariant value(int column) const override { return m_query->value(column); }

private:
    std::shared_ptr<QSqlQuery> m_query;
};

} // namespace

std::optional<Timestamp> Rows::time(int column) const
{
    const QVariant value = m_cursor->value(column);
    return value.isNull() ? std::nullopt : std::optional(fromEpochMillis(value.toLongLong()));
}

Database::~Database()
{
    if (m_postgres)
        return;
    m_prepared.clear();
    const QString name = m_connection.connectionName();
    m_connection = QSqlDatabase();
    QSqlDatabase::removeDatabase(name);
}

std::unique_ptr<Database> Database::openPostgres(const QString& url)
{
    std::unique_ptr<Database> database(new Database());
    database->m_postgres.emplace(url);
    return database;
}

std::unique_ptr<Database> Database::openSqlite(const QString& path, Access access, VacuumMode vacuumMode)
{
    const bool writes = access == Access::Write || access == Access::Unjournaled;
    static std::atomic<int> serial = 0;
    if (!QSqlDatabase::isDriverAvailable("QSQLITE"))
        throw Failure::cannotStart("Qt's QSQLITE driver is missing. Install the package libqt6sql6-sqlite.");
    std::unique_ptr<Database> database(new Database());
    database->m_connection = QSqlDatabase::addDatabase("QSQLITE", "forebay-" + QString::number(++serial));
    database->m_access = access;
    database->m_vacuumMode = vacuumMode;
    database->m_connection.setDatabaseName(path);
    database->m_connection.setConnectOptions(writes ? "" : "QSQLITE_OPEN_READONLY");
    if (!database->m_connection.open())
        throw Failure::storage("Cannot open " + path + ": " + firstLine(database->m_connection.lastError()) + ".");
    if (!writes)
        return database;

    const auto set = [&](const QString& pragma) { database->execute("PRAGMA " + pragma); };
    set("page_size = " + QString::number(sqlitePageBytes));
    if (vacuumMode == VacuumMode::InPlace && database->integer("PRAGMA page_count") == 0)
        set("auto_vacuum = INCREMENTAL");
    set(access == Access::Unjournaled ? "journal_mode = OFF" : "journal_mode = WAL");
    set(access == Access::Unjournaled ? "synchronous = OFF" : "synchronous = FULL");
    // What we delete is sealed, so overwriting it would only double the writes.
    set("secure_delete = OFF");
    set("journal_size_limit = " + QString::number(16 * MiB));
    // A page that changes again and again between two checkpoints is copied to the file only once.
    set("wal_autocheckpoint = " + QString::number(12 * MiB / sqlitePageBytes));
    set("cache_size = " + QString::number(-6 * MiB / KiB));
    return database;
}

Failure Database::failure(const QSqlError& error)
{
    m_failed = true;
    m_sqliteError = error.nativeErrorCode().toInt();
    return failureOf("A statement failed on " + m_connection.databaseName(), error, m_access);
}

void Database::commit()
{
    try {
        execute("COMMIT");
    } catch (const Failure& failure) {
        // After these two, the frame that ends the transaction is not whole.
        if (m_sqliteError == SQLITE_FULL || m_sqliteError == SQLITE_IOERR_WRITE)
            throw;
        throw UncertainCommit(failure);
    }
}

void Database::interruptOn(const std::atomic<bool>& stop)
{
    constexpr int instructionsBetweenLooks = 10'000;
    sqlite3_progress_handler(
        *static_cast<sqlite3* const*>(m_connection.driver()->handle().constData()), instructionsBetweenLooks,
        [](void* flag) { return int(static_cast<std::atomic<bool>*>(flag)->load()); },
        const_cast<std::atomic<bool>*>(&stop));
}

// It may fail: a full disk has rolled back already, and so has a server that is gone.
void Database::rollBack()
{
    try {
        if (m_postgres)
            m_postgres->execute("ROLLBACK", {});
        else
            QSqlQuery(m_connection).exec("ROLLBACK");
    } catch (const Failure&) {
        m_failed = true;
    }
}

std::shared_ptr<QSqlQuery> Database::runOnSqlite(const QString& sql, const SqlValues& values)
{
    if (m_prepared.size() >= preparedStatements)
        m_prepared.clear();
    std::shared_ptr<QSqlQuery>& query = m_prepared[sql];
    if (!query || query.use_count() > 1) {
        auto fresh = std::make_shared<QSqlQuery>(m_connection);
        fresh->setForwardOnly(true);
        if (!fresh->prepare(sql))
            throw failure(fresh->lastError());
        query = fresh;
    }
    for (int i = 0; const SqlValue& value : values)
        query->bindValue(i++, value.forSqlite());
    if (!query->exec())
        throw failure(query->lastError());
    return query;
}

Rows Database::query(const QString& sql, const SqlValues& values)
{
    return Rows(m_postgres ? m_postgres->query(sql, values) : std::make_unique<SqliteCursor>(runOnSqlite(sql, values)));
}

qint64 Database::execute(const QString& sql, const SqlValues& values)
{
    if (m_postgres)
        return m_postgres->execute(sql, values);
    const std::shared_ptr<QSqlQuery> query = runOnSqlite(sql, values);
    const qint64 changed = query->numRowsAffected();
    query->finish();
    // A kept statement would otherwise keep its last payload alive.
    for (int i = 0; const SqlValue& value : values) {
        if (value.forSqlite().typeId() == QMetaType::QByteArray)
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

QStringList Database::textsIn(const QString& sql, const SqlValues& list)
{
    QStringList found;
    inPieces(sql, "?", list,
             [&](const QString& statement, const SqlValues& values) { found += texts(statement, values); });
    return found;
}

void Database::insert(const QString& table, const QStringList& columns, const SqlValues& values)
{
    const QString target = table + " (" + columns.join(", ") + ')';
    if (m_postgres)
        m_postgres->copyInto(target, size_t(columns.size()), values);
    else
        inPieces("INSERT INTO " + target + " VALUES %1", '(' + placeholders("?", size_t(columns.size())) + ')', values,
                 [this](const QString& statement, const SqlValues& piece) { execute(statement, piece); });
}

bool Database::shrink(qint64 leastFreeBytes)
{
    constexpr qint64 pagesAtATime = 8 * MiB / sqlitePageBytes;
    constexpr int incremental = 2;
    const qint64 free = integer("PRAGMA freelist_count");
    const bool inPlace = integer("PRAGMA auto_vacuum") == incremental;
    // The time that a rewrite takes, and the room that it needs, grow with the pages in use.
    if (free * sqlitePageBytes < leastFreeBytes || (!inPlace && free < 4 * (integer("PRAGMA page_count") - free)))
        return false;
    if (inPlace) {
        transaction([&] {
            for (qint64 page = 0; page < std::min(free, pagesAtATime); ++page)
                execute("PRAGMA incremental_vacuum(1)"); // Qt runs only a statement's first step
        });
    } else {
        if (m_vacuumMode == VacuumMode::InPlace)
            execute("PRAGMA auto_vacuum = INCREMENTAL"); // a file of format 1 changes over as it is rewritten
        execute("VACUUM");
    }
    execute("PRAGMA wal_checkpoint(TRUNCATE)");
    return inPlace && free > pagesAtATime;
}

} // namespace forebay
