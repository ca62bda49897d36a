// One SQL connection, to SQLite or PostgreSQL, for use on the thread that opened it.
// Every error throws a Failure, so that no statement runs after one has failed.
#pragma once

#include "base/failure.h"
#include "sql/postgres_connection.h"

#include <QSqlDatabase>
#include <QSqlQuery>

#include <atomic>
#include <memory>
#include <unordered_map>

namespace forebay {

// Ends its statement when destroyed: an open SELECT would hold up SQLite's checkpoints.
class Rows
{
public:
    explicit Rows(std::unique_ptr<Cursor> cursor) : m_cursor(std::move(cursor)) {}

    bool next() { return m_cursor->next(); }
    bool isNull(int column) const { return m_cursor->value(column).isNull(); }
    qint64 integer(int column) const { return m_cursor->value(column).toLongLong(); }
    QString text(int column) const { return m_cursor->value(column).toString(); }
    QByteArray bytes(int column) const { return m_cursor->value(column).toByteArray(); }
    std::optional<Timestamp> time(int column) const;

private:
    std::unique_ptr<Cursor> m_cursor;
};

// A commit that failed after the database may have got all of it, as when the sync fails.
class UncertainCommit : public Failure
{
public:
    explicit UncertainCommit(const Failure& cause)
        : Failure(cause.status(), cause.code(), cause.message() + " It is not known whether the change was stored.")
    {
    }
};

constexpr qint64 sqlitePageBytes = 8192;

class Database
{
public:
    enum class Access {
        Read,
        Write,
        Inspect,     // reads a file that may be damaged, and so takes a missing table or column for damage
        Unjournaled, // writes without a journal or syncs, to a file that counts only once it is complete
    };
    // How a SQLite file that is made now gives its free pages back to the disk.
    enum class VacuumMode {
        WhenNearlyEmpty, // by being rewritten, which costs its commits nothing
        InPlace,
    };

    // Keep to one Write connection a file: SQLite before 3.51.3 can corrupt a WAL that two connections checkpoint.
    static std::unique_ptr<Database> openSqlite(const QString& path, Access access,
                                                VacuumMode vacuumMode = VacuumMode::WhenNearlyEmpty);
    static std::unique_ptr<Database> openPostgres(const QString& url);
    ~Database();
    Q_DISABLE_COPY_MOVE(Database)

    bool isPostgres() const { return m_postgres.has_value(); }
    // Whether a statement has failed, or the server has gone. Such a connection is best replaced.
    bool hasFailed() { return m_postgres ? m_postgres->hasFailed() : m_failed; }
    // For PostgreSQL; see PostgresConnection::ping().
    void ping()
    {
        if (m_postgres)
            m_postgres->ping();
    }
    // Ends a SELECT whose rows the transaction goes on to change. SQLite has one writer, and needs no such lock.
    QString forUpdate(const QString& option = {}) const { return isPostgres() ? " FOR UPDATE " + option : QString(); }

    Rows query(const QString& sql, const SqlValues& values = {});
    // Returns the number of rows changed.
    qint64 execute(const QString& sql, const SqlValues& values = {});
    // The first column of the first row, or 0.
    qint64 integer(const QString& sql, const SqlValues& values = {});
    // The first column of each row.
    QStringList texts(const QString& sql, const SqlValues& values = {});

    // Like texts(), where the one "%1" of `sql` stands for `list`, which may be of any length.
    QStringList textsIn(const QString& sql, const SqlValues& list);
    // Any number of rows, with their values one after another.
    void insert(const QString& table, const QStringList& columns, const SqlValues& values);

    // Gives a SQLite file's free pages back to the disk, if they come to `leastFreeBytes`. Returns whether there are
    // more, since one call does only what is quick.
    bool shrink(qint64 leastFreeBytes);
    // Ends SQLite's running statement with a Failure once `stop` is set. It must outlive the connection.
    void interruptOn(const std::atomic<bool>& stop);

    template <typename Function>
    auto transaction(Function body)
    {
        return within(isPostgres() ? "BEGIN" : "BEGIN IMMEDIATE", body);
    }

    // For reads that must see one state of a SQLite file.
    template <typename Function>
    auto snapshot(Function body)
    {
        return within("BEGIN", body);
    }

private:
    template <typename Function>
    auto within(const char* begin, Function body)
    {
        execute(begin);
        try {
            if constexpr (std::is_void_v<decltype(body())>) {
                body();
                commit();
            } else {
                auto result = body();
                commit();
                return result;
            }
        } catch (...) {
            rollBack();
            throw;
        }
    }

    Database() = default;
    void commit();
    void rollBack();
    Failure failure(const QSqlError& error);
    std::shared_ptr<QSqlQuery> runOnSqlite(const QString& sql, const SqlValues& values);

    std::optional<PostgresConnection> m_postgres;

    // The rest is SQLite's.
    QSqlDatabase m_connection;
    Access m_access = Access::Write;
    VacuumMode m_vacuumMode = VacuumMode::WhenNearlyEmpty;
    bool m_failed = false;
    int m_sqliteError = 0;
    std::unordered_map<QString, std::shared_ptr<QSqlQuery>> m_prepared;
};

} // namespace forebay
