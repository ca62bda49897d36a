#pragma once

#include "sql/cursor.h"
#include "sql/sql_value.h"

#include <memory>
#include <optional>

struct pg_conn;

namespace forebay {

// Keeps no state in the server's session, neither prepared statements nor settings, so that it works behind a pooler in
// transaction mode. That is why it is built on libpq and not on Qt's driver. Every error throws a Failure.
class PostgresConnection
{
public:
    explicit PostgresConnection(const QString& url);
    ~PostgresConnection();
    Q_DISABLE_COPY_MOVE(PostgresConnection)

    // Also if the server has ended the session while it was idle.
    bool hasFailed();
    // Throws if no answer comes within a few seconds. A pooler takes connections also while its server is down.
    void ping();

    // Each `?` outside quotes stands for a value.
    std::unique_ptr<Cursor> query(const QString& sql, const SqlValues& values);
    // Returns the number of rows changed.
    qint64 execute(const QString& sql, const SqlValues& values);
    // `values` are those of one row after another.
    void copyInto(const QString& target, size_t width, const SqlValues& values);

private:
    class Statement;

    std::unique_ptr<Statement> start(const QString& sql, const SqlValues& values);
    void awaitResult();
    QByteArray withValues(const QString& sql, const SqlValues& values);
    QByteArray inServerEncoding(const QByteArray& text) const;
    [[noreturn]] void fail(const char* message);

    std::unique_ptr<pg_conn, void (*)(pg_conn*)> m_handle;
    // The one whose rows are still arriving.
    Statement* m_streaming = nullptr;
    char16_t m_lastCharacter = 0xFFFF;
    Millis m_patience;
    bool m_failed = false;
    bool m_timedOut = false;
};

} // namespace forebay
