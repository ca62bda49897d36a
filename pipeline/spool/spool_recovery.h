#pragma once

#include "recovery/local_database.h"

namespace forebay {

// How spool.db is checked and salvaged. `sealer` must outlive the result.
RecoveryPolicy spoolRecoveryPolicy(const Sealer& sealer);

} // namespace forebay
