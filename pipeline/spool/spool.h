#pragma once

#include "base/worker.h"
#include "spool/admission.h"
#include "spool/chunk_cache.h"
#include "spool/spool_file.h"

#include <list>

namespace forebay {

class IdempotencyKeys;
struct Counters;

struct IdempotentRequest
{
    QByteArray keyHash;      // SHA-256 of the token and the key
    QByteArray bodyChecksum; // 16 bytes
    QByteArray reply;
    // `reply` without its rejections, stored instead once limits::fullRepliesBytes is used up. Empty if it lists none.
    QByteArray briefReply;
};

struct SubmitResult
{
    // If set, nothing was stored, except after a failed sync, where the message says that the outcome is unknown.
    std::optional<Failure> failure;
    // The request repeats an earlier one, which got this. Nothing was stored again.
    std::optional<QByteArray> firstReply;
};

// All of it is stored, or none.
struct Submission
{
    std::vector<Record> records;
    ProgressEntries progress;
    std::optional<IdempotentRequest> idempotency;
    // Called on the spool's thread, after the sync. What the records point to must live until then.
    std::function<void(SubmitResult)> done;
    // Who is charged for it. Empty for a replay.
    QByteArray source;
    // Set by submit(), for a request.
    bool isInQueue = false;
};

// The one way in. A single thread commits whatever has queued up in one transaction, so that one sync serves many
// requests, and the order of submit() is the order in the lanes. Thread-safe.
class Spool
{
public:
    // Told after each commit, on the spool's thread, of the chunks that it added.
    using Listener = std::function<void(const std::vector<Chunk>&)>;

    Spool(const Settings& settings, const Sealer& sealer, Counters& counters, DamageLog& damageLog);
    ~Spool();
    Q_DISABLE_COPY_MOVE(Spool)

    // For requests, which the intake queue may turn away at once, on the caller's thread.
    void submit(Submission submission);
    // Throws what submit() would answer to even one record, so that a flood is not validated for nothing.
    void refuseIfQueueIsClosedTo(const QByteArray& source) const;
    // For jobs, which pace themselves by waiting. Throws the Failure if the commit was refused or failed.
    void submitAndWait(std::vector<Record> records, ProgressEntries progress, const QByteArray& source = {});

    // Lets go of a lane's records up to `upTo`, with the next commit. `refused` are those among them, now rejected,
    // that become dead letters in the same transaction.
    void acknowledge(LaneId lane, Sequence upTo, const std::vector<Record>& refused = {},
                     std::optional<qint64> brokerOffset = {});
    // For a chunk that does not open. Its records past `after` are lost.
    void reportDamage(const Lane& lane, const Chunk& chunk, Sequence after);
    // Has the file rebuilt.
    [[noreturn]] void throwDamage(const QString& what);
    // Commits what is waiting, and returns after that.
    void flush();

    std::optional<Chunk> takeCached(LaneId lane, Sequence after);
    // From memory, or else as SpoolFile::read() gives it.
    std::optional<Chunk> chunkAfter(const Lane& lane, Sequence after);
    std::vector<Lane> lanes() const { return m_lanes.get(); }
    ProgressEntries progress(const QString& prefix);
    qint64 queueDepth() const;
    SpoolShares shares() const { return m_shares.get(); }
    // Why an ordinary request of valid records, from a source that holds nothing, would be refused now.
    std::optional<Failure> refusalReason() const;
    std::optional<Failure> repairFailure() const { return m_storage.repairFailure(); }

    DownstreamUsage downstream() const { return m_downstream.get(); }
    template <typename Change>
    void changeDownstream(Change change)
    {
        m_downstream.change(change);
    }
    // The listener is called for as long as the result is kept.
    [[nodiscard]] std::shared_ptr<void> listen(Listener listener);

    const Sealer& sealer() const { return m_sealer; }

private:
    struct Releases
    {
        struct Position
        {
            Sequence upTo = 0;
            std::optional<qint64> brokerOffset;
        };

        std::map<LaneId, Position> acknowledged;
        std::vector<QByteArray> refused; // encoded records
        std::vector<std::pair<LaneId, Sequence>> damaged;

        bool isEmpty() const { return acknowledged.empty() && refused.empty() && damaged.empty(); }
    };

    struct Waiting
    {
        IntakeQueue queue;
        std::vector<Submission> submissions;

        Releases releases;
    };

    class Commit;

    void release(const std::function<void(Releases&)>& add);
    void open();
    void repairIfNeeded();
    void commitWaiting();
    std::optional<Failure> tryToWrite(Commit& commit);
    void runMaintenance();

    const Settings& m_settings;
    const Sealer& m_sealer;
    Counters& m_counters;
    DamageLog& m_damageLog;
    LocalDatabase m_storage;

    Guarded<Waiting> m_waiting;
    Guarded<std::vector<Lane>> m_lanes;
    Guarded<ChunkCache> m_chunkCache;
    Guarded<SpoolShares> m_shares;
    Guarded<DownstreamUsage> m_downstream;
    Guarded<std::optional<Failure>> m_writeFailure;
    Guarded<std::list<Listener>> m_listeners;
    Guarded<std::map<LaneId, Sequence>> m_damageReportedUpTo;
    // The size of the largest ordinary request that was refused for lack of space; 0 once it would fit.
    std::atomic<qint64> m_refusedBytes = 0;

    // Only the worker's thread uses these.
    std::unique_ptr<Database> m_database;
    std::unique_ptr<SpoolFile> m_file;
    std::unique_ptr<IdempotencyKeys> m_keys;
    bool m_mayHaveShrunk = true;

    Worker m_worker{"spool"};
    Wakeup m_commitSoon{m_worker, [this] { commitWaiting(); }};
};

} // namespace forebay
