#include "deadletters/dead_letter_table.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "sql/row_reader.h"

#include <QSet>

namespace forebay::deadletters {
namespace {

constexpr qint64 partBytes = MiB;
constexpr qint64 partsPerLetter = 128;

std::string payloadContext(const QString& id, qint64 part)
{
    return "dead-letter/" + id.toStdString() + '/' + std::to_string(part);
}

QString whereOf(const Seqs& seqs)
{
    return " WHERE seq IN " + sqlList(seqs);
}

SqlValue optionalText(std::string_view text)
{
    return SqlValue::textOrNull(textOf(text));
}

} // namespace

QString sqlList(const Seqs& seqs)
{
    QStringList numbers;
    for (const Seq seq : seqs)
        numbers += QString::number(seq);
    return seqs.empty() ? "(0)" : '(' + numbers.join(',') + ')';
}

Totals Totals::read(Database& database)
{
    Totals totals{.revision = database.integer("SELECT revision FROM dead_letter_clock")};
    for (Rows rows = database.query("SELECT state, CAST(sum(letters) AS BIGINT), CAST(sum(stored_bytes) AS BIGINT) "
                                    "FROM dead_letter_totals GROUP BY state");
         rows.next();) {
        const auto state = columnAs<LetterState>(rows, 0);
        if (state == LetterState::Open) {
            totals.open = rows.integer(1);
            totals.openBytes = rows.integer(2);
        } else {
            (state == LetterState::Replayed ? totals.replayed : totals.discarded) = rows.integer(1);
            totals.resolvedBytes += rows.integer(2);
        }
    }
    return totals;
}

Shares readShares(Database& database)
{
    Shares shares;
    for (Rows rows = database.query("SELECT source, stored_bytes FROM dead_letter_shares"); rows.next();)
        shares.add(rows.text(0).toUtf8(), rows.integer(1));
    return shares;
}

SealedRejection SealedRejection::of(const Record& record, const Sealer& sealer)
{
    SealedRejection sealed{&record, record.id.toString(), {}};
    for (qint64 part = 0; part == 0 || part * partBytes < std::ssize(record.value); ++part)
        sealed.sealedParts.push_back(
            sealer.seal(record.value.substr(size_t(part * partBytes), partBytes), payloadContext(sealed.id, part)));
    return sealed;
}

void forEachPayload(Database& database, const Sealer& sealer, const Seqs& seqs,
                    const std::function<void(Seq, const std::optional<QByteArray>&)>& visit)
{
    Seq current = 0;
    qint64 size = 0;
    std::optional<QByteArray> payload;
    const auto finish = [&] {
        if (current != 0)
            visit(current, payload && payload->size() == size ? payload : std::nullopt);
    };
    Rows rows = database.query(
        QString("SELECT l.seq, l.id, p.id, p.sealed, l.size FROM dead_letters l LEFT JOIN dead_letter_payloads p "
                "ON p.id >= l.seq * %1 AND p.id < (l.seq + 1) * %1 WHERE l.seq IN %2 ORDER BY l.seq, p.id")
            .arg(partsPerLetter)
            .arg(sqlList(seqs)));
    while (rows.next()) {
        const std::optional<QByteArray> part =
            sealer.open(view(rows.bytes(3)), payloadContext(rows.text(1), rows.integer(2) % partsPerLetter));
        if (rows.integer(0) == current) {
            payload = payload && part ? std::optional(std::move(payload->append(*part))) : std::nullopt;
            continue;
        }
        finish();
        current = rows.integer(0);
        size = rows.integer(4);
        payload = part;
    }
    finish();
}

DeadLetterTable::DeadLetterTable(Database& database)
    : m_database(database),
      m_revision(database.integer("UPDATE dead_letter_clock SET revision = revision + 1 RETURNING revision"))
{
    // Each statement here goes by a key, but in a flood the planner's statistics lag far behind the table.
    if (database.isPostgres())
        database.execute("SET LOCAL enable_seqscan = off");
}

void DeadLetterTable::add(const std::vector<SealedRejection>& rejections)
{
    SqlValues ids;
    for (const SealedRejection& sealed : rejections)
        ids.emplace_back(sealed.id);
    const QStringList present = m_database.textsIn("SELECT id FROM dead_letters WHERE id IN (%1)", ids);
    QSet<QString> known(present.begin(), present.end());

    const Seq before = m_database.integer("SELECT last_seq FROM dead_letter_clock");
    Seq seq = before;
    SqlValues letters;
    SqlValues parts;
    std::vector<const SealedRejection*> reopened;
    for (const SealedRejection& sealed : rejections) {
        const Record& record = *sealed.record;
        if (known.contains(sealed.id)) {
            if (record.origin.isReplay)
                reopened.push_back(&sealed);
            continue;
        }
        known += sealed.id;
        qint64 stored = limits::deadLetterRowBytes;
        for (qint64 partId = ++seq * partsPerLetter; const QByteArray& part : sealed.sealedParts) {
            parts.insert(parts.end(), {partId++, part});
            stored += part.size();
        }
        const Rejection& rejection = *record.rejection;
        letters.insert(letters.end(),
                       {seq, sealed.id, m_revision, LetterState::Open, textOf(record.origin.tenant), rejection.reason,
                        textOf(rejection.detail), rejection.position, optionalText(record.queryHash.text()),
                        optionalText(rejection.planVersion), textOf(record.origin.source),
                        optionalText(record.origin.peerAddress), optionalText(record.origin.jobId),
                        optionalText(record.origin.fileId), qint64(record.value.size()), stored, record.acceptedAt});
    }
    m_database.insert("dead_letters",
                      {"seq", "id", "revision", "state", "tenant_id", "reason", "detail", "position", "query_hash",
                       "plan_version", "source", "peer_address", "job_id", "file_id", "size", "stored_bytes",
                       "received_at"},
                      letters);
    m_database.insert("dead_letter_payloads", {"id", "sealed"}, parts);
    m_database.execute("UPDATE dead_letter_clock SET last_seq = ?", {seq});
    addToTotals(QString(" WHERE seq BETWEEN %1 AND %2").arg(before + 1).arg(seq), 1);
    for (const SealedRejection* sealed : reopened)
        reopen(*sealed);
}

void DeadLetterTable::reopen(const SealedRejection& sealed)
{
    // The time tells a new refusal from one that is delivered here a second time.
    const Timestamp refusedAt = sealed.record->acceptedAt;
    const Seq seq = m_database.integer("UPDATE dead_letters SET reopened_at = ? WHERE id = ? AND (reopened_at IS NULL "
                                       "OR reopened_at < ?) RETURNING seq",
                                       {refusedAt, sealed.id, refusedAt});
    rejectAgain({seq}, "TRUE", *sealed.record->rejection,
                {LetterEventKind::Reopened, textOf(sealed.record->origin.source), textOf(sealed.record->origin.jobId)});
}

void DeadLetterTable::addEvents(const QString& where, const Event& event, const Rejection* rejection)
{
    m_database.execute("INSERT INTO dead_letter_events (seq, created_at, event, actor, job_id, reason, detail) SELECT "
                       "seq, ?, ?, ?, ?, ?, ? FROM dead_letters" +
                           where,
                       {wallClock(), event.kind, event.actor, SqlValue::textOrNull(event.jobId),
                        rejection ? std::optional(rejection->reason) : std::nullopt,
                        optionalText(rejection ? rejection->detail : "")});
}

void DeadLetterTable::addToTotals(const QString& where, int sign)
{
    const QString add =
        QString("INSERT INTO dead_letter_totals SELECT tenant_id, state, reason, %1 * count(*), %1 * sum(stored_bytes) "
                "FROM dead_letters %2 GROUP BY tenant_id, state, reason "
                "ON CONFLICT (tenant_id, state, reason) DO UPDATE SET letters = dead_letter_totals.letters + "
                "excluded.letters, stored_bytes = dead_letter_totals.stored_bytes + excluded.stored_bytes")
            .arg(QString::number(sign), where);
    m_database.execute(add);
    // The state is made an expression, so that the rows are found by their keys and not through its index.
    m_database.execute(QString("INSERT INTO dead_letter_shares SELECT %1 * sum(stored_bytes), source FROM dead_letters "
                               "%2 AND state || '' = 'open' GROUP BY source ON CONFLICT (source) DO UPDATE SET "
                               "stored_bytes = dead_letter_shares.stored_bytes + excluded.stored_bytes")
                           .arg(QString::number(sign), where));
    // Tenants come and go, and each would leave its rows for ever.
    if (sign > 0)
        return;
    m_database.execute(
        "DELETE FROM dead_letter_shares WHERE stored_bytes = 0 AND source IN (SELECT source FROM dead_letters" + where +
        ')');
    m_database.execute("DELETE FROM dead_letter_totals WHERE letters = 0 AND (tenant_id, state, reason) IN "
                       "(SELECT tenant_id, state, reason FROM dead_letters" +
                       where + ')');
}

void DeadLetterTable::note(const Seqs& seqs, const Event& event)
{
    addEvents(whereOf(seqs), event, nullptr);
}

qint64 DeadLetterTable::change(const Seqs& seqs, const QString& condition,
                               const std::function<void(const QString&)>& apply)
{
    Seqs chosen;
    for (Rows rows = m_database.query("SELECT seq FROM dead_letters" + whereOf(seqs) + " AND " + condition);
         rows.next();)
        chosen.push_back(rows.integer(0));
    if (chosen.empty())
        return 0;
    const QString where = whereOf(chosen);
    addToTotals(where, -1);
    apply(where);
    addToTotals(where, 1);
    return std::ssize(chosen);
}

qint64 DeadLetterTable::setState(const Seqs& seqs, const QString& condition, LetterState state, const Event& event)
{
    return change(seqs, condition, [&](const QString& where) {
        addEvents(where, event, nullptr);
        m_database.execute("UPDATE dead_letters SET state = ?, revision = ?, claim = NULL" + where,
                           {state, m_revision});
    });
}

qint64 DeadLetterTable::rejectAgain(const Seqs& seqs, const QString& condition, const Rejection& rejection,
                                    const Event& event)
{
    return change(seqs, condition, [&](const QString& where) {
        // Until now the row itself has been the record of its first rejection.
        m_database.execute("INSERT INTO dead_letter_events (seq, created_at, event, actor, job_id, reason, detail) "
                           "SELECT seq, received_at, 'rejected', source, job_id, reason, detail FROM dead_letters" +
                           where + " AND replay_attempts = 0");
        addEvents(where, event, &rejection);
        const Reason reason = rejection.reason;
        const QString detail = textOf(rejection.detail);
        m_database.execute("UPDATE dead_letters SET revision = CASE WHEN state = 'open' THEN revision ELSE ? END, "
                           "cause_revision = CASE WHEN reason = ? AND detail = ? THEN cause_revision ELSE ? END, "
                           "state = 'open', claim = NULL, reason = ?, detail = ?, position = ?, replay_attempts = "
                           "replay_attempts + 1" +
                               where,
                           {m_revision, reason, detail, m_revision, reason, detail, rejection.position});
    });
}

qint64 DeadLetterTable::purge(const Seqs& seqs)
{
    return change(seqs, "state <> 'open'", [&](const QString& where) {
        m_database.execute("INSERT INTO purged_discards SELECT file_id, id FROM dead_letters" + where +
                           " AND state = 'discarded' AND EXISTS (SELECT 1 FROM files WHERE files.id = file_id) "
                           "ON CONFLICT DO NOTHING");
        Seqs parts;
        for (Rows rows = m_database.query("DELETE FROM dead_letters" + where + " RETURNING seq, size"); rows.next();) {
            for (qint64 part = 0; part * partBytes <= rows.integer(1); ++part)
                parts.push_back(rows.integer(0) * partsPerLetter + part);
        }
        m_database.execute("DELETE FROM dead_letter_payloads WHERE id IN " + sqlList(parts));
        m_database.execute("DELETE FROM dead_letter_events" + where);
    });
}

} // namespace forebay::deadletters
