#include "gateway/maintenance.h"

#include "base/limits.h"
#include "deadletters/damaged_payloads.h"

namespace forebay {

Maintenance::Maintenance(Stages stages) : m_stages(stages)
{
    m_diskWorker.every(1s, [this] {
        m_stages.damageLog.saveIfChanged();
        m_stages.broker.maintain();
    });
    m_diskWorker.every(1s, [this] { reclaimDisk(); });
    m_scrubWorker.every(24h, [this] { scrub(); });
    scrubSoon();
}

Maintenance::~Maintenance()
{
    m_diskWorker.stop();
    m_stages.store.whileInterruptingScrub([this] { m_scrubWorker.stop(); });
}

void Maintenance::reclaimDisk()
{
    const auto shortfall = [this] { return diskShortfall(m_stages.settings); };
    const std::scoped_lock lock(m_reclaiming);
    if (shortfall() <= 0)
        return;
    m_stages.damageLog.removeAcknowledgedFiles();
    m_stages.broker.reclaimDisk(shortfall());

    Store& store = m_stages.store;
    if (store.outage())
        return;
    while (shortfall() > 0 && m_stages.uploads.reclaimOne()) {
    }
    if (store.isShared() || shortfall() <= 0)
        return;
    store.shrink(MiB);
    m_stages.archiver.reclaim(std::min(shortfall(), store.read(&deadletters::Totals::read).resolvedBytes));
    store.shrink(MiB);
}

void Maintenance::scrub()
{
    if (m_stages.store.isShared() || m_stages.store.outage())
        return;
    m_stages.store.scrub();
    scrubPayloads(0);
}

void Maintenance::scrubPayloads(deadletters::Seq after)
{
    Store& store = m_stages.store;
    const deadletters::PayloadCheck check =
        store.read([&](Database& database) { return deadletters::checkPayloads(database, store.sealer(), after); });
    deadletters::reportDamagedPayloads(store, check.damaged);
    // With pauses, since nothing waits for it.
    if (check.next)
        m_scrubWorker.after(20ms, [this, next = *check.next] { scrubPayloads(next); });
}

} // namespace forebay
