#pragma once

#include "protocol/alerts.h"

namespace forebay::commands {

// `advice`, followed by the command that its action stands for.
inline QString withCommand(const QString& advice, std::optional<protocol::Action> action)
{
    using protocol::Action;
    if (advice.isEmpty() || !action)
        return advice;
    switch (*action) {
    case Action::ReviewDeadLetters:
        return advice + " See `forebay dlq list --by detail`.";
    case Action::ReviewCallbacks:
        return advice + " See `forebay callbacks list --status DEAD`.";
    case Action::ReviewSchemas:
        return advice + " See `forebay schema list`.";
    case Action::ReviewSources:
        return advice + " See `forebay sources`.";
    case Action::AcknowledgeDamage:
        return advice + " Use `forebay damage --acknowledge`.";
    case Action::ReviewPartitions: // `status` shows them itself
        break;
    }
    return advice;
}

} // namespace forebay::commands
