#include "deadletters/archiver.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "deadletters/dead_letter_table.h"

namespace forebay::deadletters {
namespace {

// A transaction costs a sync, and a page of the index for each fingerprint. So it takes up to this many bytes or
// records, and rejections wait a moment for company.
constexpr qint64 transactionBytes = 8 * MiB;
constexpr size_t transactionRecords = 8192;
constexpr auto gatherDelay = 50ms;

} // namespace

Archiver::Archiver(const Settings& settings, Spool& spool, Store& store)
    : m_settings(settings),
      m_spool(spool),
      m_store(store),
      m_stored(lane().acknowledged),
      m_reader(std::make_unique<LaneReader>(spool))
{
    m_listening = spool.listen([this, id = lane().id](const std::vector<Chunk>& chunks) {
        if (!chunks.empty() && chunks.back().lane == id && !m_gathering.exchange(true)) {
            m_worker.after(gatherDelay, [this] {
                m_gathering = false;
                m_moveSoon();
            });
        }
    });
    m_worker.every(1s, [this] { m_moveSoon(); });
    m_moveSoon();
}

Archiver::~Archiver()
{
    m_listening.reset();
    m_worker.stop([this] { m_reader.reset(); });
}

Lane Archiver::lane() const
{
    const std::vector<Lane> lanes = m_spool.lanes();
    return *std::ranges::find(lanes, LaneKind::DlqTable, &Lane::kind);
}

void Archiver::catchUp()
{
    const Sequence wanted = lane().last;
    if (m_stored < wanted)
        m_moveSoon();
    pollUntil(100ms, [&] { return m_stored >= wanted || m_store.outage(); });
}

void Archiver::moveSlice()
{
    const Lane waiting = lane();
    if (m_stored >= waiting.last || m_store.outage())
        return;
    const Slice slice = m_reader->read(waiting, m_stored, transactionBytes, transactionRecords);
    std::vector<SealedRejection> rejections;
    for (const Record& record : slice.records)
        rejections.push_back(SealedRejection::of(record, m_store.sealer()));
    m_store.write([&](Database& database) { DeadLetterTable(database).add(rejections); });

    if (!slice.records.empty()) {
        const Rejection& newest = *slice.records.back().rejection;
        m_lastRejection.set(nameOf(newest.reason) + (": " + textOf(newest.detail)));
    }
    publishUsage(); // before the lane lets go, so that these bytes never go uncounted
    m_stored = slice.last;
    m_spool.acknowledge(waiting.id, slice.last);
    const Totals totals = m_store.read(&Totals::read);
    reclaim(std::min(totals.resolvedBytes, totals.openBytes + totals.resolvedBytes - m_settings.dlqMaxBytes));
    if (slice.last < waiting.last)
        m_moveSoon();
}

void Archiver::publishUsage()
{
    const qint64 bytes = m_store.read(&Totals::read).openBytes;
    const Shares shares = bytes > m_settings.dlqMaxBytes / 16 ? m_store.read(&readShares) : Shares();
    m_spool.changeDownstream([&](DownstreamUsage& downstream) {
        downstream.openDeadLetterBytes = bytes;
        downstream.deadLetterShares = shares;
    });
}

void Archiver::reclaim(qint64 bytes)
{
    while (bytes > 0) {
        const qint64 purged = m_store.write([&](Database& database) {
            DeadLetterTable table(database);
            const auto oldestIn = [](const char* state) {
                return QString("SELECT * FROM (SELECT seq, stored_bytes FROM dead_letters WHERE state = '%1' ORDER BY "
                               "seq LIMIT 2000) AS %1")
                    .arg(state);
            };
            Seqs oldest;
            for (Rows rows = database.query(oldestIn("replayed") + " UNION ALL " + oldestIn("discarded") +
                                            " ORDER BY 1 LIMIT 2000");
                 bytes > 0 && rows.next();) {
                oldest.push_back(rows.integer(0));
                bytes -= rows.integer(1);
            }
            return table.purge(oldest);
        });
        if (purged == 0)
            return;
        log::info("dead_letters_reclaimed", {{"count", purged}});
    }
}

} // namespace forebay::deadletters
