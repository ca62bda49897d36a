#include "spool/idempotency.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "crypto/crypto.h"

#include <QtEndian>

namespace forebay {
namespace {

constexpr qsizetype keyHashBytes = 32;
constexpr qsizetype checksumBytes = 16;
// Old keys go in steps of this size, so that few commits pay for it.
constexpr qint64 dropStep = 2048;

// An answer that is longer than this lists rejections.
constexpr qint64 briefAnswerBytes = 128;

qint64 listedBytesOf(qint64 answerBytes)
{
    return answerBytes > briefAnswerBytes ? answerBytes : 0;
}

qint64 tagOf(const QByteArray& keyHash)
{
    return qFromLittleEndian<qint64>(keyHash.constData());
}

} // namespace

IdempotencyKeys::IdempotencyKeys(Database& database, qint64 capacity) : m_database(database), m_capacity(capacity)
{
    m_firstId = std::max<qint64>(database.integer("SELECT min(id) FROM idempotency_keys"), 1);
    m_nextId = database.integer("SELECT max(id) FROM idempotency_keys") + 1;
    m_rows.reserve(size_t(std::clamp<qint64>(m_nextId - m_firstId, 0, capacity + dropStep)));
    qint64 expectedId = m_firstId;
    for (Rows rows = database.query("SELECT id, tag, length(answer), source FROM idempotency_keys ORDER BY id");
         rows.next();) {
        requireIntact(rows.integer(0) == expectedId++, "Its idempotency keys are out of order.");
        m_rows[rows.integer(1)] = quint32(rows.integer(0));
        m_fullReplyBytes += listedBytesOf(rows.integer(2));
        m_shares.add(rows.integer(3), 1);
    }
    if (!m_rows.empty())
        m_oldest = fromEpochMillis(database.integer("SELECT created_at FROM idempotency_keys ORDER BY id LIMIT 1"));
}

std::optional<IdempotentRequest> IdempotencyKeys::find(const QByteArray& keyHash, Timestamp now)
{
    if (const auto added = m_added.constFind(keyHash); added != m_added.cend())
        return *added;
    const auto indexed = m_rows.find(tagOf(keyHash));
    if (indexed == m_rows.end())
        return std::nullopt;
    const qint64 id = m_firstId + quint32(indexed->second - quint32(m_firstId));
    Rows row = m_database.query("SELECT answer FROM idempotency_keys WHERE id = ? AND created_at > ?",
                                {id, now - limits::idempotencyWindow});
    const QByteArray answer = row.next() ? row.bytes(0) : QByteArray();
    if (!answer.startsWith(keyHash))
        return std::nullopt;
    return IdempotentRequest{keyHash, answer.mid(keyHashBytes, checksumBytes),
                             answer.mid(keyHashBytes + checksumBytes)};
}

void IdempotencyKeys::add(const IdempotentRequest& request, const QByteArray& source, Timestamp now)
{
    m_added.insert(request.keyHash, request);
    const bool hasRoom = m_fullReplyBytes + m_listedBytesChange + request.reply.size() <= limits::fullRepliesBytes;
    const QByteArray answer = request.keyHash + request.bodyChecksum +
                              (hasRoom || request.briefReply.isEmpty() ? request.reply : request.briefReply);
    append(tagOf(request.keyHash), now, answer, qFromLittleEndian<qint32>(checksum(view(source)).constData()));
}

void IdempotencyKeys::append(qint64 tag, Timestamp createdAt, const QByteArray& answer, SourceTag source)
{
    const qint64 id = m_nextId + qint64(m_indexed.size());
    m_indexed.emplace_back(tag, id);
    m_listedBytesChange += listedBytesOf(answer.size());
    m_sharesChange.add(source, 1);
    m_addedRows.insert(m_addedRows.end(), {id, tag, createdAt, answer, source});
    m_oldestAfter = m_oldestAfter.value_or(createdAt);
}

bool IdempotencyKeys::hasExpired(Timestamp now) const
{
    // With some slack, or each second would drop that second's keys.
    return m_oldest && now - *m_oldest > limits::idempotencyWindow + 1min;
}

void IdempotencyKeys::write(Timestamp now)
{
    m_oldestAfter = m_oldest ? m_oldest : m_oldestAfter;
    if (m_nextId - m_firstId - m_capacity >= std::min(dropStep, m_capacity) || hasExpired(now))
        dropOldest(now);
    m_database.insert("idempotency_keys", {"id", "tag", "created_at", "answer", "source"}, m_addedRows);
}

void IdempotencyKeys::dropOldest(Timestamp now)
{
    // At most half of all are spared, so that a key is moved no more often than one is dropped.
    const qint64 sparedBelow = m_shares.lightBelow(m_capacity / 2);
    qint64 surplus = m_nextId - m_firstId - m_capacity;
    std::optional<Timestamp> oldestLeft;
    for (Rows rows = m_database.query("SELECT id, tag, created_at, answer, source FROM idempotency_keys ORDER BY id");
         !oldestLeft && rows.next();) {
        const Timestamp createdAt = rows.time(2).value_or(Timestamp());
        const bool isExpired = createdAt <= now - limits::idempotencyWindow;
        if ((surplus <= 0 && !isExpired) || std::ssize(m_dropped) >= 8 * dropStep + m_added.size()) {
            oldestLeft = createdAt;
            continue;
        }
        const QByteArray answer = rows.bytes(3);
        m_dropped.emplace_back(rows.integer(1), rows.integer(0));
        m_listedBytesChange -= listedBytesOf(answer.size());
        m_sharesChange.add(rows.integer(4), -1);
        if (!isExpired && m_shares.of(rows.integer(4)) < sparedBelow)
            append(rows.integer(1), createdAt, answer, rows.integer(4));
        else
            --surplus;
    }
    m_oldestAfter = oldestLeft || m_indexed.empty() ? oldestLeft : now;
    if (!m_dropped.empty())
        m_database.execute("DELETE FROM idempotency_keys WHERE id <= ?", {m_dropped.back().second});
}

void IdempotencyKeys::endTransaction(bool committed)
{
    if (committed) {
        for (const auto& [tag, id] : m_indexed)
            m_rows[tag] = quint32(id);
        for (const auto& [tag, id] : m_dropped) {
            if (const auto indexed = m_rows.find(tag); indexed != m_rows.end() && indexed->second == quint32(id))
                m_rows.erase(indexed);
            m_firstId = id + 1;
        }
        m_nextId += qint64(m_indexed.size());
        m_oldest = m_oldestAfter;
        m_fullReplyBytes += m_listedBytesChange;
        m_shares.add(m_sharesChange);
    }
    m_oldestAfter.reset();
    m_listedBytesChange = 0;
    m_sharesChange = {};
    m_added.clear();
    m_addedRows.clear();
    m_indexed.clear();
    m_dropped.clear();
}

} // namespace forebay
