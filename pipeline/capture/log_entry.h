#pragma once

#include "capture/log_prefix.h"

namespace forebay::capture {

// Where auto_explain's "duration: 0.040 ms  plan:" stands in a line. It is never translated.
struct Announcement
{
    size_t start = 0;
    size_t end = 0;
    size_t durationLength = 0;

    static std::optional<Announcement> in(std::string_view line);
};

// Whether it has a severity, in any language: "LOG:  ", "STATEMENT:  ".
bool startsLogEntry(std::string_view line);

// Whether what comes after `before` in a line is a user's text, which may look like anything.
bool isWithinStatement(std::string_view before);

// A log entry that announces a plan, while its lines come in. They may have a carrier's prefix.
class LogEntry
{
public:
    LogEntry(std::string_view header, Announcement announcement, const RecordFields& fields);

    // Returns whether the line belongs to it. One that shows that the entry is over ends it.
    bool offer(std::string_view line);
    void end(const QString& problem = {});

    bool isOpen() const { return m_isOpen; }
    // Nothing marks the end of a plan in text format.
    bool mayBeWhole() const { return m_body == Body::Text; }
    // Throws a Failure if its time's zone is ambiguous.
    RawPlan plan(LogPrefixReader& prefixes) const;

private:
    enum class Body { NotYet, Json, Text, Csv };

    // Follows the brackets and quotes of a text that comes in pieces.
    struct JsonNesting
    {
        qint64 depth = 0;
        bool inString = false;
        bool afterBackslash = false;

        // Returns how much of `piece` is left after the value's end; nothing if it goes on.
        std::optional<size_t> advance(std::string_view piece);
    };

    bool takeFirstRow(std::string_view line);
    bool takeFirstLine(std::string_view line);
    bool takeLine(std::string_view text);
    bool continuesBrokenLine(std::string_view text) const;
    void append(std::string_view piece);
    QString faultOfBody() const;
    RawPlan planInCsv(LogPrefixReader& prefixes) const;
    RecordFields fields() const;

    std::string m_header;
    Announcement m_announcement;
    std::array<std::string, 6> m_fields;
    // Of the cell that holds the entry, if a line of CSV does.
    std::optional<char> m_delimiter;
    // Where its lines stand, if each is a row of CSV.
    std::optional<CsvColumn> m_column;

    bool m_isOpen = true;
    Body m_body = Body::NotYet;
    size_t m_prefixLength = 0;
    std::string m_indent;
    size_t m_lastLineLength = 0;
    QByteArray m_text;
    JsonNesting m_nesting;
    bool m_isInQuotes = false;
    QString m_problem;
};

} // namespace forebay::capture
