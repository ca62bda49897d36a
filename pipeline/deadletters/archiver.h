#pragma once

#include "spool/lane_reader.h"
#include "store/store.h"

namespace forebay::deadletters {

// Moves rejected records from their lane in the spool to the store, and keeps the store within dlq_max_bytes.
class Archiver
{
public:
    Archiver(const Settings& settings, Spool& spool, Store& store);
    ~Archiver();
    Q_DISABLE_COPY_MOVE(Archiver)

    // Waits, briefly, until what has been rejected so far is in the store, so that a sender can look up a dead letter
    // as soon as it has the id.
    void catchUp();
    // Tells the spool how much room is left. For after a change that others have made.
    void publishUsage();
    // Deletes resolved dead letters of about this many bytes, oldest first.
    void reclaim(qint64 bytes);
    std::optional<PersistentFailure> persistentFailure() const { return m_worker.persistentFailure(); }
    // "reason: detail" of the newest.
    QString lastRejection() const { return m_lastRejection.get(); }

private:
    Lane lane() const;
    void moveSlice();

    const Settings& m_settings;
    Spool& m_spool;
    Store& m_store;
    std::atomic<Sequence> m_stored = 0;
    std::atomic<bool> m_gathering = false;
    Guarded<QString> m_lastRejection;
    std::unique_ptr<LaneReader> m_reader;
    Worker m_worker{"dead-letters"};
    Wakeup m_moveSoon{m_worker, [this] { moveSlice(); }};
    std::shared_ptr<void> m_listening;
};

} // namespace forebay::deadletters
