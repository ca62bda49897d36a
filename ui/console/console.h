#pragma once

#include "client/workplace.h"

#include <QCoreApplication>

namespace forebay::ui {

enum class Appearance;

// With the console's look and its place for settings.
std::unique_ptr<QCoreApplication> makeApplication(int& argc, char** argv);
Appearance savedAppearance();

// Returns when the window is closed.
void runConsole(const client::Workplace& workplace);

} // namespace forebay::ui
