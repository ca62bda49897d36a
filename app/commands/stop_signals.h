#pragma once

#include "base/clock.h"

#include <QSocketNotifier>

namespace forebay::commands {

// Catches SIGINT and SIGTERM.
class StopSignals
{
public:
    enum class Effect {
        EndEventLoop,
        // For a command that asks received() between its requests, each of which runs an event loop to its end.
        OnlyNote,
    };

    explicit StopSignals(Effect effect = Effect::EndEventLoop);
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
