#pragma once

#include "client/routes.h"

namespace forebay::client {

// The course of an export of dead letters, a page at a time.
class ExportProgress
{
public:
    explicit ExportProgress(protocol::DeadLetterFilter filter) : m_filter(std::move(filter)) {}

    bool isDone() const { return !m_after; }
    Request<protocol::ExportPage> nextRequest() const { return exportDeadLetters(m_filter, m_after.value_or(0)); }
    // Returns the page's payloads, one a line.
    QByteArray add(const protocol::ExportPage& page);

    qint64 exported() const { return m_exported; }
    // These matched too, but the store could not give their payloads.
    qint64 damaged() const { return m_damaged; }

private:
    protocol::DeadLetterFilter m_filter;
    std::optional<qint64> m_after = 0;
    qint64 m_exported = 0;
    qint64 m_damaged = 0;
};

} // namespace forebay::client
