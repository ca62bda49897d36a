#include "commands/courier.h"

#include "commands/stop_signals.h"
#include "commands/terminal.h"
#include "core/bytes.h"
#include "core/format.h"
#include "core/ids.h"
#include "core/limits.h"

namespace forebay::commands {
namespace {

using capture::HashSource;

// Well under the gateway's queue, so that one sender does not make it turn others away.
constexpr qint64 batchBytes = 3 * MiB;
constexpr size_t batchRecords = 2000;
constexpr qsizetype toldRejections = 20;
constexpr qsizetype listedInJson = 1000;

} // namespace

void Batch::add(const capture::Item& item, const QString& file)
{
    if (m_body.isEmpty())
        m_body.reserve(batchBytes);
    m_places.push_back({m_lines + 1, file, item.line});
    const std::string_view text = view(item.envelope);
    for (size_t at = 0; at != std::string_view::npos; at = text.find('\n', at + 1))
        ++m_lines;
    m_body.append(item.envelope).append('\n');
}

bool Batch::isFullFor(const capture::Item& item) const
{
    return !isEmpty() && (m_body.size() + item.envelope.size() >= batchBytes || m_places.size() >= batchRecords);
}

QString Batch::placeOf(qint64 bodyLine) const
{
    const auto after = std::ranges::upper_bound(m_places, bodyLine, {}, &Place::bodyLine);
    const Place& place = after == m_places.begin() ? *after : *std::prev(after);
    return place.file + ':' + QString::number(place.line);
}

void Account::found(const capture::Item& item, const QString& file)
{
    m_figures.change([&](Figures& figures) {
        ++figures.found;
        if (item.problem.isEmpty()) {
            // Said at once, since a follower has no end at which to say it.
            if (++figures.hashSources[item.hashSource] == 1 &&
                (item.hashSource == HashSource::QueryText || item.hashSource == HashSource::Plan))
                tell(QString("%1:%2: note: no query id, so the fingerprint falls back to the %3, with its literals "
                             "masked. --query-hash sets one; PostgreSQL gives its own with "
                             "compute_query_id = on and VERBOSE.")
                         .arg(file, QString::number(item.line),
                              item.hashSource == HashSource::Plan ? "plan" : "query text"));
            return;
        }
        ++figures.unreadable;
        tell(file + ':' + QString::number(item.line) + ": " + item.problem);
        if (figures.problems.size() < listedInJson)
            figures.problems.append(QJsonObject{{"file", file}, {"line", item.line}, {"message", item.problem}});
    });
}

void Account::failed(const QString& file, const QString& why)
{
    tell(file + ": " + why);
    m_figures.change([&](Figures& figures) {
        ++figures.failures;
        figures.problems.append(QJsonObject{{"file", file}, {"line", QJsonValue()}, {"message", why}});
    });
}

void Account::answered(const Batch& batch, const QJsonObject& reply)
{
    m_figures.change([&](Figures& figures) {
        figures.accepted += reply["accepted"].toInteger();
        figures.rejected += reply["rejected"].toInteger();
        for (const QJsonValue rejection : reply["rejections"].toArray()) {
            const QString place = batch.placeOf(rejection["line"].toInteger());
            if (figures.rejections.size() < toldRejections)
                tell(place + ": rejected, " + rejection["reason"].toString() + ": " +
                     harmless(rejection["detail"].toString()));
            if (figures.rejections.size() < listedInJson)
                figures.rejections.append(QJsonObject{{"file", place.section(':', 0, -2)},
                                                      {"line", place.section(':', -1).toLongLong()},
                                                      {"reason", rejection["reason"]},
                                                      {"detail", rejection["detail"]},
                                                      {"dead_letter_id", rejection["dead_letter_id"]}});
        }
    });
}

qint64 Account::plans() const
{
    return m_figures.with([](const Figures& figures) { return figures.found; });
}

QString Account::brief() const
{
    return m_figures.with([](const Figures& figures) {
        return formatCount(figures.found, "plan") + " found: " + formatCount(figures.accepted) + " accepted, " +
               formatCount(figures.rejected) + " rejected" +
               (figures.unreadable > 0 ? ", " + formatCount(figures.unreadable) + " unreadable." : ".");
    });
}

Exit Account::close(const Invocation& invocation, bool wasDryRun) const
{
    Figures figures = m_figures.get();
    const QJsonObject fingerprints = {{"query_id", figures.hashSources[HashSource::QueryId]},
                                      {"query_text", figures.hashSources[HashSource::QueryText]},
                                      {"plan", figures.hashSources[HashSource::Plan]}};
    if (wasDryRun) // standard output is the envelopes'
        tell(formatCount(figures.found, "plan") + " found, " + formatCount(figures.unreadable) +
             " unreadable. Nothing was sent.");
    else
        invocation.show(
            {{"found", figures.found},
             {"accepted", figures.accepted},
             {"rejected", figures.rejected},
             {"unreadable", figures.unreadable},
             {"fingerprints", fingerprints},
             {"problems", figures.problems},
             {"rejections", figures.rejections}},
            [&] { print(brief() + (figures.rejected > 0 ? " What was rejected is kept: forebay dlq list" : "")); });

    if (figures.failures > 0 || (figures.unreadable > 0 && figures.unreadable == figures.found))
        return Exit::Failed;
    return figures.rejected + figures.unreadable > 0 ? Exit::SomeRejected : Exit::Done;
}

Courier::Courier(const Invocation& invocation, Account& account, std::optional<Millis> patience)
    : m_invocation(invocation), m_account(account), m_patience(patience)
{
}

Courier::~Courier()
{
    m_worker.stop([this] { m_api.reset(); });
}

void Courier::send(Batch batch, const QString& key)
{
    wait();
    const auto task =
        std::make_shared<std::packaged_task<void()>>([this, batch = std::move(batch), key] { deliver(batch, key); });
    m_underWay = task->get_future();
    m_worker.post([task] { (*task)(); });
}

void Courier::wait()
{
    if (m_underWay.valid())
        m_underWay.get();
}

client::Reply Courier::attempt(const client::Request& request)
{
    try {
        if (!m_api)
            m_api = std::make_unique<client::ApiClient>(m_invocation.endpoint());
    } catch (const Failure& failure) {
        return {.failure = failure};
    }
    client::Reply reply = m_api->wait(request);
    m_hasReachedGateway = m_hasReachedGateway || reply.status != 0;
    if (reply.status == 0)
        m_api.reset(); // it may come back on another port
    return reply;
}

void Courier::deliver(const Batch& batch, const QString& key)
{
    const client::Request request{"POST", "plans", {}, batch.body(), {{"Idempotency-Key", key.toLatin1()}}};
    const auto started = Steady::now();
    QString told;
    for (Millis pause = 100ms;; pause = std::min<Millis>(2 * pause, 2s)) {
        const client::Reply reply = attempt(request);
        if (!reply.failure && reply.json().contains("accepted")) {
            m_account.answered(batch, reply.json());
            return;
        }
        const Failure failure = reply.failure.value_or(
            Failure(Status::BadRequest, "not_a_gateway", "The server did not answer as a gateway would."));
        if (failure.code() == "empty_body") // as for "[]"
            return;
        // A gateway that was never there is more likely a wrong address than an outage.
        const bool outOfPatience = m_patience && (!m_hasReachedGateway || Steady::now() - started >= *m_patience);
        if (!failure.worthRetrying() || outOfPatience || StopSignals::received())
            throw Failure(failure);
        if (std::exchange(told, failure.code()) != failure.code())
            tell("Waiting to retry. " + failure.message());
        StopSignals::sleep(std::max(pause, reply.retryAfter));
    }
}

capture::WrapOptions wrapOptionsOf(const Invocation& invocation)
{
    capture::WrapOptions options{invocation.value("query-hash").toLower()};
    if (invocation.has("query-hash") && QueryHash(view(options.queryHash.toUtf8())).isEmpty())
        throw Failure::usage("--query-hash must be 16 to 64 hexadecimal digits.");
    if (invocation.has("log-timezone"))
        options.logZone = QTimeZone(invocation.value("log-timezone").toUtf8());
    if (invocation.has("log-timezone") && !options.logZone.isValid())
        throw Failure::usage("--log-timezone must be a zone's name, such as Europe/Dublin.");
    return options;
}

} // namespace forebay::commands
