#include "base/worker.h"

#include "base/invariant.h"
#include "base/log.h"

#include <QCoreApplication>
#include <QThread>
#include <QTimer>

#include <set>

namespace forebay {

namespace {

constexpr auto shortestStreak = 3s;
// Longer than the stages wait between their tries.
constexpr auto streakEndsAfter = 12s;

class TaskReceiver final : public QObject
{
public:
    explicit TaskReceiver(std::function<void()> onEvent) : m_onEvent(std::move(onEvent)) {}

protected:
    void customEvent(QEvent* /*event*/) override { m_onEvent(); }

private:
    std::function<void()> m_onEvent;
};

Guarded<std::set<Worker*>>& allWorkers()
{
    static Guarded<std::set<Worker*>> workers;
    return workers;
}

} // namespace

Worker::Worker(const QString& name)
    : m_thread(std::make_unique<QThread>()),
      m_context(new TaskReceiver([this] { runPosted(); })),
      m_timer(new QTimer(m_context))
{
    m_timer->setSingleShot(true);
    m_timer->setTimerType(Qt::PreciseTimer);
    QObject::connect(m_timer, &QTimer::timeout, m_context, [this] { runNextDue(); });
    m_thread->setObjectName(name);
    m_context->moveToThread(m_thread.get());
    QObject::connect(m_thread.get(), &QThread::finished, m_context, &QObject::deleteLater);
    // The thread sanitizer cannot see QThread::wait(); it sees this lock, and the one that stop() takes after it.
    QObject::connect(m_context, &QObject::destroyed, [this] { const std::scoped_lock lock(m_mutex); });
    m_thread->start();
    allWorkers().change([this](std::set<Worker*>& workers) { workers.insert(this); });
}

Worker::~Worker()
{
    allWorkers().change([this](std::set<Worker*>& workers) { workers.erase(this); });
    stop();
}

void Worker::post(Task task)
{
    // Tasks wait in a queue of our own rather than in Qt's, so that a burst costs one wake-up, and so that the thread
    // sanitizer, which cannot see Qt's locks, sees the hand-over.
    const std::scoped_lock lock(m_mutex);
    if (!m_accepting)
        return;
    m_posted.push_back(std::move(task));
    if (m_posted.size() == 1)
        QCoreApplication::postEvent(m_context, new QEvent(QEvent::User));
}

void Worker::runPosted()
{
    std::deque<Task> tasks;
    {
        const std::scoped_lock lock(m_mutex);
        tasks.swap(m_posted);
    }
    for (; !tasks.empty(); tasks.pop_front())
        runGuarded(tasks.front());
}

void Worker::runGuarded(const Task& task)
{
    try {
        if (!m_ended)
            task();
    } catch (const std::exception& failure) {
        abortInTestsIfBug(failure);
        log::error("task_failed", {{"thread", m_thread->objectName()}, {"error", failure.what()}});
        noteFailure(QString::fromUtf8(failure.what()));
    }
}

void Worker::noteFailure(const QString& message)
{
    const auto now = Steady::now();
    const std::scoped_lock lock(m_mutex);
    const bool goesOn = !m_failures.lastMessage.isEmpty() && now - m_failures.last < streakEndsAfter;
    m_failures = {message, goesOn ? m_failures.first : now, now};
}

std::optional<PersistentFailure> Worker::persistentFailure() const
{
    const std::scoped_lock lock(m_mutex);
    if (m_failures.last - m_failures.first < shortestStreak || Steady::now() - m_failures.last >= streakEndsAfter)
        return std::nullopt;
    return PersistentFailure{m_failures.lastMessage, m_failures.last - m_failures.first};
}

void Worker::after(Millis delay, Task task)
{
    post([this, due = Steady::now() + delay, task = std::move(task)] { schedule(due, {task, std::nullopt}); });
}

void Worker::every(Millis interval, Task task)
{
    post([this, interval, task = std::move(task)] { schedule(Steady::now() + interval, {task, interval}); });
}

void Worker::advanceTime(Millis time)
{
    Steady::skip(time);
    allWorkers().with([](const std::set<Worker*>& workers) {
        for (Worker* worker : workers)
            worker->post([worker] { worker->armTimer(); });
    });
}

void Worker::schedule(Steady::time_point due, TimedTask timed)
{
    m_timed.emplace(due, std::move(timed));
    armTimer();
}

void Worker::armTimer()
{
    // QTimer counts milliseconds in an int, so a long wait is made of several.
    if (!m_timed.empty())
        m_timer->start(std::clamp<Millis>(std::chrono::ceil<Millis>(m_timed.begin()->first - Steady::now()), 0ms, 24h));
}

// One at a time, so that posted tasks get their turn in between.
void Worker::runNextDue()
{
    if (m_timed.empty() || m_timed.begin()->first > Steady::now()) {
        armTimer();
        return;
    }
    auto next = m_timed.extract(m_timed.begin());
    armTimer();
    runGuarded(next.mapped().task);
    if (const std::optional<Millis> interval = next.mapped().interval) {
        // It keeps its beat, but does not make up for those that it missed.
        const Steady::time_point onBeat = next.key() + *interval;
        schedule(onBeat > Steady::now() ? onBeat : Steady::now() + *interval, std::move(next.mapped()));
    }
}

void Worker::waitUntil(Millis timeout, const std::function<bool()>& holds)
{
    pollUntil(timeout, [&] { return call(holds); });
}

void pollUntil(Millis timeout, const std::function<bool()>& holds)
{
    const auto deadline = Steady::now() + timeout;
    while (!holds() && Steady::now() < deadline)
        QThread::msleep(2);
}

void Worker::stop(Task last)
{
    post([this, last = std::move(last)] {
        if (last)
            runGuarded(last);
        m_ended = true;
        m_timed.clear();
        m_thread->quit();
    });
    {
        const std::scoped_lock lock(m_mutex);
        m_accepting = false;
    }
    m_thread->wait();
    const std::scoped_lock lock(m_mutex);
    m_posted.clear();
}

} // namespace forebay
