#include "sql/postgres_connection.h"

#include "base/failure.h"
#include "base/limits.h"
#include "config/postgres_url.h"

#include <QDateTime>
#include <QScopeGuard>

#include <libpq-fe.h>

#include <deque>
#include <poll.h>
#include <sys/socket.h>

namespace forebay {
namespace {

using PostgresResult = std::unique_ptr<PGresult, std::integral_constant<decltype(&PQclear), &PQclear>>;

// Starts each transaction, and holds to its end. A gateway that freezes in one must not keep its locks from the fleet.
constexpr const char* transactionSettings =
    "SELECT set_config('statement_timeout', '60s', true), "
    "set_config('idle_in_transaction_session_timeout', '30s', true), set_config('jit', 'off', true), "
    "set_config('DateStyle', 'ISO', true), set_config('bytea_output', 'hex', true), "
    "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END; ";

// A little over statement_timeout, for a server or a pooler that does not answer at all.
constexpr Millis statementPatience = 65s;
constexpr Millis pingPatience = 4s;

// From pg_type.
enum TypeOid : Oid { BooleanOid = 16, ByteaOid = 17, TimestampTzOid = 1184 };

// PostgreSQL goes on to quote the statement with its values.
QString firstLineOf(const char* message)
{
    return QString::fromUtf8(message).section('\n', 0, 0).simplified();
}

PGconn* connectTo(const QString& url)
{
    QMap<QString, QString> options = {{"connect_timeout", "3"},        {"tcp_user_timeout", "10000"},
                                      {"keepalives_idle", "10"},       {"keepalives_interval", "2"},
                                      {"application_name", "forebay"}, {"target_session_attrs", "read-write"}};
    options.insert(postgresOptionsIn(url).value_or(QMap<QString, QString>()));
    options.insert("client_encoding", "UTF8");
    QStringList pairs;
    for (auto option = options.cbegin(); option != options.cend(); ++option)
        pairs += option.key() + "='" + QString(option.value()).replace('\\', "\\\\").replace('\'', "\\'") + '\'';
    return PQconnectdb(pairs.join(' ').toUtf8());
}

} // namespace

// Rows come one at a time, so that a large result takes little memory.
class PostgresConnection::Statement final : public Cursor
{
public:
    explicit Statement(PostgresConnection& connection) : m_connection(connection) { connection.m_streaming = this; }

    ~Statement() override
    {
        while (take()) {
        }
    }
    Q_DISABLE_COPY_MOVE(Statement)

    // Passes over the result of transactionSettings. An error of its own, or of the session, is left for next().
    void skipFirstResult()
    {
        PostgresResult result;
        while ((result = take()) && PQresultStatus(result.get()) == PGRES_SINGLE_TUPLE) {
        }
        if (result && PQresultStatus(result.get()) != PGRES_TUPLES_OK)
            m_buffered.push_back(std::move(result));
    }

    // Frees the connection for another statement.
    void bufferRest()
    {
        while (PostgresResult result = receive())
            m_buffered.push_back(std::move(result));
    }

    // The first result shows whether the statement was taken.
    void throwIfRefused()
    {
        if (PostgresResult first = take()) {
            requireSuccess(first);
            m_buffered.push_front(std::move(first));
        }
    }

    bool next() override
    {
        while ((m_row = take())) {
            requireSuccess(m_row);
            if (PQresultStatus(m_row.get()) == PGRES_SINGLE_TUPLE)
                return true;
            m_rowsChanged = QByteArray(PQcmdTuples(m_row.get())).toLongLong();
        }
        return false;
    }

    QVariant value(int column) const override
    {
        if (PQgetisnull(m_row.get(), 0, column) != 0)
            return {};
        const auto text =
            QByteArray::fromRawData(PQgetvalue(m_row.get(), 0, column), PQgetlength(m_row.get(), 0, column));
        switch (PQftype(m_row.get(), column)) {
        case BooleanOid:
            return text == "t";
        case ByteaOid:
            return QByteArray::fromHex(text); // which passes over the leading \x
        case TimestampTzOid:
            return QDateTime::fromString(QString::fromLatin1(text), Qt::ISODateWithMs).toMSecsSinceEpoch();
        default:
            return QString::fromUtf8(text);
        }
    }

    qint64 rowsChanged() const { return m_rowsChanged; }

private:
    PostgresResult receive()
    {
        if (m_connection.m_streaming != this)
            return nullptr;
        m_connection.awaitResult();
        PostgresResult result(PQgetResult(m_connection.m_handle.get()));
        if (!result || PQstatus(m_connection.m_handle.get()) != CONNECTION_OK)
            m_connection.m_streaming = nullptr;
        return result;
    }

    PostgresResult take()
    {
        if (m_buffered.empty())
            return receive();
        PostgresResult first = std::move(m_buffered.front());
        m_buffered.pop_front();
        return first;
    }

    void requireSuccess(const PostgresResult& result)
    {
        if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR)
            m_connection.fail(PQresultErrorMessage(result.get()));
    }

    PostgresConnection& m_connection;
    std::deque<PostgresResult> m_buffered;
    PostgresResult m_row;
    qint64 m_rowsChanged = 0;
};

PostgresConnection::PostgresConnection(const QString& url)
    : m_handle(connectTo(url), &PQfinish), m_patience(statementPatience)
{
    if (PQstatus(m_handle.get()) != CONNECTION_OK)
        throw Failure::storage("Cannot open the PostgreSQL database: " + firstLineOf(PQerrorMessage(m_handle.get())) +
                               ".");
    PQsetNoticeProcessor(m_handle.get(), [](void*, const char*) {}, nullptr);
    if (const QString encoding = PQparameterStatus(m_handle.get(), "server_encoding");
        encoding != "UTF8" && encoding != "SQL_ASCII")
        m_lastCharacter = encoding == "LATIN1" ? 0xFF : 0x7F;
    ping();
}

