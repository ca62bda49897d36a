#pragma once

#include "capture/envelope_reader.h"
#include "commands/command.h"

namespace forebay::commands {

// What `send` and `send --follow` both take. These throw a Failure for wrong usage.
capture::WrapOptions wrapOptionsOf(const Invocation& invocation);
capture::EnvelopeReader::Form formNamedBy(const Invocation& invocation);

} // namespace forebay::commands
