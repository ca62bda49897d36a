// Whether there is room for more records: in the intake queue, in the spool, and in the stores behind it.
#pragma once

#include "base/failure.h"
#include "base/shares.h"
#include "config/settings.h"
#include "spool/lane.h"

namespace forebay {

// Counts records that are read but not yet synced. It closes at one mark and opens at a lower one, so it cannot flap.
// While open it takes a request of any size, or a large one could be refused for ever. While closed it has a reserve.
class IntakeQueue
{
public:
    IntakeQueue(qint64 capacity, double highWatermark);

    bool allows(const QByteArray& source, qint64 records) const;
    bool tryAdd(const QByteArray& source, qint64 records);
    void remove(const QByteArray& source, qint64 records);
    qint64 depth() const { return m_shares.total(); }

private:
    qint64 m_high;
    Shares m_shares;
    bool m_saturated = false;
};

Failure queueSaturated();
Failure idempotencyConflict();
Failure diskFull(const Settings& settings);
// How much the stores should give back to the disk. It is above 0 well before the reserve is reached, so that room is
// made before any sender is refused.
qint64 diskShortfall(const Settings& settings);

// What the other stores report of themselves.
struct DownstreamUsage
{
    qint64 openDeadLetterBytes = 0;
    // Of those. Empty while they are far from their cap.
    Shares deadLetterShares;
    std::optional<Failure> brokerFull;
};

// The bytes that records need: no less than they will take once compressed.
struct BytesNeeded
{
    qint64 accepted = 0;
    qint64 rejected = 0;

    static BytesNeeded of(const std::vector<Record>& records);
};

// Whose bytes wait in the spool. A chunk does not say, so these are estimates, and they start anew with each run.
struct SpoolShares
{
    Shares accepted;
    Shares rejected;
};

// What the rejected records that wait for the store will take there.
qint64 pendingDeadLetterBytes(const std::vector<Lane>& lanes);
// A source that has the backlog to itself may fill all of the spool.
SharedBound spoolBound(const Settings& settings, const Shares& accepted);

// The room that one commit has.
class CapacityCheck
{
public:
    CapacityCheck(const Settings& settings, const std::vector<Lane>& lanes, SpoolShares shares,
                  DownstreamUsage downstream, qint64 freeDisk, Timestamp now);

    // Takes room for all of it, or says why there is none.
    std::optional<Failure> take(const QByteArray& source, BytesNeeded needed);
    const SpoolShares& taken() const { return m_taken; }

private:
    std::optional<Failure> checkAccepted(const QByteArray& source, qint64 bytes) const;
    std::optional<Failure> checkRejected(const QByteArray& source, qint64 bytes) const;

    const Settings& m_settings;
    const SpoolShares m_shares;
    SpoolShares m_taken;
    DownstreamUsage m_downstream;
    bool m_diskIsFull;
    bool m_spoolIsMoving;
    qint64 m_spoolBytes;
    qint64 m_mirrorBytes;
    qint64 m_deadLetterBytes;
};

} // namespace forebay
