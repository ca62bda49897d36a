#pragma once

#include "deadletters/dead_letter_table.h"
#include "store/store.h"

namespace forebay::deadletters {

Failure payloadDamaged();

// Notes the damage in each one's history, and counts the open ones as lost. One that was noted before is left alone.
void reportDamagedPayloads(Store& store, const Seqs& seqs);

struct PayloadCheck
{
    // Those that are damaged and have not been reported.
    Seqs damaged;
    // Where to go on; nothing at the end.
    std::optional<Seq> next;
};

// Opens the payloads of the next few dead letters past `after`.
PayloadCheck checkPayloads(Database& database, const Sealer& sealer, Seq after);

} // namespace forebay::deadletters
