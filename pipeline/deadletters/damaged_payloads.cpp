#include "deadletters/damaged_payloads.h"

#include "base/format.h"
#include "base/limits.h"

namespace forebay::deadletters {
namespace {

constexpr int checkedAtOnce = 1000;
constexpr qint64 checkedBytesAtOnce = 8 * MiB;

Seqs notYetReported(Database& database, const Seqs& seqs)
{
    Seqs found;
    for (Rows rows = database.query("SELECT seq FROM dead_letters l WHERE seq IN " + sqlList(seqs) +
                                    " AND NOT EXISTS (SELECT 1 FROM dead_letter_events e WHERE e.seq = l.seq AND "
                                    "e.event = 'found_damaged')");
         rows.next();)
        found.push_back(rows.integer(0));
    return found;
}

} // namespace

Failure payloadDamaged()
{
    return {Status::Internal, FailureCode::PayloadDamaged, "This dead letter's payload is damaged in the store."};
}

void reportDamagedPayloads(Store& store, const Seqs& seqs)
{
    if (seqs.empty())
        return;
    store.write([&](Database& database) {
        DeadLetterTable table(database);
        const Seqs unreported = notYetReported(database, seqs);
        if (unreported.empty())
            return;
        table.note(unreported, {LetterEventKind::FoundDamaged, "forebay"});
        store.damageLog().report(
            {StoreName::Store,
             "The payload of " + formatCount(std::ssize(unreported), "dead letter") + " fails its integrity check.",
             {.records = database.integer("SELECT count(*) FROM dead_letters WHERE state = 'open' AND seq IN " +
                                          sqlList(unreported))}});
    });
}

PayloadCheck checkPayloads(Database& database, const Sealer& sealer, Seq after)
{
    Seqs seqs;
    qint64 bytes = 0;
    for (Rows rows = database.query("SELECT seq, size FROM dead_letters WHERE seq > ? ORDER BY seq LIMIT ?",
                                    {after, checkedAtOnce});
         bytes < checkedBytesAtOnce && rows.next(); bytes += std::min(rows.integer(1), checkedBytesAtOnce))
        seqs.push_back(rows.integer(0));
    if (seqs.empty())
        return {};
    Seqs damaged;
    forEachPayload(database, sealer, seqs, [&](Seq seq, const std::optional<QByteArray>& payload) {
        if (!payload)
            damaged.push_back(seq);
    });
    return {damaged.empty() ? damaged : notYetReported(database, damaged), std::ranges::max(seqs)};
}

} // namespace forebay::deadletters
