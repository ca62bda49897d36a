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
    // Stored in its place when there is no room for the list of rejections. Empty if it has none.
    QByteArray briefReply;
};

struct Receipt
{
    // Nothing was stored, unless it says that this is not known.
    std::optional<Failure> failure;
    // The request repeats an earlier one, which got this. Nothing was stored again.
    std::optional<QByteArray> firstReply;
};

// All of it is stored, or none.
struct Submission
{
    std::vector<Record> records;
    ProgressMarks marks;
    std::optional<IdempotentRequest> idempotency;
    // Called on the spool's thread, after the sync. What the records point to must live until then.
    std::function<void(Receipt)> done;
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
    // For jobs, which pace themselves by waiting. Throws the Failure if nothing was stored.
    void store(std::vector<Record> records, ProgressMarks marks);

    // Lets go of a lane's records up to `upTo`, with the next commit. `refused` are those among them, now rejected,
    // that become dead letters in the same transaction.
    void acknowledge(LaneId lane, Sequence upTo, const std::vector<Record>& refused = {});
    // For a chunk that does not open. Its records past `after` are lost.
    void reportDamage(const Lane& lane, const Chunk& chunk, Sequence after);
    // Has the file rebuilt.
    [[noreturn]] void throwDamage(const QString& what);
    // Commits what is waiting, and returns after that.
    void flush();

    std::optional<Chunk> takeFresh(LaneId lane, Sequence after);
    // From memory, or else as SpoolFile::read() gives it.
    std::optional<Chunk> chunkAfter(const Lane& lane, Sequence after);
    std::vector<Lane> lanes() const { return m_lanes.get(); }
    ProgressMarks marks(const QString& prefix);
    IntakeQueue queue() const;
    // Why an ordinary request of valid records would be refused now, if it would.
    std::optional<Failure> obstacle() const;
    std::optional<Failure> repairFailure() const { return m_storage.repairFailure(); }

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
        std::map<LaneId, Sequence> acknowledged;
        std::vector<QByteArray> refused; // encoded records
        std::vector<std::pair<LaneId, Sequence>> damaged;

        bool isEmpty() const { return acknowledged.empty() && refused.empty() && damaged.empty(); }
    };

    struct Waiting
    {
        IntakeQueue queue;
        std::vector<Submission> submissions;
        qint64 queuedRecords = 0; // of `submissions`, those that `queue` counts
        Releases releases;
    };

    class Commit;

    void release(const std::function<void(Releases&)>& add);
    void open();
    void repairIfNeeded();
    void commitWaiting();
    std::optional<Failure> tryToWrite(Commit& commit);
    void tidy();

    const Settings& m_settings;
    const Sealer& m_sealer;
    Counters& m_counters;
    DamageLog& m_damageLog;
    LocalDatabase m_storage;

    Guarded<Waiting> m_waiting;
    Guarded<std::vector<Lane>> m_lanes;
    Guarded<ChunkCache> m_chunkCache;
    Guarded<DownstreamUsage> m_downstream;
    Guarded<std::optional<Failure>> m_writeFailure;
    Guarded<std::list<Listener>> m_listeners;
    Guarded<std::map<LaneId, Sequence>> m_damageReportedUpTo;
    // Of the last request for which there was no room, until there is.
    std::atomic<qint64> m_refusedBytes = 0;

    // Of the thread only.
    std::unique_ptr<Database> m_database;
    std::unique_ptr<SpoolFile> m_file;
    std::unique_ptr<IdempotencyKeys> m_keys;
    bool m_mayHaveShrunk = true;

    Worker m_worker{"spool"};
    Wakeup m_commitSoon{m_worker, [this] { commitWaiting(); }};
};

} // namespace forebay
