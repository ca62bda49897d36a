#include "deadletters/match_cursor.h"

#include "base/limits.h"

#include <cstring>

namespace forebay::deadletters {
namespace {

constexpr qint64 batchPayloadBytes = 4 * MiB;

} // namespace

MatchCursor::MatchCursor(Store& store, Selection selection, Order order, Seq from)
    : m_store(store),
      m_selection(std::move(selection)),
      m_order(order),
      m_position(from == 0 && order == Order::NewestFirst ? std::numeric_limits<Seq>::max() : from)
{
}

Seqs MatchCursor::next(qint64 count)
{
    const bool ascending = m_order == Order::OldestFirst;
    const Conditions conditions = m_selection.conditions().add(ascending ? "seq > ?" : "seq < ?", {m_position});
    Seqs candidates;
    bool cutShort = false;
    const Seqs found = m_store.read([&](Database& database) {
        qint64 bytes = 0;
        const QString select = "SELECT seq, size FROM dead_letters" + conditions.where() +
                               (ascending ? "ORDER BY seq" : "ORDER BY seq DESC") + " LIMIT ?";
        for (Rows rows = database.query(select, conditions.values({}, {count})); !cutShort && rows.next();) {
            candidates.push_back(rows.integer(0));
            cutShort = (bytes += rows.integer(1)) >= batchPayloadBytes;
        }
        if (!m_selection.searchesPayloads())
            return candidates;

        Seqs containing;
        const QByteArray text = m_selection.filter.q->toUtf8();
        forEachPayload(database, m_store.sealer(), candidates, [&](Seq seq, const std::optional<QByteArray>& payload) {
            if (payload &&
                ::memmem(payload->constData(), size_t(payload->size()), text.constData(), size_t(text.size())))
                containing.push_back(seq);
        });
        if (!ascending)
            std::ranges::reverse(containing);
        return containing;
    });
    m_atEnd = !cutShort && std::ssize(candidates) < count;
    if (!candidates.empty())
        m_position = candidates.back();
    return found;
}

void MatchCursor::forEachBatch(const IsCancelled& isCancelled, const std::function<void(const Seqs&)>& visit)
{
    constexpr qint64 batchLetters = 2000;
    while (!atEnd()) {
        if (isCancelled && isCancelled())
            throw Failure(Status::Timeout, FailureCode::Abandoned, "The search was abandoned.");
        if (const Seqs seqs = next(batchLetters); !seqs.empty())
            visit(seqs);
    }
}

} // namespace forebay::deadletters
