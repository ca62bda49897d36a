#pragma once

#include "spool/spool.h"

namespace forebay {

// One transaction of the spool, and what follows from it.
class Spool::Commit
{
public:
    Commit(Spool& spool, std::vector<Submission>& submissions, const Releases& releases);

    // Throws unless all was stored.
    void write();
    // After write(): counts and logs what happened, and hands the chunks to their readers.
    void publish();

    std::vector<SubmitResult>& results() { return m_results; }

private:
    SpoolFile& file() const { return *m_spool.m_file; }
    void applyReleases();
    SubmitResult admit(Submission& submission, CapacityCheck& capacity);
    void route(const Record& record);
    void appendChunks();
    void evictOverflow();
    void countDeadLetter(const Record& record);

    Spool& m_spool;
    std::vector<Submission>& m_submissions;
    const Releases& m_releases;
    const Timestamp m_now = wallClock();

    std::vector<SubmitResult> m_results;
    std::deque<Record> m_refused;
    std::vector<std::vector<const Record*>> m_byPartition;
    std::vector<const Record*> m_rejected;
    std::vector<Chunk> m_chunks;
    SpoolShares m_taken;
    qint64 m_sealedBytes = 0;
    qint64 m_heldBytes = 0;
    qint64 m_evicted = 0;
};

} // namespace forebay
