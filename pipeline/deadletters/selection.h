#pragma once

#include "protocol/dead_letters.h"
#include "store/access_scope.h"

namespace forebay::deadletters {

// Which dead letters something is about.
struct Selection
{
    // With no state, it matches any.
    protocol::DeadLetterFilter filter;
    std::optional<QStringList> ids;
    // Only those that matched at this revision too, so that an action covers no more than was counted.
    std::optional<qint64> asOf;
    // Only those whose state has changed since this one, so that an action can be undone.
    std::optional<qint64> changedAfter;
    // Not those that this job has tried, and seen fail.
    QString untriedBy;
    AccessScope scope;

    // `defaultState` applies to a filter that names none. Throws a Failure that names the field at fault.
    static Selection fromRequest(const protocol::LetterSelection& request, protocol::StateFilter defaultState);

    // SQL cannot search the payloads, because they are sealed.
    bool searchesPayloads() const { return !filter.q.value_or("").isEmpty(); }
    // All but that search.
    Conditions conditions() const;
    // Whether its conditions name only columns that the table of totals has too.
    bool isCountedInTotals() const;
};

} // namespace forebay::deadletters
