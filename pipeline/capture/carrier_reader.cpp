#include "capture/carrier_reader.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/limits.h"
#include "capture/carrier_prefix.h"
#include "capture/framing.h"
#include "capture/log_entry.h"
#include "scan/json_text.h"

#include <deque>
#include <map>

namespace forebay::capture {
namespace {

// While entries keep overlapping, a place to stop at is looked for after each of these.
constexpr size_t blockBytes = 512 * KiB;
constexpr int deepestCarrier = 6;
constexpr auto entryTooLong = "This entry goes on for more than 24 MiB of the log, or never ends.";

// A range of the outermost text.
struct TextSpan
{
    size_t start = 0;
    size_t end = 0;
    qint64 firstLine = 0;
};

// What the layers around a line have said of it.
struct Carried
{
    TextSpan span;
    // Lines of different streams never belong to one entry.
    std::string stream;
    RecordFields fields;
    int depth = 0;
};

class CarrierReader
{
public:
    CarrierReader(const TextWindow& text, LogUnit unit) : m_text(text), m_unit(unit), m_line(text.line()) {}

    // Returns the length of what is finished; nothing if that takes more text.
    std::optional<size_t> read()
    {
        for (size_t nextLook = blockBytes; readUnit();) {
            if (m_open.empty() && m_partials.empty())
                return finishedLength();
            if (m_at < nextLook)
                continue;
            nextLook = m_at + blockBytes;
            if (finishedLength() == 0 && qint64(m_at) >= limits::logEntryBytes)
                endAll(entryTooLong);
            if (const size_t length = finishedLength(); length > 0)
                return length;
        }
        if (!m_text.hasMore())
            endAll({});
        else if (m_at > 0 && std::ssize(m_text.rest().substr(m_at)) > limits::logEntryBytes)
            endBeforeEndlessLine();
        else if (m_text.isPaused() && m_at == m_text.rest().size())
            endIf([&](const Tracked& each) {
                return each.entry.mayBeWhole() || each.span.end < m_entries.back().span.start;
            });
        const size_t length = finishedLength();
        return length > 0 ? std::optional(length) : std::nullopt;
    }

    // In the order of their first lines.
    std::vector<RawPlan> plansBefore(size_t length, LogPrefixReader& prefixes) const
    {
        std::vector<RawPlan> plans;
        for (const Tracked& each : m_entries) {
            if (each.span.start >= length)
                continue;
            try {
                plans.emplace_back(each.entry.plan(prefixes)).line = each.span.firstLine;
            } catch (const Failure& failure) {
                throw Failure(failure.status(), failure.code(),
                              QString("Line %1: ").arg(each.span.firstLine) + failure.message());
            }
        }
        return plans;
    }

private:
    struct Tracked
    {
        LogEntry entry;
        std::string stream;
        TextSpan span;
        qint64 lastSeen = 0;
    };

    // The start of a line that its carrier has split.
    struct Partial
    {
        QByteArray text;
        TextSpan span;
        int depth = 0;
    };

    bool readUnit()
    {
        const std::string_view rest = m_text.rest().substr(m_at);
        const std::optional<std::string_view> json =
            m_unit == LogUnit::JsonValue ? leadingJsonValue(rest) : std::string_view();
        if (rest.empty() || (!json && m_text.hasMore() && !trimmed(rest).empty()))
            return false;
        if (json && !json->empty()) {
            const std::string_view before(rest.begin(), json->begin());
            m_line += std::ranges::count(before, '\n');
            const size_t start = std::exchange(m_at, m_at + before.size() + json->size());
            addRecords(*json, {{start, m_at, m_line}});
            m_line += std::ranges::count(*json, '\n');
            return true;
        }
        const TextLine line = lineAt(rest, 0);
        if (!line.isWhole && m_text.hasMore())
            return false;
        const size_t start = std::exchange(m_at, m_at + line.end);
        addLine(line.content, {{start, m_at, m_line++}});
        return true;
    }

    bool addRecords(std::string_view json, const Carried& outer)
    {
        return forEachRecord(json, outer.fields, [&](const LogRecord& record) {
            const Carried inner{outer.span, outer.stream + '/' + record.stream, record.fields, outer.depth + 1};
            addPiece(view(unescaped(record.message.value_or(""))), record.isPartial, inner, record.isOneEntry);
        });
    }

