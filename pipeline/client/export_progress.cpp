#include "client/export_progress.h"

namespace forebay::client {

QByteArray ExportProgress::add(const protocol::ExportPage& page)
{
    QByteArray lines;
    for (const protocol::ExportedDeadLetter& letter : page.items) {
        ++(letter.payloadBase64 ? m_exported : m_damaged);
        if (letter.payloadBase64)
            lines.append(letter.payloadBase64->bytes).append('\n');
    }
    m_after = page.next;
    return lines;
}

} // namespace forebay::client
