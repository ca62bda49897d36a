#include "sql/connection_pool.h"

namespace forebay {

ConnectionPool::ConnectionPool(QString name, int size, Opener opener)
    : m_name(std::move(name)), m_size(size_t(size)), m_opener(std::move(opener))
{
}

ConnectionPool::~ConnectionPool()
{
    for (Slot& slot : m_slots)
        slot.worker.stop([&slot] { slot.database.reset(); });
}

std::shared_ptr<ConnectionPool::Slot> ConnectionPool::acquire()
{
    std::unique_lock lock(m_mutex);
    const quint64 ticket = m_nextTicket++;
    m_changed.wait(lock, [&] { return ticket == m_nowServing && (!m_free.empty() || m_slots.size() < m_size); });
    ++m_nowServing;
    m_changed.notify_all();
    if (m_free.empty())
        m_free.push_back(&m_slots.emplace_back(m_name));
    Slot* slot = m_free.back();
    m_free.pop_back();
    return {slot, [this](Slot* released) {
                const std::scoped_lock relock(m_mutex);
                m_free.push_back(released);
                m_changed.notify_all();
            }};
}

void ConnectionPool::whileClosed(const std::function<void()>& work)
{
    std::unique_lock lock(m_mutex);
    const quint64 ticket = m_nextTicket++;
    m_changed.wait(lock, [&] { return ticket == m_nowServing && m_free.size() == m_slots.size(); });
    ++m_nowServing;
    m_changed.notify_all();
    for (Slot& slot : m_slots)
        slot.worker.call([&slot] { slot.database.reset(); });
    work();
}

Database& ConnectionPool::connected(Slot& slot) const
{
    const int generation = m_generation;
    if (std::exchange(slot.generation, generation) != generation || (slot.database && slot.database->hasFailed()))
        slot.database.reset();
    if (!slot.database)
        slot.database = m_opener();
    return *slot.database;
}

} // namespace forebay