void PostgresConnection::ping()
{
    m_patience = pingPatience;
    const auto restore = qScopeGuard([this] { m_patience = statementPatience; });
    execute("SELECT 1", {});
}

// When patience ends, so does the connection, which libpq then reports as an error.
void PostgresConnection::awaitResult()
{
    while (PQisBusy(m_handle.get()) != 0) {
        pollfd watched{PQsocket(m_handle.get()), POLLIN, 0};
        if (::poll(&watched, 1, int(m_patience.count())) == 0) {
            m_timedOut = true;
            ::shutdown(watched.fd, SHUT_RDWR);
        }
        if (PQconsumeInput(m_handle.get()) == 0)
            return;
    }
}

PostgresConnection::~PostgresConnection() = default;

bool PostgresConnection::hasFailed()
{
    // The first read takes the server's last message, and the second finds the connection closed.
    return m_failed || PQconsumeInput(m_handle.get()) == 0 || PQconsumeInput(m_handle.get()) == 0;
}

void PostgresConnection::fail(const char* message)
{
    m_failed = true;
    throw Failure::storage("A statement failed on the PostgreSQL database: " +
                           firstLineOf(m_timedOut ? "it does not answer" : message) + ".");
}

// One character that the database cannot hold would fail its statement for good, and all that waits behind it.
QByteArray PostgresConnection::inServerEncoding(const QByteArray& text) const
{
    if (m_lastCharacter == 0xFFFF)
        return text;
    QString narrowed = QString::fromUtf8(text);
    std::ranges::replace_if(narrowed, [this](QChar each) { return each.unicode() > m_lastCharacter; }, QChar('?'));
    return narrowed.toUtf8();
}

// A quoted literal takes its type from its place, as a parameter does. Parameters cannot share a message with
// transactionSettings.
QByteArray PostgresConnection::withValues(const QString& sql, const SqlValues& values)
{
    QByteArray statement;
    bool isQuoted = false;
    for (size_t used = 0; const char each : sql.toUtf8()) {
        isQuoted = isQuoted != (each == '\'');
        if (each != '?' || isQuoted) {
            statement += each;
        } else if (const std::optional<QByteArray> value = values.at(used++).inPostgresText()) {
            const QByteArray text = inServerEncoding(*value);
            const std::unique_ptr<char, decltype(&PQfreemem)> literal(
                PQescapeLiteral(m_handle.get(), text.constData(), size_t(text.size())), &PQfreemem);
            if (!literal)
                fail(PQerrorMessage(m_handle.get()));
            statement += literal.get();
        } else {
            statement += "NULL";
        }
    }
    return statement;
}

std::unique_ptr<PostgresConnection::Statement> PostgresConnection::start(const QString& sql, const SqlValues& values)
{
    if (m_streaming)
        m_streaming->bufferRest();
    // The statements of one message are one transaction, which a BEGIN among them keeps open.
    const bool startsTransaction = PQtransactionStatus(m_handle.get()) == PQTRANS_IDLE;
    const QByteArray message = (startsTransaction ? transactionSettings : "") + withValues(sql, values);
    if (PQsendQuery(m_handle.get(), message) == 0)
        fail(PQerrorMessage(m_handle.get()));
    PQsetSingleRowMode(m_handle.get());
    auto statement = std::make_unique<Statement>(*this);
    if (startsTransaction)
        statement->skipFirstResult();
    statement->throwIfRefused();
    return statement;
}

std::unique_ptr<Cursor> PostgresConnection::query(const QString& sql, const SqlValues& values)
{
    return start(sql, values);
}

qint64 PostgresConnection::execute(const QString& sql, const SqlValues& values)
{
    const std::unique_ptr<Statement> statement = start(sql, values);
    while (statement->next()) {
    }
    return statement->rowsChanged();
}

// Statements would take a round trip for every few rows. With COPY, the server stores one row while the next is written
// here.
void PostgresConnection::copyInto(const QString& target, size_t width, const SqlValues& values)
{
    if (values.empty())
        return;
    if (m_streaming)
        m_streaming->bufferRest();
    PGconn* handle = m_handle.get();
    bool going = PQresultStatus(PostgresResult(PQexec(handle, ("COPY " + target + " FROM STDIN").toUtf8())).get()) ==
                 PGRES_COPY_IN;
    QByteArray rows;
    for (size_t done = 0; going && done < values.size();) {
        const std::optional<QByteArray> value = values[done++].inPostgresText();
        rows += value ? inServerEncoding(*value)
                            .replace('\\', R"(\\)")
                            .replace('\t', R"(\t)")
                            .replace('\n', R"(\n)")
                            .replace('\r', R"(\r)")
                      : R"(\N)";
        rows += done % width == 0 ? '\n' : '\t';
        if (rows.size() >= 64 * KiB || done == values.size()) {
            going = PQputCopyData(handle, rows.constData(), int(rows.size())) == 1;
            rows.resize(0);
        }
    }
    going = going && PQputCopyEnd(handle, nullptr) == 1 &&
            PQresultStatus(PostgresResult(PQgetResult(handle)).get()) == PGRES_COMMAND_OK;
    if (!going)
        fail(PQerrorMessage(handle));
    PostgresResult(PQgetResult(handle)).reset(); // libpq ends a command with a null result
}

} // namespace forebay
