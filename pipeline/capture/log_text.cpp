#include "capture/log_text.h"

#include "base/bytes.h"
#include "scan/decoding.h"

namespace forebay::capture {

bool LogText::isPlain() const
{
    return isPlainText(PeekedSource(fileSource(m_path), 8).head());
}

QByteArray LogText::head(qint64 bytes) const
{
    return LogText(m_path).decode(0, bytes, false);
}

QByteArray LogText::read(qint64 offset, qint64 bytes)
{
    return decode(offset, bytes, true);
}

QByteArray LogText::decode(qint64 offset, qint64 bytes, bool verifies)
{
    const bool plain = isPlain();
    if (plain || !m_decoder || offset < m_decodedFrom) {
        if (!plain && verifies)
            verifyDecoding(fileSource(m_path));
        m_decoder = plain ? fileSource(m_path, {.offset = offset}) : decodedText(fileSource(m_path));
        m_decoded.clear();
        m_decodedFrom = plain ? offset : 0;
    }
    while (true) {
        const qint64 passed = std::min(offset - m_decodedFrom, qint64(m_decoded.size()));
        m_decoded.remove(0, passed);
        m_decodedFrom += passed;
        if (m_decoded.size() >= bytes)
            return m_decoded.left(bytes);
        const std::string_view piece = m_decoder->next();
        if (piece.empty()) {
            m_decoder.reset(); // the file may yet grow
            return std::exchange(m_decoded, {});
        }
        m_decoded += borrowed(piece);
    }
}

} // namespace forebay::capture
