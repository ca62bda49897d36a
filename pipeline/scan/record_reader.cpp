#include "scan/record_reader.h"

#include "base/bytes.h"
#include "scan/json_text.h"

namespace forebay {
namespace {

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";

} // namespace

RecordReader::RecordReader(Scanner& scanner, std::string_view text) : m_scanner(scanner), m_text(text) {}

RecordReader::RecordReader(Scanner& scanner, TextWindow text) : m_scanner(scanner), m_text(std::move(text)) {}

std::optional<ScannedRecord> RecordReader::next()
{
    while (true) {
        if (std::optional<ScannedRecord> scanned = readRecord(); scanned || !m_text.refill())
            return scanned;
    }
}

// This and endsRecord() give nothing if that takes more input.
std::optional<bool> RecordReader::opensArray() const
{
    const size_t first = m_text.rest().find_first_not_of(" \t\r\n", 1);
    if (first == std::string_view::npos)
        return m_text.hasMore() ? std::nullopt : std::optional(false);
    if (m_text.rest()[first] == '{')
        return true;

    // Not envelopes to begin with: an array that holds junk, or a line of junk such as "[INFO] started".
    const size_t lineBreak = m_text.rest().find('\n');
    const std::string_view line = trimmed(m_text.rest().substr(0, lineBreak));
    if (lineBreak == std::string_view::npos && m_text.hasMore())
        return std::nullopt;
    if (m_text.rest()[first] == ']' && line.ends_with(']'))
        return true;
    if (bracketBalance(line) > 0)
        return line.ends_with(',') || line.ends_with('[');
    return line.ends_with(']') && line.find('{') != std::string_view::npos;
}

std::optional<bool> RecordReader::endsRecord(std::string_view following) const
{
    const size_t next = following.find_first_not_of(" \t\r");
    if (next == std::string_view::npos ||
        (following[next] == byteOrderMark[0] && following.size() < next + byteOrderMark.size()))
        return m_text.hasMore() ? std::nullopt : std::optional(next == std::string_view::npos);
    const char c = following[next];
    if (m_around.inArray)
        return c == '\n' || c == ',' || c == ']' || c == '{';
    // Also }{ and } before a byte order mark, from concatenated files that lack a final line break.
    return c == '\n' || (m_text.rest()[0] == '{' && (c == '{' || following.substr(next).starts_with(byteOrderMark)));
}

// False if that takes more input.
bool RecordReader::skipSeparators()
{
    while (!m_text.rest().empty()) {
        const char c = m_text.rest()[0];
        size_t count = 1;
        if (c == '\n') {
            m_inIndent = true;
            m_around.indent = 0;
        } else if (isJsonSpace(c)) {
            m_around.indent += m_inIndent ? 1 : 0;
        } else if (m_text.rest().starts_with(byteOrderMark)) {
            count = byteOrderMark.size();
        } else if (m_text.hasMore() && byteOrderMark.starts_with(m_text.rest())) {
            return false;
        } else if (m_around.inArray && (c == ',' || c == ']')) {
            m_around.inArray = c == ',';
            m_inIndent = false;
        } else if (!m_around.inArray && c == '[') {
            const std::optional<bool> opens = opensArray();
            if (!opens || !*opens)
                return opens.has_value();
            m_around.inArray = true;
            m_inIndent = false;
        } else {
            return true;
        }
        m_text.consume(count);
    }
    return false;
}

std::optional<ScannedRecord> RecordReader::readRecord()
{
    if (!skipSeparators())
        return std::nullopt;

    ScannedRecord scanned{.line = m_text.line()};
    size_t scannedBytes = 0;
    if (m_text.offset() >= m_failedScanEnd) {
        scanned.scan = m_scanner.scanFirst(m_text.rest());
        scannedBytes = scanned.scan.length;
        const std::optional<bool> ends =
            scanned.scan.wellFormed ? endsRecord(m_text.rest().substr(scannedBytes)) : false;
        // A failure in the last line that has come may be only a token that is cut in two.
        if (!ends || (!*ends && m_text.hasMore() && m_text.rest().find('\n', scannedBytes) == std::string_view::npos &&
                      m_text.rest().size() - scannedBytes < 16))
            return std::nullopt;
        if (*ends)
            scanned.text = m_text.rest().substr(0, scannedBytes);
    }
    if (scanned.text.empty()) {
        const Extent extent = extentOfBrokenRecord(m_text.rest(), m_around);
        if (extent.reachedEnd && m_text.hasMore())
            return std::nullopt;
        m_failedScanEnd = std::max(m_failedScanEnd, m_text.offset() + qint64(scannedBytes));
        scanned.text = m_text.rest().substr(0, extent.length);
        scanned.scan = m_scanner.scanWhole(scanned.text);
    }
    m_inIndent = false;
    m_text.consume(scanned.text.size());
    return scanned;
}

} // namespace forebay
