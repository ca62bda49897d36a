// Takes a log out of its carriers, layer by layer: CRI's files, JSON records, escapes. What is left are lines for a
// LogEntry, which deals with plain prefixes and CSV.
#pragma once

#include "capture/log_prefix.h"
#include "scan/text_window.h"

namespace forebay::capture {

enum class LogUnit { Line, JsonValue };

// Whether readLogEntries() could find a plan that starts in this line or JSON value. A quick test.
bool mayStartPlan(std::string_view unit);

// Reads the entry at the start of the window, and all that are interleaved with it. No entry reaches past the length
// that it gives, so a reader can start there knowing nothing of what came before.
FoundPlans readLogEntries(const TextWindow& text, LogUnit unit, LogPrefixReader& prefixes);

} // namespace forebay::capture
