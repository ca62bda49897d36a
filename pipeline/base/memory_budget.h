#pragma once

#include "base/failure.h"
#include "base/limits.h"
#include "base/shared_pool.h"

#include <utility>

namespace forebay {

// Bounds the bytes of requests' bodies and of unread replies. Bytes are charged as they arrive, so a client that
// announces much and sends little takes nothing from the others. Thread-safe.
class MemoryBudget
{
public:
    // What one request holds.
    class Lease
    {
    public:
        Lease() = default;
        ~Lease() { release(); }
        Q_DISABLE_COPY_MOVE(Lease)

        void open(MemoryBudget& budget, const QByteArray& source)
        {
            m_budget = &budget;
            m_source = source;
        }

        // Throws a Failure if its source has had its share.
        void grow(qint64 bytes)
        {
            if (m_small + m_large + bytes <= limits::smallBodyBytes && m_budget->m_small.take(m_source, bytes))
                m_small += bytes;
            else if (m_budget->m_large.take(m_source, bytes))
                m_large += bytes;
            else
                throw Failure(Status::Busy, FailureCode::QueueSaturated,
                              "Too many large requests are being read at once, or their replies are not. Nothing was "
                              "stored: send it again shortly.");
        }

        // For a reply that must be sent.
        void growRegardless(qint64 bytes)
        {
            m_budget->m_large.charge(m_source, bytes);
            m_large += bytes;
        }

        void release()
        {
            if (m_small > 0)
                m_budget->m_small.giveBack(m_source, std::exchange(m_small, 0));
            if (m_large > 0)
                m_budget->m_large.giveBack(m_source, std::exchange(m_large, 0));
        }

    private:
        MemoryBudget* m_budget = nullptr;
        QByteArray m_source;
        qint64 m_small = 0;
        qint64 m_large = 0;
    };

    bool isCrowdedBy(const QByteArray& source) const { return m_large.isCrowdedBy(source); }

private:
    SharedPool m_small{limits::smallBodies};
    SharedPool m_large{limits::largeBodies};
};

} // namespace forebay
