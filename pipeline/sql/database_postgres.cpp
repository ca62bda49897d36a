// What Database needs of libpq itself.
#include "sql/database.h"

#include "base/limits.h"
#include "config/postgres_url.h"

#include <QSqlDriver>
#include <QSqlError>

#include <libpq-fe.h>

namespace forebay {

std::unique_ptr<Database> Database::openPostgres(const QString& url)
{
    std::unique_ptr<Database> database(new Database("QPSQL", "the PostgreSQL database"));
    QMap<QString, QString> options = {{"connect_timeout", "3"},        {"tcp_user_timeout", "10000"},
                                      {"keepalives_idle", "10"},       {"keepalives_interval", "2"},
                                      {"application_name", "forebay"}, {"target_session_attrs", "read-write"}};
    options.insert(postgresOptionsIn(url).value_or(QMap<QString, QString>()));

    // Qt takes no URL, and turns each semicolon in an option into a space.
    QSqlDatabase& connection = database->m_connection;
    connection.setUserName(options.take("user"));
    connection.setPassword(options.take("password"));
    connection.setDatabaseName(options.take("dbname"));
    QStringList pairs;
    for (auto option = options.cbegin(); option != options.cend(); ++option)
        pairs += option.key() + "='" + QString(option.value()).replace('\\', "\\\\").replace('\'', "\\'") + '\'';
    connection.setConnectOptions(pairs.join(';'));
    database->open();
    // A gateway that freezes in a transaction must not keep its locks from the fleet.
    for (const char* setting : {"statement_timeout = '60s'", "idle_in_transaction_session_timeout = '30s'",
                                "client_min_messages = error", "jit = off"})
        database->execute(QString("SET ") + setting);
    // A plan that was kept while a table was empty would stay as the table grows, until its next ANALYZE.
    database->execute("SET plan_cache_mode = force_custom_plan");
    if (database->texts("SHOW synchronous_commit") == QStringList{"off"})
        database->execute("SET synchronous_commit = on");
    return database;
}

QByteArray SqlValue::inCopyFormat() const
{
    if (m_value.isNull())
        return R"(\N)";
    if (m_isTime)
        return formatTime(fromEpochMillis(m_value.toLongLong())).toLatin1();
    if (m_value.typeId() == QMetaType::QByteArray)
        return R"(\\x)" + m_value.toByteArray().toHex();
    QByteArray text = m_value.toByteArray();
    return text.replace('\\', R"(\\)").replace('\t', R"(\t)").replace('\n', R"(\n)").replace('\r', R"(\r)");
}

// Qt has no COPY, and its statements take a round trip for every few rows. With COPY, the server stores one row while
// the next is written here.
void Database::copyInto(const QString& target, size_t width, const SqlValues& values)
{
    if (values.empty())
        return;
    using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;
    auto* connection = *static_cast<PGconn* const*>(m_connection.driver()->handle().constData());
    bool going =
        PQresultStatus(Result(PQexec(connection, ("COPY " + target + " FROM STDIN").toUtf8()), &PQclear).get()) ==
        PGRES_COPY_IN;
    QByteArray rows;
    for (size_t done = 0; going && done < values.size();) {
        rows += values[done++].inCopyFormat();
        rows += done % width == 0 ? '\n' : '\t';
        if (rows.size() >= 64 * KiB || done == values.size()) {
            going = PQputCopyData(connection, rows.constData(), int(rows.size())) == 1;
            rows.resize(0);
        }
    }
    going = going && PQputCopyEnd(connection, nullptr) == 1 &&
            PQresultStatus(Result(PQgetResult(connection), &PQclear).get()) == PGRES_COMMAND_OK;
    if (!going)
        throw failure(QSqlError({}, PQerrorMessage(connection)));
    Result(PQgetResult(connection), &PQclear).reset(); // libpq ends a command with a null result
}

} // namespace forebay
