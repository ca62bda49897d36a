#include "pages/health.h"

namespace forebay::ui {

Tone toneOf(client::Alert::Severity severity)
{
    using Severity = client::Alert::Severity;
    return severity == Severity::Urgent ? Tone::Danger : severity == Severity::Warning ? Tone::Warning : Tone::Accent;
}

std::pair<QString, Tone> healthOf(const Session& session)
{
    if (session.connection() == Session::ConnectionState::Connecting)
        return {"Connecting", Tone::Muted};
    if (session.connection() != Session::ConnectionState::Live)
        return {session.connection() == Session::ConnectionState::Lost ? "Unreachable" : "No access", Tone::Danger};
    if (!session.hasStatus())
        return {"Connected", Tone::Muted};
    const client::Alert worst = client::alertsIn(session.status()).value(0);
    return worst.severity == client::Alert::Severity::Notice ? std::pair<QString, Tone>{"Healthy", Tone::Good}
                                                             : std::pair{worst.label(), toneOf(worst.severity)};
}

} // namespace forebay::ui
