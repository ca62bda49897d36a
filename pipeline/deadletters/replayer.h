// Sends dead letters back through the gate. No transaction spans the store and the spool, so a batch takes three:
//
//   1. Claim in the store. A claimed letter is out of reach of other replays, and of discard.
//   2. Commit the copies to the spool, with a mark that names the claim and the letters copied.
//   3. Resolve them in the store, which ends the claim.
//
// A claim that is found again, after a crash or an outage of the store, is settled by the mark: what it lists was
// copied, and is resolved; the rest was not, and is released. So no letter is lost, and none is sent twice.
#pragma once

#include "deadletters/dead_letter_table.h"
#include "gate/gate.h"
#include "scan/json_text.h"
#include "spool/spool.h"
#include "store/store.h"

namespace forebay::deadletters {

struct ReplayOptions
{
    SchemaSetPtr schemas;
    EnvelopePatch patch;
    // Takes the place of the payload.
    std::optional<QByteArray> edited;
};

struct ReplayCounts
{
    qint64 passed = 0;
    // By reason and detail.
    std::map<std::pair<Reason, std::string>, qint64> failures;
    std::optional<Rejection> lastRejection;
    // Could not be judged, and stay as they are. They count as failed.
    qint64 damaged = 0;

    qint64 failed() const;
    void add(const ReplayCounts& other);
};

// Thread-safe: batches take turns, so a gateway has one claim at most.
class Replayer
{
public:
    // `dataDirId` is the id of the data directory.
    Replayer(Store& store, Spool& spool, QString dataDirId)
        : m_store(store), m_spool(spool), m_dataDirId(std::move(dataDirId))
    {
    }

    // Of `seqs`, takes those that are open, unclaimed and unchanged since `asOf`. `event` names what passes in their
    // histories. `onResolved` runs in the transaction that resolves them.
    ReplayCounts replay(const Seqs& seqs, qint64 asOf, const ReplayOptions& options, const Event& event,
                        const std::function<void(Database&, const ReplayCounts&)>& onResolved = {});
    // What replay() would do. Changes nothing.
    ReplayCounts dryRun(const Seqs& seqs, const ReplayOptions& options);

    // From the letters' histories, which outlast the task that did the work.
    ReplayCounts outcomeOfJob(const QString& jobId);
    void forEachReplayedBy(const QString& jobId, const std::function<void(const RecordId&)>& visit);

    // Settles a claim left over from before, if there may be one.
    void recover();

private:
    struct Letter;

    std::vector<Letter> load(const Seqs& seqs, const ReplayOptions& options);
    // These two return the letters that they took.
    Seqs claimLetters(const Seqs& seqs, qint64 asOf, const QString& claim);
    Seqs copyToSpool(const std::vector<Letter>& letters, const QString& claim, const Event& event);
    void settleOldClaim();

    Store& m_store;
    Spool& m_spool;
    const QString m_dataDirId;
    std::mutex m_turn;
    bool m_mayHoldClaim = true;
};

} // namespace forebay::deadletters
