#include "spool/commit.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/limits.h"
#include "crypto/crypto.h"
#include "spool/idempotency.h"
#include "telemetry/counters.h"

#include <QScopeGuard>

namespace forebay {

Spool::Commit::Commit(Spool& spool, std::vector<Submission>& submissions, const Releases& releases)
    : m_spool(spool), m_submissions(submissions), m_releases(releases)
{
}

void Spool::Commit::write()
{
    m_byPartition.resize(size_t(m_spool.m_settings.partitions));
    file().transaction([&] {
        applyReleases();
        CapacityCheck capacity(m_spool.m_settings, file().lanes(), m_spool.shares(), m_spool.m_downstream.get(),
                               freeDiskBytes(m_spool.m_settings.dataDir), m_now);
        for (Submission& submission : m_submissions)
            m_results.push_back(admit(submission, capacity));
        m_taken = capacity.taken();
        const qint64 before = backlogOf(file().lanes(), {LaneKind::Main}).bytes;
        appendChunks();
        m_sealedBytes = backlogOf(file().lanes(), {LaneKind::Main}).bytes - before;
        evictOverflow();
        m_spool.m_keys->write(IdempotencyKeys::expiryTime());
    });
}

void Spool::Commit::applyReleases()
{
    for (const auto& [lane, last] : m_releases.damaged)
        file().quarantine(lane, last);
    // These go past the cap on dead letters: they were accepted, and their lane must go on.
    for (const QByteArray& encoded : m_releases.refused) {
        for (Record& record : decodeRecords(view(encoded), 0).value_or(std::vector<Record>())) {
            record.acceptedAt = m_now;
            if (!record.origin.jobId.empty() && !record.origin.isReplay)
                file().countLoss(textOf(record.origin.jobId), Loss::Refused, 1);
            route(m_refused.emplace_back(std::move(record)));
        }
    }
    for (const auto& [lane, position] : m_releases.acknowledged)
        file().acknowledge(lane, position.upTo, position.brokerOffset);
}

SubmitResult Spool::Commit::admit(Submission& submission, CapacityCheck& capacity)
{
    if (const std::optional<IdempotentRequest>& request = submission.idempotency) {
        if (const std::optional<IdempotentRequest> first = m_spool.m_keys->find(request->keyHash, earliestNow())) {
            if (first->bodyChecksum != request->bodyChecksum)
                return {.failure = idempotencyConflict()};
            // The same body with the same counts has the same rejections, unless a schema has changed.
            return {.firstReply = first->reply == request->briefReply ? request->reply : first->reply};
        }
    }
    const BytesNeeded needed = BytesNeeded::of(submission.records);
    if (std::optional<Failure> refusal = capacity.take(submission.source, needed)) {
        if (needed.rejected == 0 && needed.accepted <= limits::ordinaryRequestBytes)
            m_spool.m_refusedBytes = std::max(m_spool.m_refusedBytes.load(), needed.accepted);
        return {.failure = std::move(refusal)};
    }

    for (Record& record : submission.records) {
        record.acceptedAt = m_now;
        route(record);
    }
    file().setProgress(submission.progress);
    if (submission.idempotency)
        m_spool.m_keys->add(*submission.idempotency, submission.source, latestNow());
    return {};
}

void Spool::Commit::route(const Record& record)
{
    if (record.rejection)
        m_rejected.push_back(&record);
    else
        m_byPartition[size_t(partitionOf(record.queryHash.text(), m_spool.m_settings.partitions))].push_back(&record);
}

void Spool::Commit::appendChunks()
{
    const auto append = [&](LaneId lane, RecordSpan records) {
        while (!records.empty()) {
            const RecordSpan leading = leadingRecords(records, limits::chunkBytes);
            Chunk& chunk = m_chunks.emplace_back(file().append(lane, leading));
            records = records.subspan(leading.size());
            // More than the cache would keep is not held until then.
            if ((m_heldBytes += chunk.plain.size()) > limits::chunkCacheBytes)
                chunk.plain.clear();
        }
    };
    for (int partition = 0; const std::vector<const Record*>& records : m_byPartition)
        append(file().laneFor(LaneKind::Main, partition++), records);
    append(file().laneFor(LaneKind::DlqTable), m_rejected);
}

void Spool::Commit::evictOverflow()
{
    if (m_spool.m_settings.spoolWhenFull != WhenFull::EvictOldest || m_chunks.empty())
        return;
    while (backlogOf(file().lanes(), {LaneKind::Main}).bytes > m_spool.m_settings.spoolMaxBytes) {
        const qint64 records = file().evictOldest(m_chunks);
        if (records == 0)
            break;
        m_evicted += records;
    }
}

void Spool::Commit::countDeadLetter(const Record& record)
{
    const Rejection& rejection = *record.rejection;
    const bool byBroker = rejection.reason == Reason::BrokerDispatchFailed;
    ++m_spool.m_counters.deadLetters[size_t(rejection.reason)];
    m_spool.m_counters.rejected += byBroker ? 0 : 1;
    log::write(log::Level::Warning, byBroker ? "broker_dispatch_failed" : "schema_validation_failed", [&] {
        return QJsonObject{{"reason", nameOf(rejection.reason)},
                           {"error", textOf(rejection.detail)},
                           {"payload_hash", QString::fromLatin1(sha256(record.value).toHex())},
                           {"dead_letter_id", record.id.toString()},
                           {"source", textOf(record.origin.source)}};
    });
}

void Spool::Commit::publish()
{
    // Also if memory runs out on the way, or the readers would not learn of these records.
    auto publishLanes = qScopeGuard([this] { m_spool.m_lanes.change([&](auto& lanes) { lanes = file().lanes(); }); });
    Counters& counters = m_spool.m_counters;
    const auto now = Steady::now();
    for (int partition = 0; const std::vector<const Record*>& records : m_byPartition) {
        counters.accepted += qint64(records.size());
        if (!records.empty())
            counters.traffic.add(partition, now, records);
        ++partition;
    }
    for (size_t i = 0; i < m_submissions.size(); ++i) {
        if (!m_submissions[i].source.isEmpty() && !m_results[i].failure && !m_results[i].firstReply)
            counters.sources.countStored(m_submissions[i].source, m_submissions[i].records, now);
    }
    for (const Record* record : m_rejected)
        countDeadLetter(*record);
    m_spool.m_shares.change([&](SpoolShares& shares) {
        shares.accepted.add(m_taken.accepted,
                            double(m_sealedBytes) / double(std::max<qint64>(1, m_taken.accepted.total())));
        shares.rejected.add(m_taken.rejected);
    });
    counters.evicted += m_evicted;
    if (m_evicted > 0)
        log::error("spool_evicted", {{"records", m_evicted}, {"total", counters.evicted.load()}});

    m_spool.m_chunkCache.change([&](ChunkCache& cache) {
        for (const Chunk& chunk : m_chunks) {
            if (chunk.plain.isEmpty())
                continue;
            for (const Lane& reader : file().readersOf(chunk.lane))
                cache.add({reader.id, chunk.first, chunk.last, chunk.plain});
        }
    });
    publishLanes.dismiss();
    m_spool.m_lanes.set(file().lanes());
    m_spool.m_listeners.with([&](const std::list<Listener>& listeners) {
        for (const Listener& listener : listeners)
            listener(m_chunks);
    });
}

} // namespace forebay
