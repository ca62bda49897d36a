// What the engines put under each key of a plan, in JSON and in text format alike.
#pragma once

#include <string_view>

namespace forebay::capture {

enum class KeyContent {
    Unknown,
    NamesOrMeasures,
    Columns, // MySQL may have named them after a literal

    Expression, // as the engine prints it
    Statement,  // as a user wrote it
    BindValues,
    Literal, // even if it is a number
};

KeyContent contentUnder(std::string_view key);

} // namespace forebay::capture
