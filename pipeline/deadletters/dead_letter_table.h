// Every change to the dead-letter tables, so that their totals, revisions and histories cannot drift apart.
#pragma once

#include "base/rejection.h"
#include "base/shares.h"
#include "crypto/sealer.h"
#include "protocol/dead_letters.h"
#include "spool/record.h"
#include "sql/database.h"

namespace forebay::deadletters {

using protocol::LetterEventKind;
using protocol::LetterState;

// A dead letter's place in the order of arrival.
using Seq = qint64;
using Seqs = std::vector<Seq>;

// "(1,2,3)", for a statement that is used once.
QString sqlList(const Seqs& seqs);

struct Totals
{
    qint64 revision = 0;
    qint64 open = 0;
    qint64 replayed = 0;
    qint64 discarded = 0;
    qint64 openBytes = 0;
    qint64 resolvedBytes = 0;

    static Totals read(Database& database);
};

// The bytes of each source's open ones.
Shares readShares(Database& database);

// A rejected record with its payload sealed, in parts, so that no statement grows with the payload.
struct SealedRejection
{
    const Record* record = nullptr;
    QString id;
    std::vector<QByteArray> sealedParts;

    static SealedRejection of(const Record& record, const Sealer& sealer);
};

// Calls `visit` with each payload, or with nothing for one that is damaged, in the order of `seqs`, which ascend.
void forEachPayload(Database& database, const Sealer& sealer, const Seqs& seqs,
                    const std::function<void(Seq, const std::optional<QByteArray>&)>& visit);

struct Event
{
    LetterEventKind kind{};
    QString actor;
    QString jobId;
};

// Lives within one transaction, and makes it take its turn among all that change dead letters.
class DeadLetterTable
{
public:
    explicit DeadLetterTable(Database& database);

    qint64 revision() const { return m_revision; }

    // One that is there already stays as it is, unless it is a replayed copy that the broker refused: that reopens it.
    void add(const std::vector<SealedRejection>& rejections);
    // These return how many of `seqs` met `condition`. Each ends any claim on those.
    qint64 setState(const Seqs& seqs, const QString& condition, LetterState state, const Event& event);
    qint64 rejectAgain(const Seqs& seqs, const QString& condition, const Rejection& rejection, const Event& event);
    // Adds to their histories, and changes nothing else.
    void note(const Seqs& seqs, const Event& event);
    // Deletes those that are resolved.
    qint64 purge(const Seqs& seqs);

private:
    void reopen(const SealedRejection& sealed);
    void addEvents(const QString& where, const Event& event, const Rejection* rejection);
    void addToTotals(const QString& where, int sign);
    // Calls `apply` with a WHERE clause for those of `seqs` that meet `condition`, and keeps the totals right.
    qint64 change(const Seqs& seqs, const QString& condition, const std::function<void(const QString&)>& apply);

    Database& m_database;
    qint64 m_revision;
};

} // namespace forebay::deadletters
