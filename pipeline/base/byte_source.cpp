#include "base/byte_source.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"
#include "base/limits.h"

#include <QFileInfo>

#include <poll.h>
#include <unistd.h>

namespace forebay {
namespace {

constexpr qint64 pieceBytes = 256 * KiB;
constexpr Millis waitWorthTelling(20);

class MemorySource : public ByteSource
{
public:
    explicit MemorySource(std::string_view bytes) : m_rest(bytes) {}

    std::string_view next() override
    {
        const std::string_view piece = m_rest.substr(0, pieceBytes);
        m_rest.remove_prefix(piece.size());
        return piece;
    }

private:
    std::string_view m_rest;
};

class FileSource : public ByteSource
{
public:
    FileSource(const QString& path, FileReading reading)
        : m_file(path), m_piece(pieceBytes, Qt::Uninitialized), m_reading(std::move(reading))
    {
        if (!(path == "-" ? m_file.open(STDIN_FILENO, QFile::ReadOnly) : m_file.open(QFile::ReadOnly)))
            throw unreadable(m_file.errorString());
        if (m_reading.offset)
            ::lseek(m_file.handle(), *m_reading.offset, SEEK_SET);
    }

    std::string_view next() override
    {
        if (m_reading.onWait && !isReadableWithin(waitWorthTelling))
            m_reading.onWait();
        // QFile would wait for a whole piece, and so hold back what a slow pipe has sent so far.
        qint64 count = 0;
        do {
            count = ::read(m_file.handle(), m_piece.data(), size_t(m_piece.size()));
        } while (count < 0 && errno == EINTR);
        if (count < 0)
            throw unreadable(qt_error_string(errno));
        if (m_reading.onRead)
            m_reading.onRead(count);
        return view(m_piece).substr(0, size_t(count));
    }

    bool isPaused() override
    {
        if (!m_reading.onWait || isReadableWithin(waitWorthTelling))
            return false;
        m_reading.onWait();
        return !isReadableWithin(limits::pauseEndingAPlan);
    }

private:
    bool isReadableWithin(Millis wait) const
    {
        pollfd watched{m_file.handle(), POLLIN, 0};
        return ::poll(&watched, 1, int(wait.count())) != 0;
    }

    static Failure unreadable(const QString& why)
    {
        return {Status::BadRequest, FailureCode::UnreadableFile, "It cannot be read: " + why + "."};
    }

    QFile m_file;
    QByteArray m_piece;
    FileReading m_reading;
};

} // namespace

ByteSourcePtr memorySource(std::string_view bytes)
{
    return std::make_unique<MemorySource>(bytes);
}

ByteSourcePtr fileSource(const QString& path, FileReading reading)
{
    return std::make_unique<FileSource>(path, std::move(reading));
}

std::optional<qint64> startIfRereadable(const QString& path)
{
    if (!QFileInfo(path == "-" ? "/dev/stdin" : path).isFile())
        return std::nullopt;
    return path == "-" ? ::lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
}

PeekedSource::PeekedSource(ByteSourcePtr source, qsizetype count) : m_source(std::move(source))
{
    while (m_head.size() < count && peekFurther()) {
    }
}

bool PeekedSource::peekFurther()
{
    const std::string_view piece = m_source ? m_source->next() : std::string_view();
    m_head.append(piece.data(), qsizetype(piece.size()));
    if (piece.empty())
        m_source.reset();
    return !piece.empty();
}

std::string_view PeekedSource::next()
{
    if (!std::exchange(m_headGiven, true) && !m_head.isEmpty())
        return head();
    return m_source ? m_source->next() : std::string_view();
}

} // namespace forebay