    void addPiece(std::string_view text, bool isPartial, const Carried& carried, bool isOneEntry = false)
    {
        const auto known = m_partials.find(carried.stream);
        if (isPartial) {
            Partial& partial =
                m_partials.try_emplace(carried.stream, Partial{{}, carried.span, carried.depth}).first->second;
            partial.text += borrowed(text);
            partial.span.end = carried.span.end;
        } else if (known == m_partials.end()) {
            addMessage(text, carried, isOneEntry);
        } else {
            Partial partial = std::move(m_partials.extract(known).mapped());
            partial.span.end = carried.span.end;
            m_joined.push_back(partial.span);
            addMessage(view(partial.text + borrowed(text)),
                       {partial.span, carried.stream, carried.fields, carried.depth}, isOneEntry);
        }
    }

    void addMessage(std::string_view message, const Carried& carried, bool isOneEntry = false)
    {
        TextLine line = lineAt(message, 0);
        addLine(line.content, carried);
        if (line.end == message.size())
            return;
        while (line.end < message.size()) {
            line = lineAt(message, line.end);
            if (isOneEntry)
                offerToOpenEntries(line.content, carried);
            else
                addLine(line.content, carried);
        }
        // A carrier that keeps lines together has given the whole entry, unless it gives the file page by page.
        if (line.isWhole && !isOneEntry)
            return;
        endIf([&](const Tracked& each) {
            return each.stream == carried.stream && each.span.start == carried.span.start;
        });
    }

    void addLine(std::string_view line, const Carried& carried)
    {
        const bool mayUnwrap = carried.depth < deepestCarrier;
        // A line that an entry takes keeps its bytes.
        if (!line.starts_with('\x1b') && offerToOpenEntries(line, carried))
            return;
        if (const std::optional<QByteArray> plain = mayUnwrap ? withoutStyling(line) : std::nullopt)
            return addLine(view(*plain), {carried.span, carried.stream, carried.fields, carried.depth + 1});
        if (mayUnwrap && unwrap(line, carried))
            return;
        const std::optional<Announcement> announcement = Announcement::in(line);
        if (!announcement)
            return;
        Tracked& added = m_entries.emplace_back(
            Tracked{LogEntry(line, *announcement, carried.fields), carried.stream, carried.span, m_linesSeen});
        if (added.entry.isOpen())
            m_open.push_back(&added);
    }

    // Returns whether the line is a carrier's.
    bool unwrap(std::string_view line, const Carried& outer)
    {
        if (const std::optional<CriLine> cri = CriLine::of(line)) {
            Carried inner{outer.span, outer.stream + std::string(cri->stream), outer.fields, outer.depth + 1};
            inner.fields.time = cri->time;
            addPiece(cri->text, cri->isPartial, inner);
            return true;
        }
        if (const size_t json = line.ends_with('}') ? line.find("{\"") : std::string_view::npos;
            json != std::string_view::npos && !isWithinStatement(line.substr(0, json)) &&
            !startsLogEntry(line.substr(0, json))) {
            Carried inner = outer;
            inner.stream += withoutTimes(line.substr(0, json));
            inner.fields.prefix = json > 0 ? line.substr(0, json) : outer.fields.prefix;
            if (addRecords(line.substr(json), inner))
                return true;
        }
        return unquoteCell(line, outer) || unquoteLogfmt(line, outer) || unescapeEntry(line, outer);
    }

    // A cell of CSV with a record of jsonlog, or an entry whose line breaks are escaped.
    bool unquoteCell(std::string_view line, const Carried& outer)
    {
        const size_t announced = line.find(" plan:\\n");
        if (announced == std::string_view::npos || !holds(line, "\"\""))
            return false;
        for (const char delimiter : {',', ';'}) {
            const CsvRecord record = CsvRecord::of(line, delimiter);
            const auto cell =
                std::ranges::find_if(record.cells, [](const QByteArray& each) { return each.contains(" plan:\\n"); });
            if (cell == record.cells.end() || holds(line, view(*cell)))
                continue;
            Carried inner{outer.span, outer.stream, outer.fields, outer.depth + 1};
            inner.fields.time = record.fieldsAround(cell - record.cells.begin()).time;
            addMessage(view(cell->startsWith('{') ? *cell : unescaped(view(*cell))), inner);
            return true;
        }
        return false;
    }

    bool unquoteLogfmt(std::string_view line, const Carried& outer)
    {
        constexpr std::string_view key = " msg=\"";
        const std::string_view before = line.substr(0, line.find(key));
        if (before.size() == line.size() || !holds(before, "=") || isWithinStatement(before) || startsLogEntry(before))
            return false;
        const size_t quote = before.size() + key.size() - 1;
        Carried inner{outer.span, outer.stream + withoutTimes(before), outer.fields, outer.depth + 1};
        inner.fields.prefix = before;
        addMessage(view(unescaped(withoutQuotes(line.substr(quote, endOfString(line, quote) - quote)))), inner);
        return true;
    }

