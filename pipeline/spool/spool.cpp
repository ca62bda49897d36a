#include "spool/spool.h"

#include "base/files.h"
#include "base/format.h"
#include "base/invariant.h"
#include "base/limits.h"
#include "spool/commit.h"
#include "spool/idempotency.h"
#include "spool/spool_recovery.h"
#include "telemetry/counters.h"

#include <QScopeGuard>

namespace forebay {
namespace {

// Releases wait this long for a commit to ride on.
constexpr auto releaseDelay = 20ms;
// Below this a drained spool keeps its pages, which it will soon need again.
constexpr qint64 keptFreeBytes = 32 * MiB;
constexpr qint64 leastOrdinaryRequestBytes = 64 * KiB;

Failure refusedByQueue(const QByteArray& source, qint64 depth)
{
    log::warning("backpressure_threshold_exceeded", {{"queue_depth", depth}, {"source", QString::fromUtf8(source)}});
    return queueSaturated();
}

} // namespace

Spool::Spool(const Settings& settings, const Sealer& sealer, Counters& counters, DamageLog& damageLog)
    : m_settings(settings),
      m_sealer(sealer),
      m_counters(counters),
      m_damageLog(damageLog),
      m_storage(settings.dataDir, sealer, damageLog, spoolRecoveryPolicy(sealer)),
      m_waiting(Waiting{IntakeQueue(settings.queueCapacity, settings.queueHighWatermark)})
{
    m_worker.call([&] {
        // SCHED_BATCH keeps this thread from preempting the listener on a shared core, so more requests share a commit.
        const sched_param unused{};
        ::pthread_setschedparam(::pthread_self(), SCHED_BATCH, &unused);
        try {
            m_storage.start(m_database, [this] { open(); });
        } catch (...) {
            m_database.reset(); // on the thread that opened it
            throw;
        }
    });
    m_worker.every(1s, [this] { runMaintenance(); });
}

Spool::~Spool()
{
    m_worker.stop([this] {
        commitWaiting();
        m_storage.closeReaders();
        m_keys.reset();
        m_file.reset();
        m_database.reset();
    });
}

void Spool::open()
{
    m_keys.reset();
    m_file.reset();
    m_database.reset();
    m_database = m_storage.openWriter();
    m_storage.withDamageDetection([this] {
        m_keys = std::make_unique<IdempotencyKeys>(*m_database, limits::idempotencyKeys);
        m_file = std::make_unique<SpoolFile>(*m_database, m_sealer, m_settings.partitions, m_storage.mark());
    });
    m_storage.setMark(highWaterMarkOf(m_file->lanes()));
    m_lanes.set(m_file->lanes());
}

void Spool::repairIfNeeded()
{
    if (!m_storage.needsRepair())
        return;
    // m_keys and m_file refer to m_database, which a repair closes.
    const auto dropIfClosed = qScopeGuard([this] {
        if (!m_database) {
            m_keys.reset();
            m_file.reset();
        }
    });
    m_storage.repair(m_database);
    open();
}

void Spool::submit(Submission submission)
{
    const auto records = qint64(submission.records.size());
    qint64 depth = 0;
    const bool queued = m_waiting.change([&](Waiting& waiting) {
        const bool added = waiting.queue.tryAdd(submission.source, records);
        depth = waiting.queue.depth();
        if (added) {
            submission.isInQueue = true;
            waiting.submissions.push_back(std::move(submission));
            m_counters.deepestQueue = std::max(m_counters.deepestQueue.load(), depth);
        }
        return added;
    });
    if (queued) {
        m_commitSoon();
        return;
    }
    submission.done(
        {.failure = refusedByQueue(submission.source, depth)}); // NOLINT(bugprone-use-after-move): moved only if queued
}

void Spool::refuseIfQueueIsClosedTo(const QByteArray& source) const
{
    if (!m_waiting.with([&](const Waiting& waiting) { return waiting.queue.allows(source, 1); }))
        throw refusedByQueue(source, queueDepth());
}

void Spool::submitAndWait(std::vector<Record> records, ProgressEntries progress, const QByteArray& source)
{
    const auto result = std::make_shared<std::promise<SubmitResult>>();
    m_waiting.change([&](Waiting& waiting) {
        waiting.submissions.push_back({std::move(records), std::move(progress), std::nullopt,
                                       [result](SubmitResult given) { result->set_value(std::move(given)); }, source});
    });
    m_commitSoon();
    if (const std::optional<Failure> failure = result->get_future().get().failure)
        throw Failure(*failure);
}

void Spool::release(const std::function<void(Releases&)>& add)
{
    const bool isFirst = m_waiting.change([&](Waiting& waiting) {
        const bool wasEmpty = waiting.releases.isEmpty();
        add(waiting.releases);
        return wasEmpty;
    });
    if (isFirst)
        m_worker.after(releaseDelay, [this] { commitWaiting(); });
}

void Spool::acknowledge(LaneId lane, Sequence upTo, const std::vector<Record>& refused,
                        std::optional<qint64> brokerOffset)
{
    release([&](Releases& releases) {
        Releases::Position& position = releases.acknowledged[lane];
        position = {std::max(position.upTo, upTo), brokerOffset ? brokerOffset : position.brokerOffset};
        for (const Record& record : refused)
            releases.refused.push_back(encodeRecords(std::array{&record}));
    });
}

// Reported before the lane lets go of the chunk, so that a crash between the two cannot hide the loss.
void Spool::reportDamage(const Lane& lane, const Chunk& chunk, Sequence after)
{
    const bool isNew = m_damageReportedUpTo.change([&](std::map<LaneId, Sequence>& reported) {
        return std::exchange(reported[lane.id], std::max(reported[lane.id], chunk.last)) < chunk.last;
    });
    if (!isNew)
        return;
    const qint64 records = chunk.last - std::max(after, chunk.first - 1);
    log::error("spool_chunk_damaged", {{"lane", int(lane.id)}, {"first", chunk.first}, {"records", records}});
    // The mirror's records are lost only if the store's lane cannot read them either, and then that lane says so.
    m_damageLog.report({StoreName::Spool,
                        "spool.db: A chunk fails its integrity check. It is kept in the table damaged_chunks.",
                        {.records = lane.kind == LaneKind::DlqTopic ? 0 : records}});
    release([&](Releases& releases) { releases.damaged.emplace_back(chunk.lane, chunk.last); });
}

void Spool::throwDamage(const QString& what)
{
    m_storage.noteFailure(Failure::damaged(what));
    throw Failure::damaged(what);
}

void Spool::flush()
{
    m_worker.call([this] { commitWaiting(); });
}

void Spool::commitWaiting()
{
    std::vector<Submission> submissions;
    Releases releases;
    m_waiting.change([&](Waiting& waiting) {
        submissions.swap(waiting.submissions);
        std::swap(releases, waiting.releases);
    });
    if (submissions.empty() && releases.isEmpty() && !(m_keys && m_keys->hasExpired(IdempotencyKeys::expiryTime())))
        return;

    Commit commit(*this, submissions, releases);
    const std::optional<Failure> failure = tryToWrite(commit);
    m_writeFailure.set(failure);
    m_mayHaveShrunk = m_mayHaveShrunk || !releases.isEmpty();
    if (!failure) {
        try {
            commit.publish();
        } catch (const std::bad_alloc&) { // all is stored, so its senders must still hear of it
            log::error("spool_write_failed", {{"error", "Out of memory after a commit."}});
        }
    }
    requireInvariant(failure || commit.results().size() == submissions.size(), "A submission has no result.");

    m_waiting.change([&](Waiting& waiting) {
        for (const Submission& submission : submissions) {
            if (submission.isInQueue)
                waiting.queue.remove(submission.source, std::ssize(submission.records));
        }
        if (!failure)
            return;
        // What was to be released is tried again, by runMaintenance() at the latest.
        waiting.releases.acknowledged.merge(releases.acknowledged);
        std::ranges::copy(releases.refused, std::back_inserter(waiting.releases.refused));
        std::ranges::copy(releases.damaged, std::back_inserter(waiting.releases.damaged));
    });
    for (size_t i = 0; i < submissions.size(); ++i)
        submissions[i].done(failure ? SubmitResult{.failure = failure} : std::move(commit.results()[i]));
}

std::optional<Failure> Spool::tryToWrite(Commit& commit)
{
    QString error;
    bool isUncertain = false;
    try {
        if (!m_file)
            open();
        m_storage.withDamageDetection([&] { commit.write(); });
        m_storage.setMark(highWaterMarkOf(m_file->lanes()));
    } catch (const UncertainCommit& failure) {
        error = failure.message();
        isUncertain = true;
    } catch (const std::bad_alloc&) {
        error = "The gateway is out of memory.";
    } catch (const std::exception& failure) {
        abortInTestsIfBug(failure);
        error = QString::fromUtf8(failure.what());
    }
    if (m_keys)
        m_keys->endTransaction(error.isEmpty());
    if (error.isEmpty())
        return std::nullopt;
    log::error("spool_write_failed", {{"error", error}});
    return Failure::storage(isUncertain ? "The spool cannot be synced. " + error +
                                              " Send it again under the same Idempotency-Key, and it is stored once."
                                        : "The spool cannot be written, and nothing was stored. " + error);
}

void Spool::runMaintenance()
{
    try {
        repairIfNeeded();
    } catch (const Failure& failure) {
        log::error("repair_failed", {{"error", failure.message()}});
    }
    // A gateway that reports itself unready gets no traffic, so only a write of its own can show that it has recovered.
    if (m_writeFailure.get()) {
        const ProgressEntries probe = {{"write-probe", QByteArray::number(epochMillis(wallClock()))}};
        m_waiting.change([&](Waiting& waiting) {
            waiting.submissions.push_back({.progress = probe, .done = [](const SubmitResult&) {}});
        });
    }
    commitWaiting();
    m_shares.change([all = lanes()](SpoolShares& shares) {
        shares.accepted.shrinkTo(backlogOf(all, {LaneKind::Main}).bytes);
        shares.rejected.shrinkTo(pendingDeadLetterBytes(all));
    });
    if (!refusalReason())
        m_refusedBytes = 0;

    // Rewriting the file holds up intake for as long as what it still holds takes to copy.
    const bool diskIsShort = diskShortfall(m_settings) > 0;
    if (m_file && (std::exchange(m_mayHaveShrunk, false) || diskIsShort)) {
        m_mayHaveShrunk = !diskIsShort && storedBytesIn(m_file->lanes()) >= keptFreeBytes / 2;
        if (!m_mayHaveShrunk)
            m_storage.withDamageDetection([&] {
                m_database->shrink(freeDiskBytes(m_settings.dataDir) < m_settings.diskReserveBytes ? MiB
                                                                                                   : keptFreeBytes);
            });
    }
}

std::optional<Chunk> Spool::chunkAfter(const Lane& lane, Sequence after)
{
    if (std::optional<Chunk> fresh = takeCached(lane.id, after))
        return fresh;
    return m_storage.read([&](Database& database) { return SpoolFile::read(database, m_sealer, lane, after); });
}

std::optional<Chunk> Spool::takeCached(LaneId lane, Sequence after)
{
    return m_chunkCache.change([&](ChunkCache& cache) { return cache.take(lane, after); });
}

ProgressEntries Spool::progress(const QString& prefix)
{
    return m_worker.call([&] {
        if (!m_file)
            open();
        return m_storage.withDamageDetection([&] { return m_file->progress(prefix); });
    });
}

qint64 Spool::queueDepth() const
{
    return m_waiting.with([](const Waiting& waiting) { return waiting.queue.depth(); });
}

std::optional<Failure> Spool::refusalReason() const
{
    if (std::optional<Failure> failure = m_writeFailure.get())
        return failure;
    // Requests of the size that was last refused keep coming, though smaller ones would fit.
    const qint64 ordinaryBytes = std::max(m_refusedBytes.load(), leastOrdinaryRequestBytes);
    return CapacityCheck(m_settings, lanes(), shares(), m_downstream.get(), freeDiskBytes(m_settings.dataDir),
                         wallClock())
        .take("(new)", {.accepted = ordinaryBytes});
}

std::shared_ptr<void> Spool::listen(Listener listener)
{
    const auto entry =
        m_listeners.change([&](std::list<Listener>& all) { return all.insert(all.end(), std::move(listener)); });
    return {nullptr, [this, entry](void*) { m_listeners.change([&](std::list<Listener>& all) { all.erase(entry); }); }};
}

} // namespace forebay
