#pragma once

#include "commands/command.h"

namespace forebay::commands {

// The whole program.
Exit run(int argc, char** argv, const Console& console);

} // namespace forebay::commands
