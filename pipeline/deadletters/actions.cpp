#include "deadletters/actions.h"

#include "base/format.h"
#include "base/json.h"
#include "deadletters/queries.h"
#include "protocol/codec.h"

namespace forebay::deadletters {
namespace {

using protocol::LetterActionRequest;
using protocol::StateFilter;

struct BatchAction
{
    const char* auditName;
    StateFilter defaultState;
    // Returns how many it changed. `isUnchanged` is a condition that holds for those that the request counted.
    std::function<qint64(DeadLetterTable&, const Seqs&, const QString& isUnchanged)> apply;
};

// Runs `action` in a transaction for each batch, and returns how many it changed in all.
qint64 applyInBatches(const ActionContext& context, const LetterActionRequest& request, const BatchAction& action)
{
    Selection selection = Selection::fromRequest(request, action.defaultState);
    selection.changedAfter = request.changedAfter;
    selection.scope = context.scope;
    if (!selection.asOf)
        selection.asOf = currentRevision(context.store);
    const QString isUnchanged = "revision <= " + QString::number(*selection.asOf);
    const QJsonObject detail = auditDetailOf({request});

    qint64 changed = 0;
    std::optional<qint64> auditEntry;
    MatchCursor(context.store, selection).forEachBatch({}, [&](const Seqs& seqs) {
        context.store.write([&](Database& database) {
            DeadLetterTable table(database);
            changed += action.apply(table, seqs, isUnchanged);
            // With each batch, so that an action that is cut short is in the trail as far as it got.
            if (changed > 0)
                auditEntry = addAuditEntry(database, context.actor, action.auditName,
                                           merged(detail, {{"count", changed}}), auditEntry);
        });
    });
    return changed;
}

} // namespace

protocol::DiscardResult discard(const ActionContext& context, const LetterActionRequest& request)
{
    const Event event{LetterEventKind::Discarded, context.actor.name};
    std::optional<qint64> firstRevision;
    qint64 lastRevision = 0;
    const auto discardBatch = [&](DeadLetterTable& table, const Seqs& seqs, const QString& isUnchanged) {
        lastRevision = table.revision();
        firstRevision = firstRevision.value_or(lastRevision);
        return table.setState(seqs, isUnchanged + " AND state = 'open' AND claim IS NULL", LetterState::Discarded,
                              event);
    };
    const qint64 count = applyInBatches(context, request, {"discard", StateFilter::Open, discardBatch});

    LetterActionRequest undo = request;
    undo.changedAfter = firstRevision.value_or(1) - 1;
    undo.asOf = lastRevision;
    if (undo.filter)
        undo.filter->state = StateFilter::Discarded;
    return {count, count, undo};
}

protocol::RestoreResult restore(const ActionContext& context, const LetterActionRequest& request)
{
    const Event event{LetterEventKind::Restored, context.actor.name};
    qint64 mayHaveBeenSent = 0;
    const auto restoreBatch = [&](DeadLetterTable& table, const Seqs& seqs, const QString& isUnchanged) {
        const qint64 sent = table.setState(seqs, isUnchanged + " AND (state = 'replayed' OR claim IS NOT NULL)",
                                           LetterState::Open, event);
        mayHaveBeenSent += sent;
        return sent + table.setState(seqs, isUnchanged + " AND state = 'discarded'", LetterState::Open, event);
    };
    const qint64 count = applyInBatches(context, request, {"restore", StateFilter::Discarded, restoreBatch});

    protocol::RestoreResult result{count, count};
    if (mayHaveBeenSent > 0)
        result.warning = formatCount(mayHaveBeenSent) + " of them had been replayed, or were being replayed. "
                                                        "Replaying those again can put a duplicate on the topic.";
    return result;
}

protocol::PurgeResult purge(const ActionContext& context, const LetterActionRequest& request)
{
    const auto purgeBatch = [](DeadLetterTable& table, const Seqs& seqs, const QString&) { return table.purge(seqs); };
    const qint64 count = applyInBatches(context, request, {"purge", StateFilter::Resolved, purgeBatch});
    context.store.shrink(32 * MiB);
    return {count, count};
}

void forgetDiscards(Database& database, const QString& fileId)
{
    database.execute("DELETE FROM purged_discards WHERE file_id = ?", {fileId});
}

QJsonObject auditDetailOf(const protocol::ReplayRequest& request)
{
    protocol::ReplayRequest kept{{.filter = request.filter}};
    if (request.ids)
        kept.ids = request.ids->mid(0, auditedIds);
    if (kept.filter && kept.filter->q)
        kept.filter->q = "(a search)";
    kept.rate = request.rate;
    kept.set = request.set;
    kept.remove = request.remove;
    return withoutSetValues(protocol::encodeObject(kept));
}

} // namespace forebay::deadletters
