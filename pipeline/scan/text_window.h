#pragma once

#include "base/byte_source.h"

namespace forebay {

// The unread part of a text, for readers that need to look ahead by a whole record.
class TextWindow
{
public:
    // The window points into `text`. With `more`, the text goes on, but refill() will not be called.
    explicit TextWindow(std::string_view text, bool more = false, qint64 firstLine = 1)
        : m_rest(text), m_more(more), m_line(firstLine)
    {
    }
    template <std::derived_from<ByteSource> Source>
    TextWindow(std::unique_ptr<Source> source) : m_source(std::move(source)), m_more(true)
    {
    }

    std::string_view rest() const { return m_rest; }
    // Whether the text goes on after rest().
    bool hasMore() const { return m_more; }
    // The text goes on, but its writer has stopped for now.
    bool isPaused() const { return m_paused; }
    void setPaused(bool paused) { m_paused = paused; }
    qint64 offset() const { return m_offset; }
    qint64 line() const { return m_line; }

    void consume(size_t count);
    // Makes rest() longer and moves it, or notices a pause; returns false if there is nothing to ask. Throws a Failure
    // if the source is broken, or rest() is already larger than a whole request may be.
    bool refill();

private:
    ByteSourcePtr m_source;
    QByteArray m_buffer;
    std::string_view m_rest;
    bool m_more;
    bool m_paused = false;
    qint64 m_offset = 0;
    qint64 m_line = 1;
};

} // namespace forebay
