#include "deadletters/selection.h"

#include "base/format.h"
#include "protocol/json_reader.h"

#include <QUuid>

namespace forebay::deadletters {
namespace {

using protocol::DeadLetterFilter;
using protocol::StateFilter;

constexpr qsizetype mostIds = 10'000;

// Each is the column of its name.
constexpr std::array textFilters = {&DeadLetterFilter::detail,      &DeadLetterFilter::queryHash,
                                    &DeadLetterFilter::planVersion, &DeadLetterFilter::source,
                                    &DeadLetterFilter::jobId,       &DeadLetterFilter::fileId};

// Only for values that are ours, or have been parsed and printed again.
QString literalList(const QStringList& values)
{
    return "('" + values.join("','") + "')";
}

// As literals, so that the planner can choose a partial index.
QString statesIn(StateFilter state)
{
    if (state == StateFilter::Resolved)
        return literalList({nameOf(StateFilter::Replayed), nameOf(StateFilter::Discarded)});
    return literalList({nameOf(state)});
}

void checkIds(const QStringList& ids)
{
    if (ids.size() > mostIds)
        throw Failure::invalid("ids", "ids may list 10,000 at most; use a filter for more.");
    for (const QString& id : ids) {
        if (QUuid::fromString(id).isNull())
            throw Failure::invalid("ids", escapeControls(elided(id, 64)) +
                                              " is not the id of a dead letter, which is a UUID.");
    }
}

} // namespace

Selection Selection::fromRequest(const protocol::LetterSelection& request, StateFilter defaultState)
{
    if (request.ids.has_value() == request.filter.has_value())
        throw Failure::invalid("filter", "Give either ids or filter. An empty filter, {}, means all.");
    if (request.ids) {
        checkIds(*request.ids);
        return {.ids = request.ids, .asOf = request.asOf};
    }
    Selection selection{.filter = *request.filter, .asOf = request.asOf};
    if (selection.filter.q == "")
        throw protocol::emptyField(protocol::fieldName(&DeadLetterFilter::q));
    selection.filter.state = selection.filter.state.value_or(defaultState);
    return selection;
}

bool Selection::isCountedInTotals() const
{
    const DeadLetterFilter ofTotals{.state = filter.state, .reason = filter.reason};
    return filter == ofTotals && !ids && !asOf && !changedAfter && untriedBy.isEmpty();
}

Conditions Selection::conditions() const
{
    Conditions conditions = scope.conditions();
    if (filter.state && *filter.state != StateFilter::All)
        conditions.add("state IN " + statesIn(*filter.state));
    if (ids) {
        QStringList canonical;
        for (const QString& id : *ids)
            canonical += QUuid::fromString(id).toString(QUuid::WithoutBraces);
        conditions.add("id IN " + literalList(canonical));
    }
    conditions.equalsIfGiven("reason", filter.reason);
    for (const auto field : textFilters) {
        const std::optional<QString>& value = filter.*field;
        if (value && value->isEmpty())
            conditions.add(protocol::fieldName(field) + " IS NULL");
        else if (value)
            conditions.equals(protocol::fieldName(field), *value);
    }
    if (filter.since)
        conditions.add("received_at >= ?", {*filter.since});
    if (filter.until)
        conditions.add("received_at <= ?", {*filter.until});
    if (asOf)
        conditions.add("revision <= ?", {*asOf});
    if (asOf && (filter.reason || filter.detail))
        conditions.add("coalesce(cause_revision, 0) <= ?", {*asOf});
    if (!untriedBy.isEmpty())
        // The concatenation keeps the planner to the index by letter, rather than that by job.
        conditions.add("NOT EXISTS (SELECT 1 FROM dead_letter_events e WHERE e.seq = dead_letters.seq AND e.event IN "
                       "('replay_failed', 'replay_skipped') AND e.job_id || '' = ?)",
                       {untriedBy});
    if (changedAfter)
        conditions.add("revision > ?", {*changedAfter});
    return conditions;
}

} // namespace forebay::deadletters
