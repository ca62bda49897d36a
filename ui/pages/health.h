#pragma once

#include "kit/theme.h"
#include "session/session.h"

namespace forebay::ui {

Tone toneOf(client::Trouble::Gravity gravity);
// A gateway's state in a word.
std::pair<QString, Tone> healthOf(const Session& session);

} // namespace forebay::ui
