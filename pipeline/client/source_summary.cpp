#include "client/source_summary.h"

#include "base/format.h"

namespace forebay::client {

QString rulesOf(const protocol::Source& source)
{
    QStringList rules;
    if (source.rateLimit)
        rules += "at most " + formatRate(double(*source.rateLimit));
    if (source.expectEveryS)
        rules += "expected every " + formatDuration(double(*source.expectEveryS));
    return rules.join(", ");
}

QString notesOn(const protocol::Source& source)
{
    constexpr double notedSkewSeconds = 5;
    QStringList notes = {source.silent ? "SILENT" : "", rulesOf(source)};
    if (source.clockSkewS > notedSkewSeconds)
        notes += "clock " + formatDuration(source.clockSkewS.value_or(0)) + " ahead";
    notes.removeAll("");
    return notes.join(", ");
}

} // namespace forebay::client
