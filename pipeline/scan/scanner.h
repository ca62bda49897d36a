#pragma once

#include "base/rejection.h"

#include <memory>
#include <optional>
#include <string_view>

namespace boost::json {
class value;
} // namespace boost::json

namespace forebay {

struct Scan
{
    // Of a well-formed value, its length. Otherwise, how far the scanner read.
    size_t length = 0;
    bool wellFormed = false;
    // A well-formed value may have one too: a repeated key, or too many values.
    std::optional<Rejection> fault;
};

// Checks that text is JSON, and builds only its top levels: the pipeline reads envelopes, not plans.
class Scanner
{
public:
    Scanner();
    ~Scanner();
    Q_DISABLE_COPY_MOVE(Scanner)

    // Scans the value at the start of `text`, and ignores what follows it. Arrays and objects more than `levels` deep
    // are checked, and built empty.
    Scan scanFirst(std::string_view text, int levels = 1);
    // As scanFirst(), but the value must be all there is.
    Scan scanWhole(std::string_view text, int levels = 1);

    // Of the last scan, if it had no fault.
    const boost::json::value& value() const;
    // The last scan's top-level string named `key`. After a syntax error, only query_hash and plan_version are known,
    // if they came before it.
    std::string_view topLevelString(std::string_view key) const;

private:
    struct State;
    std::unique_ptr<State> m_state;
};

// A name from a record, for logs and unsealed columns. Anything but a short, plain identifier may be private, and gives
// a placeholder.
std::string redactedName(std::string_view text);

} // namespace forebay
