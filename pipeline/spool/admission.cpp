#include "spool/admission.h"

#include "base/files.h"
#include "base/format.h"
#include "base/limits.h"

#include <cmath>

namespace forebay {

IntakeQueue::IntakeQueue(qint64 capacity, double highWatermark)
    : m_high(qint64(std::ceil(double(capacity) * highWatermark)))
{
}

bool IntakeQueue::allows(const QByteArray& source, qint64 records) const
{
    return !m_saturated || m_shares.reserveAllows(source, records, {m_high, 2 * m_high}, depth());
}

bool IntakeQueue::tryAdd(const QByteArray& source, qint64 records)
{
    if (!allows(source, records))
        return false;
    m_shares.add(source, records);
    m_saturated = m_saturated || depth() >= m_high;
    return true;
}

void IntakeQueue::remove(const QByteArray& source, qint64 records)
{
    m_shares.add(source, -records);
    m_saturated = m_saturated && depth() > m_high / 2;
}

Failure queueSaturated()
{
    return {Status::Busy, FailureCode::QueueSaturated,
            "Records are coming in faster than the disk syncs them. Nothing was stored: send them again shortly."};
}

Failure idempotencyConflict()
{
    return {Status::Conflict, FailureCode::IdempotencyKeyReused,
            "This Idempotency-Key was used before with another body. Nothing was stored."};
}

Failure diskFull(const Settings& settings)
{
    return {Status::Unavailable, FailureCode::DiskFull,
            QString("The data directory's disk has less than disk_reserve_bytes (%1) free. Nothing was stored: free "
                    "some space, and retry.")
                .arg(formatBytes(settings.diskReserveBytes))};
}

qint64 diskShortfall(const Settings& settings)
{
    const qint64 headroom = std::min(settings.diskReserveBytes / 2, 128 * MiB);
    return settings.diskReserveBytes + headroom - freeDiskBytes(settings.dataDir);
}

qint64 pendingDeadLetterBytes(const std::vector<Lane>& lanes)
{
    const Backlog waiting = backlogOf(lanes, {LaneKind::DlqTable});
    return waiting.bytes + waiting.records * limits::deadLetterRowBytes;
}

SharedBound spoolBound(const Settings& settings, const Shares& accepted)
{
    return accepted.holders() > 1 ? SharedBound::within(settings.spoolMaxBytes) : SharedBound{settings.spoolMaxBytes};
}

CapacityCheck::CapacityCheck(const Settings& settings, const std::vector<Lane>& lanes, SpoolShares shares,
                             DownstreamUsage downstream, qint64 freeDisk, Timestamp now)
    : m_settings(settings),
      m_shares(std::move(shares)),
      m_downstream(std::move(downstream)),
      m_diskIsFull(freeDisk < settings.diskReserveBytes)
{
    const Backlog main = backlogOf(lanes, {LaneKind::Main});
    m_spoolBytes = main.bytes;
    m_spoolIsMoving = now - main.oldest.value_or(now) < settings.flushInterval + 1s;
    m_mirrorBytes = mirrorOnlyBytesIn(lanes);
    m_deadLetterBytes = m_downstream.openDeadLetterBytes + pendingDeadLetterBytes(lanes);
}

BytesNeeded BytesNeeded::of(const std::vector<Record>& records)
{
    BytesNeeded needed;
    for (const Record& record : records)
        (record.rejection ? needed.rejected : needed.accepted) += record.maxEncodedBytes();
    return needed;
}

std::optional<Failure> CapacityCheck::checkAccepted(const QByteArray& source, qint64 bytes) const
{
    if (m_downstream.brokerFull)
        return m_downstream.brokerFull;
    // A request over half the cap could starve, so it may exceed the cap while the spool is under half full and
    // draining.
    const qint64 half = m_settings.spoolMaxBytes / 2;
    const bool countsAsEmpty = m_spoolBytes == 0 || (bytes > half && m_spoolBytes < half && m_spoolIsMoving);
    const SharedBound bound = spoolBound(m_settings, m_shares.accepted);
    if (m_spoolBytes + bytes <= bound.common || countsAsEmpty || m_settings.spoolWhenFull != WhenFull::Refuse)
        return std::nullopt;
    Shares shares = m_shares.accepted;
    shares.add(m_taken.accepted);
    if (m_spoolBytes + bytes <= m_settings.spoolMaxBytes && shares.reserveAllows(source, bytes, bound, m_spoolBytes))
        return std::nullopt;
    return Failure(
        Status::Unavailable, FailureCode::SpoolFull,
        QString("The spool has reached spool_max_bytes (%1)%2, because the broker is not taking records. Nothing was "
                "stored: retry once it is, or raise spool_max_bytes.")
            .arg(formatBytes(m_settings.spoolMaxBytes), bound.reserve > 0 ? ", or this sender's share of it" : ""));
}

std::optional<Failure> CapacityCheck::checkRejected(const QByteArray& source, qint64 bytes) const
{
    const SharedBound bound = SharedBound::within(m_settings.dlqMaxBytes);
    const auto fitsInReserve = [&] {
        Shares shares = m_downstream.deadLetterShares;
        shares.add(m_shares.rejected);
        shares.add(m_taken.rejected);
        return shares.reserveAllows(source, bytes, bound, m_deadLetterBytes);
    };
    if (m_deadLetterBytes > 0 && m_deadLetterBytes + bytes > bound.common && !fitsInReserve())
        return Failure(Status::Unavailable, FailureCode::DeadLettersFull,
                       QString("This request has records that would be rejected, and dead letters have reached this "
                               "sender's share of dlq_max_bytes (%1). "
                               "Nothing was stored: replay or discard some, or raise dlq_max_bytes.")
                           .arg(formatBytes(m_settings.dlqMaxBytes)));
    // Valid records do not pay for the mirror, so a DLQ topic that takes nothing cannot stop them.
    if (m_mirrorBytes > m_settings.spoolMaxBytes)
        return Failure(Status::Unavailable, FailureCode::SpoolFull,
                       QString("This request has records that would be rejected, and those that wait for dlq_topic "
                               "have reached spool_max_bytes (%1). Nothing was stored: retry once the broker takes "
                               "them, or raise spool_max_bytes.")
                           .arg(formatBytes(m_settings.spoolMaxBytes)));
    return std::nullopt;
}

std::optional<Failure> CapacityCheck::take(const QByteArray& source, BytesNeeded needed)
{
    const auto [accepted, rejected] = needed;
    if (m_diskIsFull && accepted + rejected > 0)
        return diskFull(m_settings);
    if (std::optional<Failure> refusal = accepted > 0 ? checkAccepted(source, accepted) : std::nullopt)
        return refusal;
    if (std::optional<Failure> refusal = rejected > 0 ? checkRejected(source, rejected) : std::nullopt)
        return refusal;
    m_spoolBytes += accepted;
    m_deadLetterBytes += rejected;
    if (accepted > 0)
        m_taken.accepted.add(source, accepted);
    if (rejected > 0)
        m_taken.rejected.add(source, rejected);
    return std::nullopt;
}

} // namespace forebay
