// `send --mask`: literals become ?, and bind values and comments go. Names, shape, costs and timings stay. In doubt,
// more is masked.
#pragma once

#include "capture/sql_tokens.h"

#include <QByteArray>

namespace forebay::capture {

// `json` is minified and well-formed.
QByteArray jsonPlanWithoutLiterals(std::string_view json, Engine engine);
QByteArray textPlanWithoutLiterals(std::string_view plan, Engine engine);
// A statement as a user wrote it.
QByteArray statementWithoutLiterals(std::string_view sql, Engine engine);

} // namespace forebay::capture
