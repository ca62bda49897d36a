// Streams of bytes that are pulled, so that input of any size is read in bounded memory.
#pragma once

#include <QByteArray>
#include <QFile>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace forebay {

class ByteSource
{
public:
    ByteSource() = default;
    virtual ~ByteSource() = default;
    Q_DISABLE_COPY_MOVE(ByteSource)

    // The next piece, valid until the next call; empty at the end. Throws a Failure if the input is broken.
    virtual std::string_view next() = 0;
    // Whether next() would still have to wait after limits::pauseEndingAPlan, as on a pipe whose writer is idle.
    virtual bool isPaused() { return false; }
};

using ByteSourcePtr = std::unique_ptr<ByteSource>;

// `bytes` must outlive the source.
ByteSourcePtr memorySource(std::string_view bytes);

struct FileReading
{
    // By default its start, or for standard input wherever that stands.
    std::optional<qint64> offset;
    // Told the size of each piece.
    std::function<void(qint64)> onRead;
    // Called before a read that would have to wait, as on a pipe.
    std::function<void()> onWait;
};

// "-" is standard input.
ByteSourcePtr fileSource(const QString& path, FileReading reading = {});

// For a file that can be read twice, the offset from which to read it; nothing for a pipe.
std::optional<qint64> startIfRereadable(const QString& path);

// Gives a source's first bytes without using them up.
class PeekedSource : public ByteSource
{
public:
    // Waits for `count` bytes, or the end.
    PeekedSource(ByteSourcePtr source, qsizetype count);

    std::string_view head() const { return {m_head.constData(), size_t(m_head.size())}; }
    // Makes head() longer; returns false at the end.
    bool peekFurther();
    void skip(qsizetype count) { m_head.remove(0, count); }
    std::string_view next() override;
    bool isPaused() override { return (m_headGiven || m_head.isEmpty()) && m_source && m_source->isPaused(); }

private:
    ByteSourcePtr m_source;
    QByteArray m_head;
    bool m_headGiven = false;
};

} // namespace forebay
