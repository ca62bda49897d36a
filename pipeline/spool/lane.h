#pragma once

#include "spool/record.h"

namespace forebay {

enum class LaneId : int {};

enum class LaneKind {
    Main,     // one partition's accepted records
    DlqTopic, // rejected records, for the DLQ topic; it reads the DlqTable lane's chunks, so each is written only once
    DlqTable, // rejected records, for the dead-letter table
};

// A queue of records within the spool. Each has one reader, and holds up no other lane.
struct Lane
{
    LaneId id{};
    // The lane whose chunks it reads: itself, unless it is the DlqTopic lane.
    LaneId owner{};
    LaneKind kind = LaneKind::Main;
    int partition = 0;
    int partitionCount = 0; // when it was opened
    // Opened under another partition count: it takes nothing new, and drains before the lanes that followed it.
    bool retired = false;

    Sequence last = 0;
    Sequence acknowledged = 0;
    // In `partition`, none of its unreleased records lies before this offset.
    std::optional<qint64> brokerOffset;
    // Running sums of sealed bytes.
    qint64 bytesWritten = 0;
    qint64 bytesReleased = 0;
    std::optional<Timestamp> oldest;

    qint64 records() const { return last - acknowledged; }
    qint64 bytes() const { return bytesWritten - bytesReleased; }
};

struct Backlog
{
    qint64 records = 0;
    qint64 bytes = 0;
    std::optional<Timestamp> oldest;
};

inline Backlog backlogOf(const std::vector<Lane>& lanes, std::initializer_list<LaneKind> kinds)
{
    Backlog backlog;
    for (const Lane& lane : lanes) {
        if (std::ranges::find(kinds, lane.kind) == kinds.end())
            continue;
        backlog.records += lane.records();
        backlog.bytes += lane.bytes();
        if (lane.oldest && (!backlog.oldest || lane.oldest < backlog.oldest))
            backlog.oldest = lane.oldest;
    }
    return backlog;
}

// Of rejected records that are in the store, and stay in the spool only until the DLQ topic has them too.
inline qint64 mirrorOnlyBytesIn(const std::vector<Lane>& lanes)
{
    return std::max<qint64>(0, backlogOf(lanes, {LaneKind::DlqTopic}).bytes -
                                   backlogOf(lanes, {LaneKind::DlqTable}).bytes);
}

inline qint64 storedBytesIn(const std::vector<Lane>& lanes)
{
    return backlogOf(lanes, {LaneKind::Main, LaneKind::DlqTable}).bytes + mirrorOnlyBytesIn(lanes);
}

// Records of one lane from one commit, before sealing or after opening.
struct Chunk
{
    LaneId lane{};
    Sequence first = 0;
    Sequence last = 0;
    QByteArray plain; // empty if damaged or lost, or, for a listener, too much for the cache
    bool isLost = false;
};

} // namespace forebay
