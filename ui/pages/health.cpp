#include "pages/health.h"

namespace forebay::ui {

Tone toneOf(client::Trouble::Gravity gravity)
{
    using Gravity = client::Trouble::Gravity;
    return gravity == Gravity::Urgent ? Tone::Danger : gravity == Gravity::Warning ? Tone::Warning : Tone::Accent;
}

std::pair<QString, Tone> healthOf(const Session& session)
{
    if (session.link() == Session::Link::Connecting)
        return {"Connecting", Tone::Muted};
    if (session.link() != Session::Link::Live)
        return {session.link() == Session::Link::Lost ? "Unreachable" : "No access", Tone::Danger};
    if (session.status().isEmpty())
        return {"Connected", Tone::Muted};
    const client::Trouble gravest = client::troublesIn(session.status()).value(0);
    return gravest.gravity == client::Trouble::Gravity::Notice ? std::pair<QString, Tone>{"Healthy", Tone::Good}
                                                               : std::pair{gravest.label(), toneOf(gravest.gravity)};
}

} // namespace forebay::ui
