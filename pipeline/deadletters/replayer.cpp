#include "deadletters/replayer.h"

#include "base/bytes.h"
#include "deadletters/damaged_payloads.h"
#include "sql/row_reader.h"

namespace forebay::deadletters {

// Committed to the spool with a batch's copies.
struct CopiedBatch
{
    QString claim;
    Seqs seqs;
    LetterEventKind event{};
    QString actor;
    QString jobId;
};
BOOST_DESCRIBE_STRUCT(CopiedBatch, (), (claim, seqs, event, actor, jobId))

namespace {

constexpr const char* copiedKey = "replay/copied";
// Users' keys and versions can stand in a detail, so there is no end to the kinds of failure.
constexpr size_t kindsOfFailure = 100;

QString isClaim(const QString& claim)
{
    return "claim = '" + claim + "'"; // made of two UUIDs
}

} // namespace

struct Replayer::Letter
{
    Seq seq = 0;
    RecordId id;
    QByteArray tenant;
    QByteArray source;
    QByteArray peerAddress;
    QByteArray fileId;
    QByteArray copy;
    bool isDamaged = false;
    Verdict verdict;

    void addTo(ReplayCounts& outcome) const
    {
        if (isDamaged) {
            ++outcome.damaged;
            return;
        }
        ReplayCounts own{.passed = verdict.rejection ? 0 : 1, .lastRejection = verdict.rejection};
        if (verdict.rejection)
            own.failures[{verdict.rejection->reason, verdict.rejection->detail}] = 1;
        outcome.add(own);
    }
};

qint64 ReplayCounts::failed() const
{
    qint64 count = damaged;
    for (const auto& [kind, number] : failures)
        count += number;
    return count;
}

void ReplayCounts::add(const ReplayCounts& other)
{
    passed += other.passed;
    damaged += other.damaged;
    for (const auto& [kind, number] : other.failures)
        failures[failures.size() < kindsOfFailure || failures.contains(kind)
                     ? kind
                     : std::pair(kind.first, std::string("other details"))] += number;
    if (other.lastRejection)
        lastRejection = other.lastRejection;
}

std::vector<Replayer::Letter> Replayer::load(const Seqs& seqs, const ReplayOptions& options)
{
    std::vector<Letter> letters;
    Seqs damaged;
    m_store.read([&](Database& database) {
        for (Rows rows = database.query(
                 "SELECT seq, id, tenant_id, source, peer_address, file_id FROM dead_letters WHERE seq IN " +
                 sqlList(seqs) + " ORDER BY seq");
             rows.next();)
            letters.push_back({rows.integer(0), RecordId::fromString(rows.text(1)), rows.bytes(2), rows.bytes(3),
                               rows.bytes(4), rows.bytes(5)});
        forEachPayload(database, m_store.sealer(), seqs, [&](Seq seq, const std::optional<QByteArray>& payload) {
            if (const auto letter = std::ranges::lower_bound(letters, seq, {}, &Letter::seq);
                letter != letters.end() && letter->seq == seq) {
                letter->copy = payload.value_or(QByteArray());
                letter->isDamaged = !payload && !options.edited;
            }
            if (!payload)
                damaged.push_back(seq);
        });
    });
    reportDamagedPayloads(m_store, damaged);

    Gate gate(options.schemas);
    for (Letter& letter : letters) {
        if (letter.isDamaged)
            continue;
        letter.copy = options.edited.value_or(letter.copy);
        if (!options.patch.isEmpty() && letter.copy.startsWith('{') &&
            gate.scanner().scanWhole(view(letter.copy), 0).wellFormed)
            letter.copy = options.patch.applyTo(view(letter.copy));
        letter.verdict = gate.judge(view(letter.copy));
    }
    return letters;
}

ReplayCounts Replayer::dryRun(const Seqs& seqs, const ReplayOptions& options)
{
    ReplayCounts outcome;
    for (const Letter& letter : load(seqs, options))
        letter.addTo(outcome);
    return outcome;
}

Seqs Replayer::claimLetters(const Seqs& seqs, qint64 asOf, const QString& claim)
{
    Seqs claimed;
    m_store.write([&](Database& database) {
        const DeadLetterTable lock(database);
        const QString update = "UPDATE dead_letters SET claim = ? WHERE seq IN " + sqlList(seqs) +
                               " AND state = 'open' AND claim IS NULL AND revision <= ? RETURNING seq";
        for (Rows rows = database.query(update, {claim, asOf}); rows.next();)
            claimed.push_back(rows.integer(0));
    });
    return claimed;
}

Seqs Replayer::copyToSpool(const std::vector<Letter>& letters, const QString& claim, const Event& event)
{
    const QByteArray jobId = event.jobId.toUtf8();
    CopiedBatch mark{claim, {}, event.kind, event.actor, event.jobId};
    std::vector<Record> copies;
    for (const Letter& letter : letters) {
        if (letter.isDamaged || letter.verdict.rejection)
            continue;
        const Origin origin{.tenant = view(letter.tenant),
                            .jobId = view(jobId),
                            .fileId = view(letter.fileId),
                            .source = view(letter.source),
                            .peerAddress = view(letter.peerAddress),
                            .isReplay = true};
        copies.push_back(
            {.id = letter.id, .queryHash = letter.verdict.queryHash, .value = view(letter.copy), .origin = origin});
        mark.seqs.push_back(letter.seq);
    }
    if (!copies.empty())
        m_spool.submitAndWait(std::move(copies), {{copiedKey, protocol::encode(mark)}});
    return mark.seqs;
}

ReplayCounts Replayer::replay(const Seqs& seqs, qint64 asOf, const ReplayOptions& options, const Event& event,
                              const std::function<void(Database&, const ReplayCounts&)>& onResolved)
{
    const std::scoped_lock lock(m_turn);
    settleOldClaim();
    m_mayHoldClaim = true;
    const QString claim = m_dataDirId + '/' + newUuid();
    const std::vector<Letter> letters = load(claimLetters(seqs, asOf, claim), options);
    const Seqs copied = copyToSpool(letters, claim, event);

    ReplayCounts outcome;
    Seqs damaged;
    std::map<std::tuple<Reason, std::string, qint64>, Seqs> failed;
    for (const Letter& letter : letters) {
        letter.addTo(outcome);
        if (letter.isDamaged)
            damaged.push_back(letter.seq);
        else if (const std::optional<Rejection>& rejection = letter.verdict.rejection)
            failed[{rejection->reason, rejection->detail, rejection->position}].push_back(letter.seq);
    }

    m_store.write([&](Database& database) {
        DeadLetterTable table(database);
        table.setState(copied, isClaim(claim), LetterState::Replayed, event);
        for (const auto& [fault, which] : failed) {
            const auto& [reason, detail, position] = fault;
            table.rejectAgain(which, isClaim(claim), {reason, detail, position},
                              {LetterEventKind::ReplayFailed, event.actor, event.jobId});
        }
        if (!damaged.empty()) {
            table.note(damaged, {LetterEventKind::ReplaySkipped, event.actor, event.jobId});
            database.execute("UPDATE dead_letters SET claim = NULL WHERE " + isClaim(claim));
        }
        if (onResolved)
            onResolved(database, outcome);
    });
    m_mayHoldClaim = false;
    return outcome;
}

ReplayCounts Replayer::outcomeOfJob(const QString& jobId)
{
    recover();
    return m_store.read([&](Database& database) {
        ReplayCounts outcome;
        Rows rows = database.query("SELECT event, reason, detail, count(DISTINCT seq) FROM dead_letter_events "
                                   "WHERE job_id = ? AND event IN ('replayed', 'replay_failed', 'replay_skipped') "
                                   "GROUP BY event, reason, detail",
                                   {jobId});
        while (rows.next()) {
            const auto event = columnAs<LetterEventKind>(rows, 0);
            const qint64 count = rows.integer(3);
            if (event == LetterEventKind::Replayed)
                outcome.passed += count;
            else if (event == LetterEventKind::ReplaySkipped)
                outcome.damaged += count;
            else
                outcome.add({.failures = {{{columnAs<Reason>(rows, 1), rows.text(2).toStdString()}, count}}});
        }
        return outcome;
    });
}

void Replayer::forEachReplayedBy(const QString& jobId, const std::function<void(const RecordId&)>& visit)
{
    m_store.read([&](Database& database) {
        Rows rows = database.query("SELECT l.id FROM dead_letter_events e JOIN dead_letters l ON l.seq = e.seq "
                                   "WHERE e.job_id = ? AND e.event = 'replayed'",
                                   {jobId});
        while (rows.next())
            visit(RecordId::fromString(rows.text(0)));
    });
}

void Replayer::recover()
{
    const std::scoped_lock lock(m_turn);
    settleOldClaim();
}

void Replayer::settleOldClaim()
{
    if (!m_mayHoldClaim)
        return;
    const auto mark = protocol::decode<CopiedBatch>(m_spool.progress(copiedKey).value(copiedKey));
    m_store.write([&](Database& database) {
        DeadLetterTable(database).setState(mark.seqs, isClaim(mark.claim), LetterState::Replayed,
                                           {mark.event, mark.actor, mark.jobId});
        database.execute("UPDATE dead_letters SET claim = NULL WHERE claim IS NOT NULL AND claim LIKE ?",
                         {QString(m_dataDirId + "/%")});
    });
    m_mayHoldClaim = false;
}

} // namespace forebay::deadletters
