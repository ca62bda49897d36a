#pragma once

#include "config/settings.h"
#include "recovery/local_database.h"

namespace forebay::embedded {

// How topics.db is checked and salvaged. The arguments must outlive the result.
RecoveryPolicy topicsRecoveryPolicy(const Settings& settings, const Sealer& sealer);

// Ends a transaction: counts it, and returns the high-water mark to set once it has committed.
QByteArray countCommit(Database& database);

} // namespace forebay::embedded
