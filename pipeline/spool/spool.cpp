#include "spool/spool.h"

#include "core/files.h"
#include "core/limits.h"
#include "spool/commit.h"
#include "spool/idempotency.h"
#include "telemetry/counters.h"

namespace forebay {
namespace {

// Releases wait this long for a commit to ride on.
constexpr auto releaseDelay = 20ms;
// Below this a drained spool keeps its pages, which it will soon need again.
constexpr qint64 keptFreeBytes = 32 * MiB;

} // namespace

Spool::Spool(const Settings& settings, const Sealer& sealer, Counters& counters)
    : m_settings(settings),
      m_sealer(sealer),
      m_counters(counters),
      m_path(settings.dataDir + "/spool.db"),
      m_waiting(Waiting{IntakeQueue(settings.queueCapacity, settings.queueHighWatermark)})
{
    m_worker.call([&] {
        // Where it shares a core, the thread then waits its turn rather than cutting in with a commit for each request.
        const sched_param unused{};
        ::pthread_setschedparam(::pthread_self(), SCHED_BATCH, &unused);
        auto file = std::make_unique<SpoolFile>(m_path, sealer, settings.partitions);
        m_keys = std::make_unique<IdempotencyKeys>(file->database(), limits::idempotencyKeys);
        m_lanes.set(file->lanes());
        m_file = std::move(file);
    });
    m_worker.every(1s, [this] { tidy(); });
}

Spool::~Spool()
{
    m_worker.stop([this] {
        commitWaiting();
        m_keys.reset();
        m_file.reset();
    });
}

void Spool::submit(Submission submission)
{
    const auto records = qint64(submission.records.size());
    qint64 depth = 0;
    const bool queued = m_waiting.change([&](Waiting& waiting) {
        const bool added = waiting.queue.tryAdd(records);
        depth = waiting.queue.depth();
        if (added) {
            waiting.queuedRecords += records;
            waiting.submissions.push_back(std::move(submission));
            m_counters.deepestQueue = std::max(m_counters.deepestQueue.load(), depth);
        }
        return added;
    });
    if (queued) {
        m_commitSoon();
        return;
    }
    log::warning("backpressure_threshold_exceeded", {{"queue_depth", depth}});
    submission.done({.failure = queueSaturated()}); // NOLINT(bugprone-use-after-move): moved only if queued
}

void Spool::store(std::vector<Record> records, Marks marks)
{
    const auto receipt = std::make_shared<std::promise<Receipt>>();
    m_waiting.change([&](Waiting& waiting) {
        waiting.submissions.push_back({std::move(records), std::move(marks), std::nullopt,
                                       [receipt](Receipt given) { receipt->set_value(std::move(given)); }});
    });
    m_commitSoon();
    if (const std::optional<Failure> failure = receipt->get_future().get().failure)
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

void Spool::acknowledge(LaneId lane, Sequence upTo, const std::vector<Record>& refused)
{
    release([&](Releases& releases) {
        releases.acknowledged[lane] = std::max(releases.acknowledged[lane], upTo);
        for (const Record& record : refused)
            releases.refused.push_back(encodeRecords(std::array{&record}));
    });
}

void Spool::reportDamage(const Chunk& chunk)
{
    log::error("spool_chunk_damaged",
               {{"lane", int(chunk.lane)}, {"first", chunk.first}, {"records", chunk.last - chunk.first + 1}});
    release([&](Releases& releases) { releases.damaged.emplace_back(chunk.lane, chunk.last); });
}

void Spool::flush()
{
    m_worker.call([this] { commitWaiting(); });
}

void Spool::commitWaiting()
{
    std::vector<Submission> submissions;
    Releases releases;
    const qint64 queuedRecords = m_waiting.change([&](Waiting& waiting) {
        submissions.swap(waiting.submissions);
        std::swap(releases, waiting.releases);
        return std::exchange(waiting.queuedRecords, 0);
    });
    if (submissions.empty() && releases.isEmpty() && !m_keys->hasExpired(wallClock()))
        return;

    Commit commit(*this, submissions, releases);
    std::optional<Failure> failure;
    try {
        commit.write();
    } catch (const Failure& thrown) {
        log::error("spool_write_failed", {{"error", thrown.message()}});
        failure = Failure::storage("The spool cannot be written, and nothing was stored. " + thrown.message());
        commit.receipts().assign(submissions.size(), {.failure = failure});
    }
    m_keys->settle(!failure);
    m_writeFailure.set(failure);
    if (!failure)
        commit.publish();
    m_mayHaveShrunk = m_mayHaveShrunk || !releases.isEmpty();

    m_waiting.change([&](Waiting& waiting) {
        waiting.queue.remove(queuedRecords);
        if (!failure)
            return;
        // What was to be released is tried again, by tidy() at the latest.
        waiting.releases.acknowledged.merge(releases.acknowledged);
        std::ranges::copy(releases.refused, std::back_inserter(waiting.releases.refused));
        std::ranges::copy(releases.damaged, std::back_inserter(waiting.releases.damaged));
    });
    for (size_t i = 0; i < submissions.size(); ++i)
        submissions[i].done(std::move(commit.receipts()[i]));
}

void Spool::tidy()
{
    // A gateway that reports itself unready gets no traffic, so only a write of its own can show that it has recovered.
    if (m_writeFailure.get()) {
        const Marks probe = {{"write-probe", QByteArray::number(epochMillis(wallClock()))}};
        m_waiting.change(
            [&](Waiting& waiting) { waiting.submissions.push_back({.marks = probe, .done = [](const Receipt&) {}}); });
    }
    commitWaiting();
    // Rewriting the file holds up intake for as long as what it still holds takes to copy.
    if (m_mayHaveShrunk &&
        backlogOf(m_file->lanes(), {LaneKind::Main}).bytes + rejectedBytesIn(m_file->lanes()) < keptFreeBytes / 2) {
        m_mayHaveShrunk = false;
        m_file->database().shrinkIfMostlyFree(freeDiskBytes(m_path) < m_settings.diskReserveBytes ? MiB
                                                                                                  : keptFreeBytes);
    }
}

std::optional<Chunk> Spool::takeFresh(LaneId lane, Sequence after)
{
    return m_tail.change([&](Tail& tail) { return tail.take(lane, after); });
}

Marks Spool::marks(const QString& prefix)
{
    return m_worker.call([&] { return m_file->marks(prefix); });
}

IntakeQueue Spool::queue() const
{
    return m_waiting.with([](const Waiting& waiting) { return waiting.queue; });
}

std::optional<Failure> Spool::obstacle() const
{
    if (std::optional<Failure> failure = m_writeFailure.get())
        return failure;
    // Stands for a request of ordinary size.
    static const std::string ordinaryValue(64 * KiB, ' ');
    return Room(m_settings, lanes(), m_downstream.get(), freeDiskBytes(m_path), wallClock())
        .take({{.value = ordinaryValue}});
}

std::shared_ptr<void> Spool::listen(Listener listener)
{
    const auto entry =
        m_listeners.change([&](std::list<Listener>& all) { return all.insert(all.end(), std::move(listener)); });
    return {nullptr, [this, entry](void*) { m_listeners.change([&](std::list<Listener>& all) { all.erase(entry); }); }};
}

} // namespace forebay
