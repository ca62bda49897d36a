// One spacing scale, named text styles, and colours by meaning, for light and dark.
#pragma once

#include <QFont>
#include <QIcon>

namespace forebay::ui {

namespace space {
constexpr int tight = 4;
constexpr int small = 8;
constexpr int medium = 12;
constexpr int margin = 16;
} // namespace space

// What a text or a mark means.
enum class Tone { Plain, Muted, Accent, Good, Warning, Danger };
// The colours of backgrounds and borders, and of text on the accent colour.
enum class ColorRole { Window, Rail, Surface, Code, Hover, Selection, Border, Outline, Faint, OnAccent };
enum class TextStyle { Body, Title, Heading, Figure, Caption, Mono };
enum class Appearance { System, Light, Dark };

namespace theme {

void apply(Appearance appearance);
Appearance savedAppearance();
void saveAppearance(Appearance appearance);

QColor color(Tone tone);
QColor color(ColorRole ground);
// The tone, thin enough to stand behind text.
QColor tint(Tone tone, float strength = 0.13F);
QFont font(TextStyle style);
// Tinted as it is drawn, so that it follows the theme and is sharp at any pixel ratio.
QIcon icon(const QString& name, Tone tone = Tone::Plain);
QIcon iconOnAccent(const QString& name);
QIcon applicationIcon();

} // namespace theme
} // namespace forebay::ui
