#pragma once

#include "kit/theme.h"
#include "session/session.h"

namespace forebay::ui {

Tone toneOf(client::Alert::Severity severity);
// A gateway's state in a word.
std::pair<QString, Tone> healthOf(const Session& session);

} // namespace forebay::ui
