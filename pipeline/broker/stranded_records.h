#pragma once

#include "spool/spool.h"
#include "sql/connection_pool.h"

namespace forebay {

// What the embedded broker still held, unread, when the gateway moved to Kafka. Thread-safe.
class StrandedRecords
{
public:
    enum class Fate { Forward, Discard };

    StrandedRecords(const Settings& settings, Spool& spool, DamageLog& damageLog);

    // Always 0 while the embedded broker is in use.
    qint64 count() const { return m_count; }
    // Takes the oldest few megabytes out of the embedded broker, and returns the number of unread records among them. A
    // step that is cut short by a crash forwards nothing twice.
    qint64 step(Fate fate);

private:
    qint64 takeOldest(Database& database, Fate fate);

    const Settings& m_settings;
    Spool& m_spool;
    DamageLog& m_damageLog;
    std::atomic<qint64> m_count = 0;
    LocalDatabase m_storage;
    ConnectionPool m_writer{"topics", 1, [this] { return m_storage.openWriter(); }};
};

} // namespace forebay
