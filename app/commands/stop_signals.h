#pragma once

#include "core/clock.h"

#include <QSocketNotifier>

namespace forebay::commands {

// Turns SIGINT and SIGTERM into the end of the application's event loop.
class StopSignals
{
public:
    StopSignals();
    ~StopSignals();
    Q_DISABLE_COPY_MOVE(StopSignals)

    static bool received();
    // Returns early on a signal.
    static void sleep(Millis time);

private:
    QSocketNotifier m_notifier;
};

// Ends the process in time even if a thread hangs on a server that does not answer. All that was acknowledged is on
// disk, so this is as safe as a crash.
void exitAtTheLatestIn(Millis time);

} // namespace forebay::commands
