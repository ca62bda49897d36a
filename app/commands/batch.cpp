#include "commands/batch.h"

#include "base/bytes.h"
#include "base/limits.h"

namespace forebay::commands {
namespace {

// Well under the gateway's queue, so that one sender does not make it turn others away.
constexpr qint64 batchBytes = 3 * MiB;
constexpr size_t batchRecords = 2000;

} // namespace

void Batch::add(const capture::Item& item, const QString& file)
{
    if (m_body.isEmpty())
        m_body.reserve(batchBytes);
    m_places.push_back({m_lines + 1, file, item.line});
    const std::string_view text = view(item.envelope);
    for (size_t at = 0; at != std::string_view::npos; at = text.find('\n', at + 1))
        ++m_lines;
    m_body.append(item.envelope).append('\n');
}

bool Batch::isFullFor(const capture::Item& item) const
{
    return !isEmpty() && (m_body.size() + item.envelope.size() >= batchBytes || m_places.size() >= batchRecords);
}

const Batch::SourcePosition& Batch::placeOf(qint64 bodyLine) const
{
    const auto after = std::ranges::upper_bound(m_places, bodyLine, {}, &SourcePosition::bodyLine);
    return after == m_places.begin() ? *after : *std::prev(after);
}

} // namespace forebay::commands
