// Figures for where there is little room.
#pragma once

#include <QString>

namespace forebay::ui {

// "950", "1.5k", "12M"
QString shortCount(double count);
// "45 s ago", "1 min ago"
QString formatAgo(double seconds);

} // namespace forebay::ui
