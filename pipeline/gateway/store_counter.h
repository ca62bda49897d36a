#pragma once

#include "deadletters/archiver.h"
#include "jobs/uploads.h"
#include "protocol/status.h"

namespace forebay {

// Keeps the counts of what is in the store, so that status and intake never wait for it. Thread-safe.
class StoreCounter
{
public:
    struct Counts
    {
        protocol::DeadLetterCounts deadLetters;
        protocol::CallbackCounts callbacks;
        protocol::JobCounts jobs;
        qint64 openDeadLetterBytes = 0;
        qint64 uploadBytes = 0;
    };

    StoreCounter(Store& store, deadletters::Archiver& archiver, const jobs::Uploads& uploads)
        : m_store(store), m_archiver(archiver), m_uploads(uploads)
    {
    }

    Counts counts() const { return m_counts.get(); }
    // All but the callbacks. It does not throw: while the store is away, the last counts stand.
    void recount();
    // This count grows with the table, so it is skipped more often as it takes longer. Returns whether it was made.
    // For one thread only.
    bool recountCallbacksIfDue();

private:
    Store& m_store;
    deadletters::Archiver& m_archiver;
    const jobs::Uploads& m_uploads;
    Guarded<Counts> m_counts;
    Steady::time_point m_nextCallbackCount;
};

} // namespace forebay
