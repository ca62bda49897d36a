#pragma once

#include "client/console_targets.h"

#include <QCoreApplication>

namespace forebay::ui {

// With the console's look and its place for settings.
std::unique_ptr<QCoreApplication> makeApplication(int& argc, char** argv);

// Returns when the window is closed.
void runConsole(const client::ConsoleTargets& targets);

} // namespace forebay::ui
