// Most of the store's rows are not sealed, so they are taken as they are found, and what follows from them is
// computed anew. The high-water mark says how many dead letters were open.
#include "store/store_recovery.h"

#include "base/log.h"
#include "config/data_directory.h"
#include "store/shared_config.h"

#include <QDir>

namespace forebay {
namespace {

// The tenant and the dataset of an upload whose own are lost.
constexpr const char* recovered = "recovered";
constexpr const char* countedTotals = "SELECT tenant_id, state, reason, count(*), sum(stored_bytes) FROM dead_letters "
                                      "GROUP BY tenant_id, state, reason";

struct StoreMark
{
    qint64 commits = 0;
    qint64 revision = -1;
    qint64 lastSeq = 0;
    qint64 openLetters = 0;

    static StoreMark in(const HighWaterMark& mark)
    {
        StoreMark found;
        if (mark)
            unpackFields(*mark, found.commits, found.revision, found.lastSeq, found.openLetters);
        return found;
    }
};

// Values that no statement of ours writes, and that would hide their row or stop its reader.
struct InvalidRows
{
    QString table;
    QString repairState;
    QString fixSql;
};

const std::vector<InvalidRows>& wrongRows()
{
    static const std::vector<InvalidRows> all = {
        {"tokens", "role NOT IN ('ingest', 'viewer', 'operator')", "DELETE FROM tokens"},
        {"dead_letters", "state NOT IN ('open', 'replayed', 'discarded')", "UPDATE dead_letters SET state = 'open'"},
        {"jobs",
         "status NOT IN ('PENDING', 'RUNNING', 'SUCCEEDED', 'FAILED', 'CANCELLED') OR job_kind NOT IN "
         "('PARSE_AND_INGEST', 'REPARSE', 'DESCRIBE_PASS', 'RELATION_PASS', 'SAMPLE_REFRESH', 'REPLAY')",
         "DELETE FROM jobs"},
        {"flyquery_callback_outbox", "status NOT IN ('PENDING', 'DELIVERED', 'DEAD')",
         "UPDATE flyquery_callback_outbox SET status = 'DEAD'"},
    };
    return all;
}

qint64 openLettersIn(Database& database)
{
    return database.integer("SELECT sum(letters) FROM dead_letter_totals WHERE state = 'open'");
}

void checkRows(Database& database, const InvalidRows& rows)
{
    if (database.integer("SELECT count(*) FROM " + rows.table + " NOT INDEXED WHERE " + rows.repairState) > 0)
        throw Failure::damaged("Its table " + rows.table + " has a value that was never written.");
}

void checkStore(Database& database, const HighWaterMark& mark, CheckDepth depth)
{
    requireIntact(!mark || database.integer("SELECT total FROM commits") >= StoreMark::in(mark).commits,
                  "It ends before its high-water mark.");
    // These two are copied to shared.json before the first request.
    requireIntegrity(database, "tokens");
    requireIntegrity(database, "schemas");
    checkRows(database, wrongRows().front());
    requireIntact(database.integer("SELECT count(*) FROM dead_letter_clock WHERE revision >= ? AND last_seq >= "
                                   "coalesce((SELECT max(seq) FROM dead_letters), 0)",
                                   {StoreMark::in(mark).revision}) == 1,
                  "Its count of dead letters is wrong.");
    if (depth == CheckDepth::Quick)
        return;

    requireIntegrity(database);
    for (const InvalidRows& rows : wrongRows())
        checkRows(database, rows);
    requireIntact(
        database.integer(QString("SELECT count(*) FROM (SELECT 1 FROM (SELECT * FROM dead_letter_totals WHERE "
                                 "letters <> 0 UNION ALL %1) GROUP BY tenant_id, state, reason, letters "
                                 "HAVING count(*) <> 2)")
                             .arg(countedTotals)) == 0,
        "Its totals of dead letters are wrong.");
}

void copyRows(Database& fresh, PageScanner& damaged)
{
    fresh.execute("DELETE FROM dead_letter_clock");
    std::vector<TableShape> tables;
    for (const QString& name : fresh.texts("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN "
                                           "('sqlite_sequence', 'forebay_format', 'commits')"))
        tables.emplace_back(fresh, name);
    damaged.forEachRow([&](const RawRow& row) {
        const auto table = std::ranges::find_if(tables, [&](const TableShape& each) { return each.matches(row); });
        if (table != tables.end() && !row.isOnFreePage)
            table->insert(fresh, row);
    });
    for (const InvalidRows& rows : wrongRows())
        fresh.execute(rows.fixSql + " WHERE " + rows.repairState);
}

// Returns how many open ones are lost.
qint64 recountDeadLetters(Database& fresh, const HighWaterMark& mark)
{
    const StoreMark known = StoreMark::in(mark);
    const qint64 wereOpen = mark ? known.openLetters : openLettersIn(fresh);
    const qint64 lastSeq = std::max(fresh.integer("SELECT max(seq) FROM dead_letters"),
                                    fresh.integer("SELECT max(last_seq) FROM dead_letter_clock"));
    const qint64 revision = std::max({known.revision, fresh.integer("SELECT max(revision) FROM dead_letters"),
                                      fresh.integer("SELECT max(revision) FROM dead_letter_clock")});
    fresh.execute("DELETE FROM dead_letter_payloads WHERE id / 128 NOT IN (SELECT seq FROM dead_letters)");
    fresh.execute("DELETE FROM dead_letter_events WHERE seq NOT IN (SELECT seq FROM dead_letters)");
    fresh.execute("DELETE FROM dead_letter_totals");
    fresh.execute(QString("INSERT INTO dead_letter_totals ") + countedTotals);
    fresh.execute("DELETE FROM dead_letter_shares");
    fresh.execute("INSERT INTO dead_letter_shares SELECT sum(stored_bytes), source FROM dead_letters WHERE state = "
                  "'open' GROUP BY source");
    fresh.execute("DELETE FROM dead_letter_clock");
    fresh.execute("INSERT INTO dead_letter_clock VALUES (?, ?)", {revision + 1, std::max(lastSeq, known.lastSeq)});
    // The last term covers a file that rolled back: newer letters are lost, though its open count may not have fallen.
    return std::max({qint64(0), wereOpen - openLettersIn(fresh), std::min(wereOpen, known.lastSeq - lastSeq)});
}

// A file that the store does not list would be deleted. Returns how many files are left with no job to send them.
qint64 listUploads(Database& fresh, const QString& dataDir)
{
    const QString dataDirId = DataIdentity::read(dataDir).value_or(DataIdentity()).id;
    for (const char* table : {"jobs", "files"})
        fresh.execute(QString("UPDATE %1 SET holder = ? WHERE holder <> ?").arg(table), {dataDirId, dataDirId});
    // The job that came with the file, if it is left, says whose that is.
    for (const QFileInfo& file : QDir(dataDir + "/uploads").entryInfoList(QDir::Files, QDir::Time | QDir::Reversed))
        fresh.execute(
            R"(
            INSERT OR IGNORE INTO files (id, tenant_id, workspace_id, dataset_id, source, ingested_at, name, size,
                                         stored_bytes, holder, gateway_id, created_at)
            SELECT file.id, coalesce(tenant_id, ?), coalesce(workspace_id, 'default'), coalesce(dataset_id, ?), actor,
                   CASE status WHEN 'SUCCEEDED' THEN finished_at END, '', ?, ?, ?, ?, coalesce(created_at, ?)
            FROM (SELECT ? AS id) file LEFT JOIN jobs ON file_id = file.id AND job_kind = 'PARSE_AND_INGEST'
            ORDER BY seq LIMIT 1)",
            {recovered, recovered, file.size(), file.size(), dataDirId, dataDirId.left(8), wallClock(),
             file.fileName()});
    return fresh.integer("SELECT count(*) FROM files WHERE ingested_at IS NULL AND unreadable_at IS NULL "
                         "AND NOT EXISTS (SELECT 1 FROM jobs WHERE file_id = files.id)");
}

Losses salvageStore(Database& fresh, PageScanner& damaged, const HighWaterMark& mark, const QString& dataDir)
{
    copyRows(fresh, damaged);
    fresh.execute("UPDATE commits SET total = ?", {StoreMark::in(mark).commits + 1});
    SharedConfig::restore(fresh, dataDir);
    return {recountDeadLetters(fresh, mark), listUploads(fresh, dataDir)};
}

} // namespace

