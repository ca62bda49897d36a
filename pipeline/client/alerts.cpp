#include "client/alerts.h"

#include "base/format.h"

namespace forebay::client {
namespace {

using protocol::ObjectiveState;
using Severity = Alert::Severity;

void addObjective(QList<Alert>& alerts, const protocol::Objective& objective)
{
    const QString cause = objective.cause.value_or("");
    const bool isExplained = std::ranges::find(alerts, cause, &Alert::cause) != alerts.end();
    Alert alert{.name = nameOf(objective.name), .summary = objective.summary.value_or(""), .action = objective.action};
    if (objective.state == ObjectiveState::Breached)
        alert.severity = objective.severity == protocol::Severity::Page ? Severity::Urgent : Severity::Warning;
    else if (objective.state != ObjectiveState::Pending || isExplained)
        return;
    if (!isExplained) {
        alert.cause = cause;
        alert.nextStep = objective.nextStep.value_or("");
    }
    alerts += alert;
}

void addProblem(QList<Alert>& alerts, const protocol::Problem& problem)
{
    const Severity severity = problem.blocking ? Severity::Urgent : Severity::Warning;
    const auto explained = std::ranges::find(alerts, problem.what, &Alert::cause);
    if (explained == alerts.end())
        alerts += {severity, nameOf(problem.code), problem.what, {}, problem.remedy, problem.action};
    else
        explained->severity = std::min(explained->severity, severity);
}

} // namespace

QString Alert::label() const
{
    return std::array{"Urgent", "Warning", "Notice"}.at(size_t(severity));
}

QList<Alert> alertsIn(const protocol::GatewayStatus& status)
{
    QList<Alert> alerts;
    for (const protocol::Objective& objective : status.objectives)
        addObjective(alerts, objective);
    for (const protocol::Problem& problem : status.problems)
        addProblem(alerts, problem);
    std::ranges::stable_sort(alerts, {}, &Alert::severity);
    return alerts;
}

QString forecastInWords(const protocol::GatewayStatus& status)
{
    if (status.drainedInS)
        return "drained in " + formatDuration(*status.drainedInS);
    return status.fullInS > 0 ? "full in " + formatDuration(status.fullInS.value_or(0)) : QString();
}

double thresholdOf(const protocol::GatewayStatus& status, protocol::ObjectiveName name)
{
    const auto found = std::ranges::find(status.objectives, name, &protocol::Objective::name);
    return found == status.objectives.end() ? 0 : found->threshold;
}

} // namespace forebay::client
