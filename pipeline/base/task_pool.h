#pragma once

#include <QtGlobal>

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

namespace forebay {

// Threads for work that blocks or takes long, started as they are needed. Unlike QThreadPool, its hand-overs are
// visible to the thread sanitizer.
class TaskPool
{
public:
    explicit TaskPool(int threads) : m_limit(size_t(threads)) {}
    // Runs what is queued first.
    ~TaskPool();
    Q_DISABLE_COPY_MOVE(TaskPool)

    // `task` must not throw.
    void post(std::function<void()> task);

private:
    void run();

    const size_t m_limit;
    std::mutex m_mutex;
    std::condition_variable m_posted;
    std::deque<std::function<void()>> m_tasks;
    std::vector<std::thread> m_threads;
    size_t m_idle = 0;
    bool m_stopping = false;
};

} // namespace forebay
