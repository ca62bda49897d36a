// Where a record that is not JSON ends. The parser cannot say, so this goes by the layout of the lines: one bad NDJSON
// line must spoil no neighbour, and one broken pretty-printed envelope must stay one record.
#pragma once

#include <string_view>

namespace forebay {

struct RecordContext
{
    size_t indent = 0; // of the line on which the record starts
    bool inArray = false;
};

struct Extent
{
    size_t length = 0;
    // More input could change the answer.
    bool reachedEnd = false;
};

// `text` starts with the record's first character. The length is at least 1.
Extent extentOfBrokenRecord(std::string_view text, RecordContext context);

} // namespace forebay
