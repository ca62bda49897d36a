// Looking at dead letters, and the actions on them that send nothing. Results are in the API's form.
#pragma once

#include "deadletters/matches.h"
#include "store/audit.h"

namespace forebay::deadletters {

// Asked between the batches of a long walk; true ends it with a Failure.
using IsCancelled = std::function<bool()>;

// Newest first. Its `as_of` pins a later action to what was counted.
QJsonObject list(Store& store, const Selection& selection, Page page, const IsCancelled& abandoned);
// Largest first.
QJsonObject groups(Store& store, const Selection& selection, const QString& by, Page page,
                   const IsCancelled& abandoned);
// Items with their payloads, oldest first, and where to go on; `next` is null at the end.
QJsonObject exportPage(Store& store, const Selection& selection, Seq after);

// These throw a Failure if there is none with that id within the scope.
Seq seqOf(Store& store, const QString& id, const AccessScope& scope);
QJsonObject itemWithHistory(Store& store, Seq seq);
QByteArray payloadOf(Store& store, Seq seq);

enum class Action { Discard, Restore, Purge };

QString nameOf(Action action);
// What a filter means if it names no state.
QStringList usualStatesFor(Action action);
// `request` goes in the audit trail.
QJsonObject apply(Store& store, Action action, Selection selection, const Actor& actor, const QJsonObject& request);

// The records of an upload that an operator has discarded, purged ones too.
void forEachDiscarded(Store& store, const QString& fileId, const std::function<void(const RecordId&)>& visit);
// For when the upload is deleted.
void forgetDiscards(Database& database, const QString& fileId);

// A request as the audit trail keeps it: long lists cut, and nothing from a payload or for one.
QJsonObject auditDetailOf(const QJsonObject& request);

} // namespace forebay::deadletters