    // A whole entry in one line: with rsyslog's #012, or with \n in a quoted value.
    bool unescapeEntry(std::string_view line, const Carried& outer)
    {
        const std::optional<Announcement> announcement = Announcement::in(line);
        const std::string_view rest = announcement ? line.substr(announcement->end) : std::string_view();
        if (!rest.starts_with("#01") && !rest.starts_with('\\'))
            return false;
        Carried inner{outer.span, outer.stream, outer.fields, outer.depth + 1};
        if (rest.starts_with('#')) {
            addMessage(view(copyOf(line).replace("#012", "\n").replace("#011", "\t").replace("#015", "\r")), inner);
            return true;
        }
        if (const size_t quote = line.substr(0, line.size() - rest.size()).rfind('"');
            quote != std::string_view::npos) {
            inner.fields.prefix = line.substr(0, quote);
            line = line.substr(quote + 1, endOfString(line, quote) - quote - 1);
            line.remove_suffix(line.ends_with('"') ? 1 : 0);
        }
        addMessage(view(unescaped(line)), inner);
        return true;
    }

    bool offerToOpenEntries(std::string_view line, const Carried& carried)
    {
        if (m_open.empty())
            return false;
        ++m_linesSeen;
        // The newest first: if two have one prefix, the older was cut off.
        const auto taker = std::find_if(m_open.rbegin(), m_open.rend(), [&](Tracked* each) {
            return each->stream == carried.stream && each->entry.offer(line);
        });
        const bool isTaken = taker != m_open.rend();
        if (isTaken) {
            (*taker)->span.end = carried.span.end;
            (*taker)->lastSeen = m_linesSeen;
        }
        endIf([&](const Tracked& each) {
            return !each.entry.isOpen() || m_linesSeen - each.lastSeen > limits::linesEndingAPlan;
        });
        return isTaken;
    }

    void endIf(const auto& isOver, const QString& problem = {})
    {
        std::erase_if(m_open, [&](Tracked* each) {
            if (isOver(*each))
                each->entry.end(problem);
            return !each->entry.isOpen();
        });
    }

    void endAll(const QString& problem)
    {
        while (!m_partials.empty()) {
            const auto& [stream, partial] = *m_partials.begin();
            addPiece({}, false, {partial.span, stream, {}, partial.depth});
        }
        endIf([](const Tracked&) { return true; }, problem);
    }

    void endBeforeEndlessLine()
    {
        if (offerToOpenEntries(m_text.rest().substr(m_at, blockBytes), {{m_at, m_at, m_line}}))
            endIf([&](const Tracked& each) { return each.lastSeen == m_linesSeen; }, entryTooLong);
        endAll({});
    }

    // The most text in which all has ended, and past which nothing reaches.
    size_t finishedLength() const
    {
        constexpr size_t goesOn = std::numeric_limits<size_t>::max();
        std::vector<TextSpan> spans = m_joined;
        for (const Tracked& each : m_entries)
            spans.push_back({each.span.start, each.entry.isOpen() ? goesOn : each.span.end});
        for (const auto& [stream, partial] : m_partials)
            spans.push_back({partial.span.start, goesOn});
        std::ranges::sort(spans, {}, &TextSpan::start);

        size_t finished = 0;
        size_t reach = 0;
        for (const TextSpan& span : spans) {
            finished = span.start >= reach ? span.start : finished;
            reach = std::max(reach, span.end);
        }
        // The line that only showed an entry to be over may be something else, such as a client's output.
        return reach == goesOn ? finished : spans.empty() ? m_at : reach;
    }

    const TextWindow& m_text;
    const LogUnit m_unit;
    size_t m_at = 0;
    qint64 m_line;
    qint64 m_linesSeen = 0;
    std::deque<Tracked> m_entries;
    std::vector<Tracked*> m_open;
    std::map<std::string, Partial> m_partials; // by stream
    std::vector<TextSpan> m_joined;
};

} // namespace

bool mayStartPlan(std::string_view unit)
{
    // The announcement itself may be in two pieces.
    const bool isSplitByDocker =
        holds(unit, R"({"log":")") && (!holds(unit, R"(\n","stream":)") || holds(unit, R"(\\n","stream":)"));
    return isSplitByDocker || holds(unit, "plan:") || holds(unit, "err P ") || holds(unit, "out P ") ||
           holds(unit, R"("logtag":"P")");
}

FoundPlans readLogEntries(const TextWindow& text, LogUnit unit, LogPrefixReader& prefixes)
{
    CarrierReader reader(text, unit);
    const std::optional<size_t> length = reader.read();
    if (!length)
        return {.reachedEnd = true};
    return {*length, false, reader.plansBefore(*length, prefixes)};
}

} // namespace forebay::capture
