#include "pages/health.h"

namespace forebay::ui {

Tone toneOf(client::Alert::Severity severity)
{
    using Severity = client::Alert::Severity;
    return severity == Severity::Urgent ? Tone::Danger : severity == Severity::Warning ? Tone::Warning : Tone::Accent;
}

std::pair<QString, Tone> healthOf(const Session& session)
{
    if (session.link() == Session::ConnectionState::Connecting)
        return {"Connecting", Tone::Muted};
    if (session.link() != Session::ConnectionState::Live)
        return {session.link() == Session::ConnectionState::Lost ? "Unreachable" : "No access", Tone::Danger};
    if (session.status().isEmpty())
        return {"Connected", Tone::Muted};
    const client::Alert gravest = client::alertsIn(session.status()).value(0);
    return gravest.severity == client::Alert::Severity::Notice ? std::pair<QString, Tone>{"Healthy", Tone::Good}
                                                               : std::pair{gravest.label(), toneOf(gravest.severity)};
}

} // namespace forebay::ui
