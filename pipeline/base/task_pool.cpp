#include "base/task_pool.h"

#include <algorithm>

namespace forebay {

TaskPool::~TaskPool()
{
    {
        const std::scoped_lock lock(m_mutex);
        m_stopping = true;
    }
    m_posted.notify_all();
    for (std::thread& thread : m_threads)
        thread.join();
}

void TaskPool::post(const QByteArray& source, std::function<void()> task)
{
    {
        const std::scoped_lock lock(m_mutex);
        const auto known = std::ranges::find(m_queues, source, &Queue::source);
        (known == m_queues.end() ? m_queues.emplace_back(Queue{source, {}}) : *known).tasks.push_back(std::move(task));
        if (++m_waiting > m_idle && m_threads.size() < m_limit)
            m_threads.emplace_back([this] { run(); });
    }
    m_posted.notify_one();
}

void TaskPool::run()
{
    while (true) {
        std::unique_lock lock(m_mutex);
        ++m_idle;
        m_posted.wait(lock, [&] { return m_stopping || m_waiting > 0; });
        --m_idle;
        if (m_waiting == 0)
            return;
        --m_waiting;
        std::deque<std::function<void()>>& tasks = m_queues.front().tasks;
        const std::function<void()> task = std::move(tasks.front());
        tasks.pop_front();
        if (tasks.empty())
            m_queues.pop_front();
        else
            m_queues.splice(m_queues.end(), m_queues, m_queues.begin());
        lock.unlock();
        task();
    }
}

} // namespace forebay
