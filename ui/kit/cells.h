// The usual kinds of cell and column, so that a count or an age looks the same in every table.
#pragma once

#include "kit/table.h"
#include "protocol/dead_letters.h"
#include "protocol/jobs.h"

namespace forebay::ui::cells {

// In each, no value is a dash.
Cell text(const std::optional<QString>& value);
// With a bar for its share of `largest`, if that is given.
Cell count(std::optional<qint64> value, qint64 largest = 0);
// A number that names something, such as an offset: without separators, so that it can be pasted.
Cell identifier(std::optional<qint64> value);
Cell size(qint64 bytes);
// "3 min ago", with the time itself in the tooltip.
Cell age(Timestamp time);
Cell timeOfDay(Timestamp time);

Cell state(protocol::JobStatus status);
Cell state(protocol::CallbackStatus status);
Cell state(protocol::LetterState state);

// "PARSE_AND_INGEST" as "Parse and ingest".
QString inWords(const QString& name);

template <typename Item, typename Value, typename CellOf>
ColumnOf<Item> columnOf(const QString& title, int width, Column::Kind kind, Value Item::* field, CellOf cellOf)
{
    return {title, width, kind, [=](const Item& item) { return cellOf(item.*field); }};
}

template <typename Item, typename Text>
ColumnOf<Item> textColumn(const QString& title, int width, Text Item::* field, Column::Kind kind = Column::Kind::Text)
{
    return columnOf(title, width, kind, field, text);
}

// Its context menu offers to set `filterField` to a row's value.
template <typename Item, typename Filter>
ColumnOf<Item> filterable(ColumnOf<Item> column, protocol::Optional<QString> Filter::* filterField)
{
    column.filterField = protocol::fieldName(filterField);
    return column;
}

template <typename Item, typename Number>
ColumnOf<Item> countColumn(const QString& title, int width, Number Item::* field)
{
    return columnOf(title, width, Column::Kind::Number, field, [](const Number& value) { return count(value); });
}

template <typename Item, typename Number>
ColumnOf<Item> identifierColumn(const QString& title, int width, Number Item::* field)
{
    return columnOf(title, width, Column::Kind::Number, field, identifier);
}

template <typename Item>
ColumnOf<Item> sizeColumn(qint64 Item::* field)
{
    return columnOf("Size", 9, Column::Kind::Number, field, size);
}

template <typename Item>
ColumnOf<Item> ageColumn(const QString& title, int width, Timestamp Item::* field)
{
    return columnOf(title, width, Column::Kind::Text, field, age);
}

template <typename Item>
ColumnOf<Item> timeOfDayColumn(Timestamp Item::* field)
{
    return columnOf("Time, UTC", 12, Column::Kind::Mono, field, timeOfDay);
}

template <typename Item, typename State>
ColumnOf<Item> statusColumn(int width, State Item::* field)
{
    return columnOf("Status", width, Column::Kind::Pill, field, [](State value) { return state(value); });
}

} // namespace forebay::ui::cells
