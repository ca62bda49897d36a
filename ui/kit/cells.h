// The usual kinds of cell, so that a count or an age looks the same in every table.
#pragma once

#include "kit/rows_model.h"

namespace forebay::ui::cells {

// Null is a dash.
Cell text(const QJsonValue& value);
Cell count(const QJsonValue& value, double largest = 0);
// A number that names something, such as an offset: without separators, so that it can be pasted.
Cell identifier(const QJsonValue& value);
// "3 min ago", with the time itself in the tooltip.
Cell age(const QJsonValue& time);
Cell timeOfDay(const QJsonValue& time);
// A job's, a callback's or a dead letter's.
Cell state(const QJsonValue& value);
// "PARSE_AND_INGEST" as "Parse and ingest".
QString inWords(const QString& name);

Column textColumn(const QString& title, int width, const QString& field, Column::Kind kind = Column::Kind::Text);
Column filterColumn(const QString& title, int width, const QString& field, Column::Kind kind = Column::Kind::Text);
Column columnOf(const QString& title, int width, Column::Kind kind, const QString& field,
                Cell (*cellOf)(const QJsonValue&));
Column countColumn(const QString& title, int width, const QString& field);
Column identifierColumn(const QString& title, int width, const QString& field);
Column sizeColumn(const QString& field);

} // namespace forebay::ui::cells
