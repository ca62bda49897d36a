#pragma once

#include <QByteArray>

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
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

    // `task` must not throw. Sources take turns, so that none waits behind all the tasks of another.
    void post(const QByteArray& source, std::function<void()> task);

private:
    struct Queue
    {
        QByteArray source;
        std::deque<std::function<void()>> tasks;
    };

    void run();

    const size_t m_limit;
    std::mutex m_mutex;
    std::condition_variable m_posted;
    std::list<Queue> m_queues;
    size_t m_waiting = 0;
    std::vector<std::thread> m_threads;
    size_t m_idle = 0;
    bool m_stopping = false;
};

} // namespace forebay
