#include "scan/text_window.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/limits.h"

namespace forebay {

void TextWindow::consume(size_t count)
{
    const std::string_view consumed = m_rest.substr(0, count);
    for (size_t at = 0; (at = consumed.find('\n', at)) != std::string_view::npos; ++at)
        ++m_line;
    m_rest.remove_prefix(count);
    m_offset += qint64(count);
}

bool TextWindow::refill()
{
    if (!m_source)
        return false;
    const auto pending = qsizetype(m_rest.size());
    if (pending > limits::requestBytes)
        throw Failure(
            Status::TooLarge, FailureCode::RecordTooLarge,
            QString("The record at line %1 (byte %2) is over 64 MiB, or never ends.").arg(m_line).arg(m_offset));
    m_buffer.remove(0, m_buffer.size() - pending);
    // A record is scanned anew after each refill, so a large one gets ever larger steps.
    const qsizetype wanted = pending < 64 * KiB ? pending + 1 : std::min(2 * pending, limits::requestBytes + 1);
    for (bool mustWait = std::exchange(m_paused, false) || pending == 0; m_source && m_buffer.size() < wanted;
         mustWait = false) {
        if (m_paused = !mustWait && m_source->isPaused(); m_paused)
            break;

        const std::string_view piece = m_source->next();
        m_buffer.append(piece.data(), qsizetype(piece.size()));
        if (piece.empty())
            m_source.reset();
    }
    m_more = m_source != nullptr;
    m_rest = view(m_buffer);
    return true;
}

} // namespace forebay