RecoveryPolicy storeRecoveryPolicy(const QString& dataDir)
{
    return {.name = StoreName::Store,
            .vacuumMode = Database::VacuumMode::InPlace,
            .readers = 4,
            .check = checkStore,
            .salvage = [dataDir](Database& fresh, PageScanner& damaged, const HighWaterMark& mark) {
                return salvageStore(fresh, damaged, mark, dataDir);
            }};
}

void mendDeadLetterClock(Database& database)
{
    const QString isBehind = "SELECT count(*) FROM dead_letter_clock WHERE last_seq < (SELECT max(seq) FROM "
                             "dead_letters) OR (last_seq + 1) * 128 <= (SELECT max(id) FROM dead_letter_payloads)";
    if (database.integer(isBehind) == 0)
        return;
    database.transaction([&] {
        database.execute("LOCK TABLE dead_letter_clock"); // each writer of dead letters starts with this row
        recountDeadLetters(database, std::nullopt);
    });
    log::warning("dead_letters_recounted");
}

QByteArray countStoreCommit(Database& database, const HighWaterMark& before)
{
    StoreMark mark = StoreMark::in(before);
    mark.commits = database.integer("UPDATE commits SET total = total + 1 RETURNING total");
    if (const qint64 revision = database.integer("SELECT revision FROM dead_letter_clock"); revision != mark.revision)
        mark = {mark.commits, revision, database.integer("SELECT last_seq FROM dead_letter_clock"),
                openLettersIn(database)};
    return packFields(mark.commits, mark.revision, mark.lastSeq, mark.openLetters);
}

} // namespace forebay
