#pragma once

#include "protocol/status.h"

namespace forebay::client {

// Something that a gateway's status says is wrong: a missed objective or a problem.
struct Alert
{
    enum class Severity { Urgent, Warning, Notice };

    Severity severity = Severity::Notice;
    // The objective's name or the problem's code.
    QString name;
    QString summary;
    QString cause;
    QString nextStep;
    std::optional<protocol::Action> action;

    QString label() const;
};

// The most severe first, and each cause once.
QList<Alert> alertsIn(const protocol::GatewayStatus& status);

// "full in 12 min", "drained in 40 s", or nothing.
QString forecastInWords(const protocol::GatewayStatus& status);

double thresholdOf(const protocol::GatewayStatus& status, protocol::ObjectiveName name);

} // namespace forebay::client
