#pragma once

#include "recovery/local_database.h"

namespace forebay {

// How store.db is checked and salvaged.
RecoveryPolicy storeRecoveryPolicy(const QString& dataDir);

// Ends a transaction that has changed something: counts it, and returns the high-water mark to set once it has
// committed. `before` is the mark so far.
QByteArray countStoreCommit(Database& database, const HighWaterMark& before);

// Behind a pooler, release 1.0.0 could leave PostgreSQL's count of dead letters behind their table, so that no more
// could be added.
void mendDeadLetterClock(Database& database);

} // namespace forebay
