// What Compose, kubectl, journald, syslog and their like put before each line of a log. No form is known by name: the
// prefix is what the lines of one entry have in common, apart from times and counters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace forebay::capture {

struct CommonPrefix
{
    size_t inHeader = 0;
    size_t inLine = 0;
};

CommonPrefix commonPrefix(std::string_view header, std::string_view line);

// Whether it has syslog's [7-2] or [2]. Only then may the server have broken a long line.
bool hasSyslogCounter(std::string_view prefix);

std::string withoutTimes(std::string_view prefix);

// A line of a Kubernetes node's log file: TIME stderr F TEXT.
struct CriLine
{
    std::string_view time;
    std::string_view stream;
    // The next line of this stream goes on with the text.
    bool isPartial = false;
    std::string_view text;

    static std::optional<CriLine> of(std::string_view line);
};

} // namespace forebay::capture
