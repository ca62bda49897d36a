#include "broker/stranded_records.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "broker/embedded_log.h"
#include "broker/embedded_recovery.h"
#include "crypto/crypto.h"

#include <QFile>

namespace forebay {
namespace {

constexpr qint64 sealedBytesPerStep = MiB;
// In the spool, committed with a step's records: a digest of that step's last batch.
constexpr const char* forwardedMark = "embedded-forwarded";

} // namespace

StrandedRecords::StrandedRecords(const Settings& settings, Spool& spool, DamageLog& damageLog)
    : m_settings(settings),
      m_spool(spool),
      m_damageLog(damageLog),
      m_storage(settings.dataDir, spool.sealer(), damageLog, embedded::topicsRecoveryPolicy(settings, spool.sealer()))
{
    if (!settings.usesKafka() || !QFile::exists(m_storage.path()))
        return;
    m_writer.useSlot([&](std::unique_ptr<Database>& writer) {
        m_storage.start(writer, [&] {
            writer = m_storage.openWriter();
            m_count = embedded::unreadRecords(*writer, settings.dlqTopic);
        });
        writer.reset();
    });
}

qint64 StrandedRecords::step(Fate fate)
{
    if (!m_settings.usesKafka())
        throw Failure(Status::Conflict, FailureCode::EmbeddedInUse,
                      "The embedded broker is in use. Set kafka_brokers and restart first.");
    if (m_count == 0)
        return 0;
    if (m_storage.needsRepair())
        m_writer.useSlot([&](std::unique_ptr<Database>& writer) { m_storage.repair(writer); });
    return m_storage.withDamageDetection(
        [&] { return m_writer.use([&](Database& database) { return takeOldest(database, fate); }); });
}

qint64 StrandedRecords::takeOldest(Database& database, Fate fate)
{
    const std::vector<embedded::Batch> batches = embedded::oldestBatches(database, sealedBytesPerStep);
    requireIntact(!batches.empty() || embedded::unreadRecords(database, m_settings.dlqTopic) == 0,
                  "Batches are missing from a partition.");
    std::deque<QByteArray> opened;
    std::vector<Record> unread;
    Losses losses;
    for (const embedded::Batch& batch : batches) {
        const qint64 count =
            batch.topic == m_settings.dlqTopic
                ? 0
                : embedded::unreadAmong(database, batch.topic, batch.partition, {batch.firstOffset, batch.endOffset});
        if (count == 0)
            continue;
        opened.push_back(
            m_spool.sealer()
                .open(view(batch.sealed), embedded::batchContext(batch.topic, batch.partition, batch.firstOffset))
                .value_or(QByteArray()));
        const std::vector<Record> records =
            decodeRecords(view(opened.back()), batch.firstOffset).value_or(std::vector<Record>());
        if (records.empty() &&
            embedded::markLost(database, batch.topic, batch.partition, {batch.firstOffset, batch.endOffset}))
            losses.records += count;
        // A former mirror's records are dead letters, which the store has.
        std::ranges::copy_if(records, std::back_inserter(unread), [&](const Record& record) {
            return record.sequence >= batch.endOffset - count && !record.rejection;
        });
    }

    if (losses.records > 0)
        m_damageLog.report({StoreName::Topics, "topics.db: A batch fails its integrity check.", losses});

    const qint64 taken = std::ssize(unread);
    if (fate == Fate::Forward && taken > 0) {
        const ProgressEntries mark = {{forwardedMark, sha256(view(batches.back().sealed))}};
        if (m_spool.progress(forwardedMark) != mark)
            m_spool.submitAndWait(std::move(unread), mark);
    }
    m_storage.setMark(database.transaction([&] {
        for (const embedded::Batch& batch : batches)
            embedded::removeBatch(database, batch);
        return embedded::countCommit(database);
    }));
    m_count = embedded::unreadRecords(database, m_settings.dlqTopic);
    while (database.shrink(m_count == 0 ? MiB : 64 * MiB)) {
    }
    return taken;
}

} // namespace forebay
