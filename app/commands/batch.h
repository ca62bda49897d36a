#pragma once

#include "capture/envelope_reader.h"

namespace forebay::commands {

// Envelopes for one request, and where each came from.
class Batch
{
public:
    struct SourcePosition
    {
        qint64 bodyLine;
        QString file;
        qint64 line;
    };

    void add(const capture::Item& item, const QString& file);

    bool isEmpty() const { return m_places.empty(); }
    qint64 records() const { return std::ssize(m_places); }
    // Whether `item` should go in the next batch instead.
    bool isFullFor(const capture::Item& item) const;
    const QByteArray& body() const { return m_body; }
    // Of what stands at a line of the body.
    const SourcePosition& placeOf(qint64 bodyLine) const;

private:
    QByteArray m_body;
    std::vector<SourcePosition> m_places;
    qint64 m_lines = 0;
};

} // namespace forebay::commands
