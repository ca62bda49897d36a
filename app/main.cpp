#include "commands/command_line.h"

#ifdef FOREBAY_CONSOLE
#include "console/console.h"
#endif

int main(int argc, char** argv)
{
#ifdef FOREBAY_CONSOLE
    const forebay::commands::Console console{forebay::ui::makeApplication, forebay::ui::runConsole};
#else
    const forebay::commands::Console console;
#endif
    return int(forebay::commands::run(argc, argv, console));
}
