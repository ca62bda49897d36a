#pragma once

#include "broker/broker.h"
#include "deadletters/archiver.h"
#include "deadletters/dead_letter_table.h"
#include "jobs/uploads.h"

namespace forebay {

// Looks after the data directory in the background: makes room on a short disk, and looks for damage in the store,
// whose rows may otherwise lie unread for months.
class Maintenance
{
public:
    struct Stages
    {
        const Settings& settings;
        DamageLog& damageLog;
        Broker& broker;
        Store& store;
        deadletters::Archiver& archiver;
        jobs::Uploads& uploads;
    };

    explicit Maintenance(Stages stages);
    ~Maintenance();
    Q_DISABLE_COPY_MOVE(Maintenance)

    // While the disk is short, has each store delete what it may, the least useful first. Thread-safe.
    void reclaimDisk();
    void scrubSoon() { m_scrubSoon(); }

private:
    void scrub();
    void scrubPayloads(deadletters::Seq after);

    const Stages m_stages;
    std::mutex m_reclaiming;
    Worker m_diskWorker{"disk-watch"};
    Worker m_scrubWorker{"store-scrub"};
    Wakeup m_scrubSoon{m_scrubWorker, [this] { scrub(); }};
};

} // namespace forebay
