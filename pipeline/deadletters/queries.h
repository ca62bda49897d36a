// Reading dead letters.
#pragma once

#include "deadletters/match_cursor.h"

namespace forebay::deadletters {

qint64 currentRevision(Store& store);

// Newest first.
protocol::DeadLetterList list(Store& store, const Selection& selection, protocol::Page page,
                              const IsCancelled& isCancelled);
// Largest first.
protocol::DeadLetterGroupList listGroups(Store& store, const Selection& selection, protocol::GroupBy by,
                                         protocol::Page page, const IsCancelled& isCancelled);
// Oldest first.
protocol::ExportPage exportPage(Store& store, const Selection& selection, Seq after);

// These throw a Failure if there is none with that id within the scope.
Seq seqOf(Store& store, const QString& id, const AccessScope& scope);
protocol::DeadLetterWithHistory readWithHistory(Store& store, Seq seq);
QByteArray payloadOf(Store& store, Seq seq);

// The records of an upload that an operator has discarded, purged ones too.
void forEachDiscarded(Store& store, const QString& fileId, const std::function<void(const RecordId&)>& visit);

} // namespace forebay::deadletters
