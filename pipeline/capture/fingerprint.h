#pragma once

#include <QByteArray>

#include <string_view>

namespace forebay::capture {

enum class Engine { PostgreSql, MySql };

// A statement with each literal as "?", in one spelling: no comments, no case, single spaces. A list of literals
// counts as one, so that IN (1, 2) is IN (3).
QByteArray maskedStatement(std::string_view sql, Engine engine);

// A plan, given as JSON, without its numbers and without the literals in its strings.
QByteArray maskedPlan(std::string_view json, Engine engine);

// Undoes the backslashes of a JSON string's content, or of the mysql client's batch mode. Other bytes stay as they are,
// even if they are not UTF-8.
QByteArray unescaped(std::string_view text);

} // namespace forebay::capture
