#include "base/task_pool.h"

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

void TaskPool::post(std::function<void()> task)
{
    {
        const std::scoped_lock lock(m_mutex);
        m_tasks.push_back(std::move(task));
        if (m_tasks.size() > m_idle && m_threads.size() < m_limit)
            m_threads.emplace_back([this] { run(); });
    }
    m_posted.notify_one();
}

void TaskPool::run()
{
    while (true) {
        std::unique_lock lock(m_mutex);
        ++m_idle;
        m_posted.wait(lock, [&] { return m_stopping || !m_tasks.empty(); });
        --m_idle;
        if (m_tasks.empty())
            return;
        const std::function<void()> task = std::move(m_tasks.front());
        m_tasks.pop_front();
        lock.unlock();
        task();
    }
}

} // namespace forebay
