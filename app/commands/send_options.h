#pragma once

#include "capture/envelope_reader.h"
#include "commands/command.h"

namespace forebay::commands {

// What every command takes that wraps raw output.
std::vector<Option> wrappingOptions();

// These throw a Failure for wrong usage.
capture::WrapOptions wrapOptionsOf(const Invocation& invocation);
capture::EnvelopeReader::Form formNamedBy(const Invocation& invocation);

} // namespace forebay::commands
