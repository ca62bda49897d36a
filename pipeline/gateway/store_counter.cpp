#include "gateway/store_counter.h"

#include "callbacks/outbox.h"
#include "deadletters/dead_letter_table.h"
#include "jobs/job_table.h"

namespace forebay {

void StoreCounter::recount()
{
    try {
        m_store.read([&](Database& database) {
            const auto letters = deadletters::Totals::read(database);
            const protocol::JobCounts jobs = jobs::JobTable::countUnfinished(database);
            const qint64 uploadBytes = m_uploads.pinnedBytes(database);
            m_counts.change([&](Counts& counts) {
                counts.deadLetters = {
                    .open = letters.open, .replayed = letters.replayed, .discarded = letters.discarded};
                counts.jobs = jobs;
                counts.openDeadLetterBytes = letters.openBytes;
                counts.uploadBytes = uploadBytes;
            });
        });
        m_archiver.publishUsage();
    } catch (const Failure&) { // status says that the store is away
    }
}

bool StoreCounter::recountCallbacksIfDue()
{
    const auto started = Steady::now();
    if (started < m_nextCallbackCount)
        return false;
    const protocol::CallbackCounts callbacks = m_store.read(&callbacks::countByStatus);
    m_counts.change([&](Counts& counts) { counts.callbacks = callbacks; });
    m_nextCallbackCount = Steady::now() + 50 * (Steady::now() - started);
    return true;
}

} // namespace forebay
