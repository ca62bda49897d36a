#pragma once

#include <string_view>

namespace forebay::capture {

enum class Engine { PostgreSql, MySql, Cockroach };

enum class Reading {
    // Must never change. It takes MySQL's "strings" for names and its # comments for code, and nests no comments.
    AsFingerprints,
    // As the engine reads it under its default settings.
    Exact,
};

struct SqlToken
{
    enum class Kind { Space, Comment, Literal, Word, Verbatim };

    Kind kind;
    size_t end;
};

SqlToken sqlTokenAt(std::string_view sql, size_t at, Engine engine, Reading reading);

// With whatever letters cling to it: 1e-5, 0xFF, and MySQL's "2K".
size_t endOfNumber(std::string_view sql, size_t at);

} // namespace forebay::capture
