#include "kit/cells.h"

#include "base/clock.h"
#include "base/format.h"
#include "kit/figures.h"

namespace forebay::ui::cells {
namespace {

Cell dash()
{
    return {.text = "–", .tone = Tone::Muted, .hasValue = false};
}

// `tones` are in the order of the enum.
template <typename State>
Cell pill(State value, const std::array<Tone, enumeratorCount<State>>& tones)
{
    return {inWords(nameOf(value)), size_t(value) < tones.size() ? tones[size_t(value)] : Tone::Muted};
}

} // namespace

Cell text(const std::optional<QString>& value)
{
    return value ? Cell{*value} : dash();
}

Cell count(std::optional<qint64> value, qint64 largest)
{
    if (!value)
        return dash();
    return {formatCount(*value), *value == 0 ? Tone::Muted : Tone::Plain,
            largest > 0 ? double(*value) / double(largest) : 0};
}

Cell identifier(std::optional<qint64> value)
{
    return value ? Cell{QString::number(*value)} : dash();
}

Cell size(qint64 bytes)
{
    return {formatBytes(bytes)};
}

Cell age(Timestamp time)
{
    const double seconds = toSeconds(wallClock() - time);
    return {.text = seconds < 1 ? "just now" : formatAgo(seconds), .whole = formatTime(time)};
}

Cell timeOfDay(Timestamp time)
{
    return {.text = toDateTime(time).time().toString(Qt::ISODateWithMs), .whole = formatTime(time)};
}

Cell state(protocol::JobStatus status)
{
    return pill(status, {Tone::Accent, Tone::Accent, Tone::Good, Tone::Danger, Tone::Muted});
}

Cell state(protocol::CallbackStatus status)
{
    return pill(status, {Tone::Accent, Tone::Good, Tone::Danger});
}

Cell state(protocol::LetterState state)
{
    return pill(state, {Tone::Warning, Tone::Good, Tone::Muted});
}

QString inWords(const QString& name)
{
    return name.left(1).toUpper() + name.mid(1).toLower().replace('_', ' ');
}

} // namespace forebay::ui::cells
