#pragma once

#include "base/byte_source.h"
#include "base/bytes.h"
#include "base/failure.h"

#include <condition_variable>
#include <optional>

namespace forebay::http {

// Carries a streamed body, one piece at a time, from a connection to the thread that reads it.
class BodyPipe
{
public:
    // `onRoom` is called on the reader's thread.
    explicit BodyPipe(std::function<void()> onRoom) : m_onRoom(std::move(onRoom)) {}

    static ByteSourcePtr sourceOf(std::shared_ptr<BodyPipe> pipe) { return std::make_unique<Source>(std::move(pipe)); }

    // Takes `piece` if the one before has been read.
    bool offer(QByteArray& piece)
    {
        const std::scoped_lock lock(m_mutex);
        if (!m_piece.isEmpty())
            return false;
        m_piece.swap(piece);
        m_changed.notify_one();
        return true;
    }

    // Only the first call counts.
    void end(std::optional<Failure> failure)
    {
        const std::scoped_lock lock(m_mutex);
        if (!std::exchange(m_ended, true))
            m_failure = std::move(failure);
        m_onRoom = {};
        m_changed.notify_one();
    }

private:
    class Source : public ByteSource
    {
    public:
        explicit Source(std::shared_ptr<BodyPipe> pipe) : m_pipe(std::move(pipe)) {}

        std::string_view next() override
        {
            m_current = m_pipe->take();
            return view(m_current);
        }

    private:
        std::shared_ptr<BodyPipe> m_pipe;
        QByteArray m_current;
    };

    QByteArray take()
    {
        std::unique_lock lock(m_mutex);
        m_changed.wait(lock, [&] { return m_ended || !m_piece.isEmpty(); });
        if (m_failure)
            throw Failure(*m_failure);
        if (m_onRoom)
            m_onRoom();
        return std::exchange(m_piece, {});
    }

    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::function<void()> m_onRoom;
    QByteArray m_piece;
    bool m_ended = false;
    std::optional<Failure> m_failure;
};

} // namespace forebay::http
