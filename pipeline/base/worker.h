#pragma once

#include "base/clock.h"

#include <QObject>

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>

class QThread;
class QTimer;

namespace forebay {

struct PersistentFailure
{
    QString message;
    Steady::duration duration;
};

// A thread with an event loop. Each stage owns one, and other threads reach the stage's state only by posting to it.
// A Failure that escapes a posted or timed task is logged, and the thread goes on.
class Worker
{
public:
    using Task = std::function<void()>;

    explicit Worker(const QString& name);
    ~Worker();
    Q_DISABLE_COPY_MOVE(Worker)

    void post(Task task);
    void after(Millis delay, Task task);
    void every(Millis interval, Task task);

    // For tests: moves the clock on, and with it the timers of all workers.
    static void advanceTime(Millis time);

    // Runs `task` on the thread and waits for its result or exception.
    template <typename Function>
    auto call(Function task)
    {
        auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
        auto result = packaged->get_future();
        post([packaged = std::move(packaged)] { (*packaged)(); });
        return result.get();
    }

    // Asks `holds` on the thread, again and again, until it is true or the time is up.
    void waitUntil(Millis timeout, const std::function<bool()>& holds);

    // Runs what was posted so far, then `last`, and ends the thread. Nothing runs after `last`, so it may destroy
    // what the tasks use.
    void stop(Task last = {});

    // For a failure that a task has caught itself.
    void noteFailure(const QString& message);
    // While tasks have been failing again and again for some seconds.
    std::optional<PersistentFailure> persistentFailure() const;

    // Parent and signal context for QObjects on the thread.
    QObject* context() { return m_context; }

private:
    struct FailureStreak
    {
        QString lastMessage;
        Steady::time_point first;
        Steady::time_point last;
    };

    struct TimedTask
    {
        Task task;
        std::optional<Millis> interval;
    };

    void schedule(Steady::time_point due, TimedTask timed);
    void armTimer();
    void runNextDue();
    void runPosted();
    void runGuarded(const Task& task);

    std::unique_ptr<QThread> m_thread;
    QObject* m_context;
    mutable std::mutex m_mutex;
    FailureStreak m_failures;
    std::deque<Task> m_posted;
    bool m_accepting = true;

    // Only the worker's thread uses these. Timers are kept here rather than in Qt, so that they follow our clock.
    std::multimap<Steady::time_point, TimedTask> m_timed;
    QTimer* m_timer;
    bool m_ended = false;
};

// For the few places that wait a moment for other threads, as at a stop.
void pollUntil(Millis timeout, const std::function<bool()>& holds);

// Runs a task on a Worker soon, once, however often it is asked to in the meantime.
class Wakeup
{
public:
    Wakeup(Worker& worker, Worker::Task task) : m_worker(worker), m_task(std::move(task)) {}

    void operator()()
    {
        if (!m_pending.exchange(true))
            m_worker.post([this] {
                m_pending = false;
                m_task();
            });
    }

private:
    Worker& m_worker;
    Worker::Task m_task;
    std::atomic<bool> m_pending = false;
};

// A value that several threads share, reachable only under its lock.
template <typename T>
class Guarded
{
public:
    Guarded() = default;
    explicit Guarded(T value) : m_value(std::move(value)) {}

    template <typename Function>
    auto with(Function function) const
    {
        const std::scoped_lock lock(m_mutex);
        return function(std::as_const(m_value));
    }

    template <typename Function>
    auto change(Function function)
    {
        const std::scoped_lock lock(m_mutex);
        return function(m_value);
    }

    T get() const
    {
        return with([](const T& value) { return value; });
    }

    // Returns the former value.
    T set(T value)
    {
        return change([&](T& held) { return std::exchange(held, std::move(value)); });
    }

private:
    mutable std::mutex m_mutex;
    T m_value{};
};

} // namespace forebay
