#pragma once

#include "capture/framing.h"
#include "capture/log_prefix.h"
#include "scan/text_window.h"

#include <deque>

namespace forebay::capture {

// Finds the plans in the output of clients and in auto_explain's logs, among whatever else is there.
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

    // Once next() gives nothing, everything up to here has been dealt with. A plan whose end has not come lies beyond.
    const TextWindow& text() const { return m_text; }

private:
    // Each reads what starts at the window's first line.
    FoundPlans read();
    std::optional<FoundPlans> readJsonLog();
    FoundPlans readJsonPlan(size_t start);
    FoundPlans readOtherLine(const TextLine& line);
    FoundPlans reportOnce(const TextLine& line, const QString& problem);

    TextWindow m_text;
    LogPrefixReader& m_prefixes;
    std::deque<RawPlan> m_found;

    struct Mode
    {
        // Lines that start with a tab belong to the log entry above, whatever they look like.
        bool inLogEntry = false;
        // Something unreadable has been reported, and its further lines are not.
        bool inUnreadable = false;
        // The last plan was taken to be whole because the text paused after it.
        bool afterPause = false;
        // A line was too long to hold, and is passed over up to its end.
        bool inEndlessLine = false;
    } m_mode;
};

} // namespace forebay::capture
