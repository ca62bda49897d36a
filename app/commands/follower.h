#pragma once

#include "commands/command.h"

namespace forebay::commands {

// `send --follow`. Before each request it saves the request's key and its range of the log, so that after a crash it
// sends the very same again, which the gateway recognises: no plan is lost, and none is repeated.
Exit followLog(Invocation& invocation);

} // namespace forebay::commands
