// Takes a plan out of what a client has put around it. Each function is given the text from the
// plan's first line on.
#pragma once

#include <QByteArray>

#include <optional>
#include <string_view>

namespace forebay::capture {

struct Unframed
{
    QByteArray json;
    // Of the text, up to the start of the next line that is no part of the plan.
    size_t length = 0;
    bool isComplete = false;
    // The text ended first, so more of it could change the answer.
    bool reachedEnd = false;
};

struct TextLine
{
    std::string_view content; // without its line break
    size_t end = 0;
    bool isWhole = false;
};

TextLine lineAt(std::string_view text, size_t at);

// Undoes the backslashes of a JSON string's content, or of the mysql client's batch mode. Other bytes stay as they are,
// even if they are not UTF-8.
QByteArray unescaped(std::string_view text);

// Without a terminal's colours, and with plain spaces for a web page's unbreakable ones. What follows the first quote
// may be a user's value, and decides nothing. Nothing if the line has neither.
std::optional<QByteArray> withoutStyling(std::string_view line);

bool hasOddQuotes(std::string_view text, char quote = '"');

// Of a JSON string, which may be cut off.
std::string_view withoutQuotes(std::string_view quoted);

// Without white space, borders and the name of a plan's column.
std::string_view cellIn(std::string_view line);

enum class LineEnd {
    Plain,
    Wrapped,   // psql broke the line here, so its spaces are the plan's own
    WithinCell // the cell has a line break here
};

LineEnd takeRightFrame(std::string_view& line);

qsizetype characterCount(std::string_view text);
std::string_view withoutCharacters(std::string_view line, qsizetype count);

// Where JSON starts in a line, after any border and column name; nothing if the line starts none.
std::optional<size_t> startOfJson(std::string_view line);

// JSON that starts at `start` in the first line, bare or in any of psql's and mysql's tables, quoted or escaped.
Unframed unframe(std::string_view text, size_t start);

// The field whose opening quote is at `at`. Here `length` is the place after its closing quote.
Unframed unquoteCsvField(std::string_view text, size_t at);

} // namespace forebay::capture
