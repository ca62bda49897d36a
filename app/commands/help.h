// All that describes the commands and the settings, made from their declarations.
#pragma once

#include "commands/command.h"

namespace forebay::commands {

// `topic` is empty, a command or the first word of some, or "settings". For the build there are also "man",
// "bash-completion" and "settings-markdown". Throws a Failure for any other.
void printHelp(const QString& topic);

} // namespace forebay::commands
