#include "commands/stop_signals.h"

#include "base/log.h"

#include <QCoreApplication>

#include <csignal>
#include <poll.h>
#include <sys/eventfd.h>
#include <thread>
#include <unistd.h>

namespace forebay::commands {
namespace {

// Readable from the first signal on.
int signalEvent()
{
    static const int descriptor = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return descriptor;
}

void handleStopSignals(void (*handler)(int))
{
    for (const int number : {SIGINT, SIGTERM})
        std::ignore = std::signal(number, handler);
}

bool signalledWithin(Millis time)
{
    pollfd watched{signalEvent(), POLLIN, 0};
    return ::poll(&watched, 1, int(time.count())) > 0;
}

} // namespace

StopSignals::StopSignals(Effect effect) : m_notifier(signalEvent(), QSocketNotifier::Read)
{
    m_notifier.setEnabled(effect == Effect::EndEventLoop);
    // exit() rather than quit(), which would let a window ask whether it may close.
    QObject::connect(&m_notifier, &QSocketNotifier::activated, [this] {
        m_notifier.setEnabled(false);
        QCoreApplication::exit();
    });
    handleStopSignals([](int) { ::eventfd_write(signalEvent(), 1); });
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
}

StopSignals::~StopSignals()
{
    handleStopSignals(SIG_DFL);
}

bool StopSignals::received()
{
    return signalledWithin(0ms);
}

void StopSignals::sleep(Millis time)
{
    signalledWithin(time);
}

void exitAtTheLatestIn(Millis time)
{
    std::thread([time] {
        std::this_thread::sleep_for(time);
        log::warning("stop_cut_short");
        ::_exit(0);
    }).detach();
}

} // namespace forebay::commands
