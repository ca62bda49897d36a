#pragma once

#include "protocol/sources.h"

namespace forebay::client {

// "at most 500/s, expected every 10 min"; empty if it has none.
QString rulesOf(const protocol::Source& source);
// Its silence, its rules, and a clock that is ahead.
QString notesOn(const protocol::Source& source);

} // namespace forebay::client
