// A broken invariant is a bug. In service it fails only the task that met it, so that the gateway goes on with its
// other work. Where the variable TEST_INVARIANTS is set it aborts, so that no test can pass over it.
#pragma once

#include <exception>

namespace forebay {

// Throws a std::logic_error unless `holds`.
void requireInvariant(bool holds, const char* otherwise);

// For each handler that catches any exception and goes on.
void abortInTestsIfBug(const std::exception& caught);

} // namespace forebay
