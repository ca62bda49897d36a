#include "client/wording.h"

#include "base/format.h"

namespace forebay::client {

QList<Alert> alertsIn(const QJsonObject& status)
{
    using Severity = Alert::Severity;
    QList<Alert> alerts;
    const auto isExplained = [&](const QString& cause) {
        return std::ranges::find(alerts, cause, &Alert::cause) != alerts.end();
    };
    for (const QJsonValue objective : status["objectives"].toArray()) {
        const bool breached = objective["state"] == "breached";
        const QString cause = objective["cause"].toString();
        if (breached || (objective["state"] == "pending" && !isExplained(cause))) {
            const bool repeats = isExplained(cause);
            alerts += {!breached                         ? Severity::Notice
                       : objective["severity"] == "page" ? Severity::Urgent
                                                         : Severity::Warning,
                       objective["name"].toString(), objective["summary"].toString(), repeats ? QString() : cause,
                       repeats ? QString() : objective["next_step"].toString()};
        }
    }
    for (const QJsonValue problem : status["problems"].toArray()) {
        const QString what = problem["what"].toString();
        const auto told = std::ranges::find(alerts, what, &Alert::cause);
        const Severity severity = problem["blocking"].toBool() ? Severity::Urgent : Severity::Warning;
        if (told == alerts.end())
            alerts += {severity, problem["code"].toString(), what, {}, problem["remedy"].toString()};
        else
            told->severity = std::min(told->severity, severity);
    }
    std::ranges::stable_sort(alerts, {}, &Alert::severity);
    return alerts;
}

QString describeProgress(const QJsonObject& job)
{
    const QJsonValue progress = job["progress"];
    if (!progress["phase"].isString())
        return "waiting for its turn";
    const qint64 done = progress["done"].toInteger();
    const qint64 total = progress["total"].toInteger();
    return progress["phase"].toString() + ", " +
           (progress["unit"] == "bytes" ? formatBytes(done) + " of " + formatBytes(total)
                                        : formatCount(done) + " of " + formatCount(total));
}

QString describeResult(const QJsonObject& job)
{
    const QJsonObject result = job["result_json"].toObject();
    QStringList parts;
    for (const QString name : {"replayed", "failed", "accepted", "rejected", "would_pass", "would_fail"}) {
        if (result.contains(name))
            parts += formatCount(result[name].toInteger()) + ' ' +
                     (name == "failed" ? "failed again" : QString(name).replace('_', ' '));
    }
    return result.contains("message") ? result["message"].toString() : parts.join(", ");
}

} // namespace forebay::client
