#pragma once

#include "deadletters/dead_letter_table.h"
#include "deadletters/selection.h"
#include "store/store.h"

namespace forebay::deadletters {

// Asked between the batches of a long walk; true ends it with a Failure.
using IsCancelled = std::function<bool()>;

// Walks the dead letters that a selection matches, a batch at a time, so that memory stays flat and no connection is
// held for long.
class MatchCursor
{
public:
    enum class Order { OldestFirst, NewestFirst };

    // The walk starts after `from`, if that is given.
    MatchCursor(Store& store, Selection selection, Order order = Order::OldestFirst, Seq from = 0);

    // Up to `count` of them, with payloads of a few MiB at most, or one that is larger. A search in payloads may find
    // none in a batch, and still not be at its end.
    Seqs next(qint64 count);
    void forEachBatch(const IsCancelled& isCancelled, const std::function<void(const Seqs&)>& visit);
    bool atEnd() const { return m_atEnd; }
    Seq position() const { return m_position; }

private:
    Store& m_store;
    Selection m_selection;
    Order m_order;
    Seq m_position;
    bool m_atEnd = false;
};

} // namespace forebay::deadletters
