#pragma once

#include "base/failure.h"
#include "base/limits.h"

#include <atomic>
#include <utility>

namespace forebay {

// Bounds the bytes of request bodies in memory. Bytes are charged as they arrive, so a client that announces much and
// sends little takes nothing from the others. Thread-safe.
class MemoryBudget
{
public:
    class Lease
    {
    public:
        Lease() = default;
        explicit Lease(MemoryBudget& budget) : m_budget(&budget) {}
        Lease(Lease&& other) noexcept { *this = std::move(other); }
        Lease& operator=(Lease&& other) noexcept
        {
            std::swap(m_budget, other.m_budget);
            std::swap(m_small, other.m_small);
            std::swap(m_large, other.m_large);
            return *this;
        }
        Q_DISABLE_COPY(Lease)

        ~Lease()
        {
            if (m_small + m_large > 0) {
                m_budget->m_small -= m_small;
                m_budget->m_large -= m_large;
            }
        }

        // Throws a Failure if the budget is used up.
        void grow(qint64 bytes)
        {
            const bool small = m_small + m_large + bytes <= limits::smallBodyBytes;
            if (!(small && take(m_budget->m_small, limits::smallBodiesBytes, m_small, bytes)) &&
                !take(m_budget->m_large, limits::largeBodiesBytes, m_large, bytes))
                throw Failure(
                    Status::Busy, FailureCode::QueueSaturated,
                    "Too many large requests are being read at once. Nothing was stored: send it again shortly.");
        }

    private:
        static bool take(std::atomic<qint64>& pool, qint64 limit, qint64& held, qint64 bytes)
        {
            if ((pool += bytes) > limit) {
                pool -= bytes;
                return false;
            }
            held += bytes;
            return true;
        }

        MemoryBudget* m_budget = nullptr;
        qint64 m_small = 0;
        qint64 m_large = 0;
    };

private:
    std::atomic<qint64> m_small = 0;
    std::atomic<qint64> m_large = 0;
};

} // namespace forebay
