// The masks are hashed into fingerprints, which decide partition and order. So their bytes must never change.
#pragma once

#include "capture/sql_tokens.h"

#include <QByteArray>

#include <string_view>

namespace forebay::capture {

// A statement with each literal as "?", in one spelling: no comments, no case, single spaces. A list of literals
// counts as one, so that IN (1, 2) is IN (3).
QByteArray maskedStatement(std::string_view sql, Engine engine);

// A plan, given as JSON, without its numbers and without the literals in its strings.
QByteArray maskedPlan(std::string_view json, Engine engine);

} // namespace forebay::capture
