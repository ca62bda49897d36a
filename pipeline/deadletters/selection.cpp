#include "deadletters/selection.h"

#include "base/failure.h"
#include "base/format.h"
#include "base/rejection.h"

#include <QUuid>

namespace forebay::deadletters {
namespace {

constexpr qsizetype mostIds = 10'000;

const QStringList& equalityFields()
{
    static const QStringList fields = {"reason", "detail", "query_hash", "plan_version", "source", "job_id", "file_id"};
    return fields;
}

std::optional<Timestamp> timeField(const JsonFields& fields, const QString& name)
{
    // In a query string, the plus of an offset arrives as a space.
    const QString text = fields.text(name).replace(' ', '+');
    const std::optional<Timestamp> time = parseTime(text);
    if (!text.isEmpty() && !time)
        throw Failure::invalid(name, name + " must be an RFC 3339 time with a zone, such as 2026-01-31T09:30:00Z.");
    return time;
}

QStringList statesNamed(const QString& text)
{
    if (text == "all")
        return {};
    if (text == "resolved")
        return {"replayed", "discarded"};
    if (text != "open" && text != "replayed" && text != "discarded")
        throw Failure::invalid("state", "state must be open, replayed, discarded, resolved or all.");
    return {text};
}

// Only for values that are ours, or have been parsed and printed again.
QString literalList(const QStringList& values)
{
    return "('" + values.join("','") + "')";
}

} // namespace

Selection Selection::fromFilter(const QJsonObject& filter, const QStringList& usualStates)
{
    const JsonFields fields(filter, equalityFields() + QStringList{"state", "since", "until", "q"});
    Selection selection{.states = fields.has("state") ? statesNamed(fields.text("state")) : usualStates,
                        .since = timeField(fields, "since"),
                        .until = timeField(fields, "until"),
                        .text = fields.text("q").toUtf8()};
    for (const QString& name : equalityFields()) {
        if (filter.contains(name)) // null is the value of a group that lacks the field
            selection.equal[name] = fields.text(name);
    }
    if (filter.contains("reason") &&
        std::ranges::none_of(reasonNames, [&](const char* name) { return fields.text("reason") == name; }))
        throw Failure::invalid("reason", "reason must be one of " +
                                             QStringList(reasonNames.begin(), reasonNames.end()).join(", ") + ".");
    return selection;
}

Selection Selection::fromRequest(const QJsonObject& request, const QStringList& usualStates)
{
    const JsonFields fields(request);
    if (fields.has("ids") == fields.has("filter"))
        throw Failure::invalid("filter", "Give either ids or filter. An empty filter, {}, means all.");
    JsonFields(fields.object("filter")).refuseEmpty({"state", "since", "until", "q"});
    Selection selection =
        fields.has("filter") ? fromFilter(fields.object("filter"), usualStates) : Selection{.ids = fields.texts("ids")};
    if (selection.ids && selection.ids->size() > mostIds)
        throw Failure::invalid("ids", "ids may list 10,000 at most; use a filter for more.");
    for (const QString& id : selection.ids.value_or(QStringList())) {
        if (QUuid::fromString(id).isNull())
            throw Failure::invalid("ids", escapeControls(elided(id, 64)) +
                                              " is not the id of a dead letter, which is a UUID.");
    }
    selection.asOf = fields.integer("as_of", 0, std::numeric_limits<qint64>::max());
    selection.changedAfter = fields.integer("changed_after", 0, std::numeric_limits<qint64>::max());
    return selection;
}

bool Selection::isCountedInTotals() const
{
    return !ids && !since && !until && !asOf && !changedAfter && text.isEmpty() && untriedBy.isEmpty() &&
           equal.size() == (equal.contains("reason") ? 1 : 0);
}

Conditions Selection::conditions() const
{
    Conditions conditions = scope.conditions();
    if (!states.isEmpty())
        conditions.add("state IN " + literalList(states));
    if (ids) {
        QStringList canonical;
        for (const QString& id : *ids)
            canonical += QUuid::fromString(id).toString(QUuid::WithoutBraces);
        conditions.add("id IN " + literalList(canonical));
    }
    for (auto field = equal.cbegin(); field != equal.cend(); ++field) {
        if (field->isEmpty())
            conditions.add(field.key() + " IS NULL");
        else
            conditions.equals(field.key(), *field);
    }
    if (since)
        conditions.add("received_at >= ?", {*since});
    if (until)
        conditions.add("received_at <= ?", {*until});
    if (asOf)
        conditions.add("revision <= ?", {*asOf});
    if (asOf && (equal.contains("reason") || equal.contains("detail")))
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
