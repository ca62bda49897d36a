#include "kit/cells.h"

#include "base/clock.h"
#include "base/format.h"
#include "kit/figures.h"

namespace forebay::ui::cells {
namespace {

Cell dash()
{
    return {"–", Tone::Muted};
}

} // namespace

Cell text(const QJsonValue& value)
{
    return value.isString() ? Cell{value.toString()} : dash();
}

Cell count(const QJsonValue& value, double largest)
{
    if (!value.isDouble())
        return dash();
    return {formatCount(value.toInteger()), value.toInteger() == 0 ? Tone::Muted : Tone::Plain,
            largest > 0 ? value.toDouble() / largest : 0};
}

Cell identifier(const QJsonValue& value)
{
    return value.isDouble() ? Cell{QString::number(value.toInteger())} : dash();
}

Cell age(const QJsonValue& time)
{
    const std::optional<Timestamp> then = parseTime(time.toString());
    if (!then)
        return dash();
    const double seconds = toSeconds(wallClock() - *then);
    return {seconds < 1 ? "just now" : formatAgo(seconds), Tone::Plain, 0, time.toString()};
}

Cell timeOfDay(const QJsonValue& time)
{
    return time.isString() ? Cell{time.toString().mid(11, 12), Tone::Plain, 0, time.toString()} : dash();
}

Cell state(const QJsonValue& value)
{
    static const QHash<QString, Tone> tones = {
        {"succeeded", Tone::Good}, {"delivered", Tone::Good}, {"replayed", Tone::Good}, {"running", Tone::Accent},
        {"pending", Tone::Accent}, {"open", Tone::Warning},   {"failed", Tone::Danger}, {"dead", Tone::Danger}};
    return {inWords(value.toString()), tones.value(value.toString().toLower(), Tone::Muted)};
}

QString inWords(const QString& name)
{
    return name.left(1).toUpper() + name.mid(1).toLower().replace('_', ' ');
}

Column columnOf(const QString& title, int width, Column::Kind kind, const QString& field,
                Cell (*cellOf)(const QJsonValue&))
{
    return {title, width, kind, [=](const QJsonObject& row) { return cellOf(row[field]); }};
}

Column textColumn(const QString& title, int width, const QString& field, Column::Kind kind)
{
    return columnOf(title, width, kind, field, text);
}

Column filterColumn(const QString& title, int width, const QString& field, Column::Kind kind)
{
    Column made = textColumn(title, width, field, kind);
    made.filterField = field;
    return made;
}

Column countColumn(const QString& title, int width, const QString& field)
{
    return columnOf(title, width, Column::Kind::Number, field, [](const QJsonValue& value) { return count(value); });
}

Column identifierColumn(const QString& title, int width, const QString& field)
{
    return columnOf(title, width, Column::Kind::Number, field, identifier);
}

Column sizeColumn(const QString& field)
{
    return columnOf("Size", 9, Column::Kind::Number, field,
                    [](const QJsonValue& value) { return Cell{formatBytes(value.toInteger())}; });
}

} // namespace forebay::ui::cells
