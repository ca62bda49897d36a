#pragma once

#include "capture/framing.h"
#include "capture/log_prefix.h"
#include "scan/text_window.h"

namespace forebay::capture {

// A plan as it stood in the text, or why it cannot be read.
struct RawPlan
{
    QByteArray json;
    LogContext context;
    qint64 line = 0;
    QString problem;
};

// Finds the plans in output of psql, mysql and pgAdmin, and in auto_explain's logs, among whatever else is there.
class PlanFinder
{
public:
    // A text that does not start at its first line may start in the middle of a log entry.
    PlanFinder(TextWindow text, LogPrefixReader& prefixes) : m_text(std::move(text)), m_prefixes(prefixes)
    {
        m_mode.inLogEntry = m_text.line() > 1;
    }

    // Throws a Failure if nothing more can be read.
    std::optional<RawPlan> next();

    // Up to here everything has been dealt with. A plan whose end has not come yet lies beyond.
    const TextWindow& text() const { return m_text; }

private:
    // What starts at the window's first line.
    struct Entry
    {
        size_t length = 0;
        bool reachedEnd = false;
        std::optional<RawPlan> plan;
    };

    Entry readEntry();
    Entry readStderrEntry(const TextLine& header);
    Entry readCsvRecord();
    Entry readJsonlogRecord(const TextLine& line);
    Entry readOtherLine(const TextLine& line);
    Entry entryOf(const Unframed& plan, size_t skipped, LogContext context);
    Entry entryOfMessage(const QByteArray& message, const TextLine& last, std::string_view time);

    TextWindow m_text;
    LogPrefixReader& m_prefixes;

    struct Mode
    {
        // Lines that start with a tab belong to the log entry above, whatever they look like.
        bool inLogEntry = false;
        // A plan in another format has been reported, and its further lines are not.
        bool inOtherFormat = false;
        bool underPlanHeading = false;
    } m_mode;
};

} // namespace forebay::capture
