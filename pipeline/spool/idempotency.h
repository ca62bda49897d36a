#pragma once

#include "spool/spool.h"

#include <boost/unordered/unordered_flat_map.hpp>

namespace forebay {

// The answers to requests that carried an Idempotency-Key. They commit with their records, in the spool's database.
// When there are too many the oldest go, but those of a source that has few are moved to the newest end instead.
class IdempotencyKeys
{
public:
    IdempotencyKeys(Database& database, qint64 capacity);

    // The first request under this key, also if it was added in the transaction that is still open.
    std::optional<IdempotentRequest> find(const QByteArray& keyHash, Timestamp now);
    void add(const IdempotentRequest& request, const QByteArray& source, Timestamp now);

    // Each transaction ends with write() and then, once it has committed or failed, endTransaction().
    void write(Timestamp now);
    void endTransaction(bool committed);

    bool hasExpired(Timestamp now) const;
    // The "now" for expiring keys. It is the epoch for the first hour of uptime, when the clock may be wrong.
    static Timestamp expiryTime() { return uptime() < 1h ? Timestamp() : earliestNow(); }

private:
    // A checksum of the source's name; 0 in format 1.
    using SourceTag = qint64;

    void append(qint64 tag, Timestamp createdAt, const QByteArray& answer, SourceTag source);
    void dropOldest(Timestamp now);

    Database& m_database;
    const qint64 m_capacity;
    // Maps the start of a key's hash to the low 32 bits of its row id. find() compares the full hash in the row.
    boost::unordered_flat_map<qint64, quint32> m_rows;
    qint64 m_firstId = 1;
    qint64 m_nextId = 1;
    std::optional<Timestamp> m_oldest;
    qint64 m_fullReplyBytes = 0;
    SharesOf<SourceTag> m_shares;

    // Of the open transaction.
    QHash<QByteArray, IdempotentRequest> m_added;
    SqlValues m_addedRows;
    std::vector<std::pair<qint64, qint64>> m_indexed;
    std::vector<std::pair<qint64, qint64>> m_dropped;
    std::optional<Timestamp> m_oldestAfter;
    qint64 m_listedBytesChange = 0;
    SharesOf<SourceTag> m_sharesChange;
};

} // namespace forebay
