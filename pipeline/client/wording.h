// What the API says, in words for people: the same in the commands and the console.
#pragma once

#include "base/json.h"

namespace forebay::client {

// Something that a gateway's status says is wrong.
struct Alert
{
    enum class Severity { Urgent, Warning, Notice };

    Severity severity = Severity::Notice;
    // The objective's name or the problem's code.
    QString name;
    QString summary;
    QString cause;
    QString nextStep;

    QString label() const
    {
        return severity == Severity::Urgent ? "Urgent" : severity == Severity::Warning ? "Warning" : "Notice";
    }
    bool operator==(const Alert&) const = default;
};

// The most severe first, and each cause once.
QList<Alert> alertsIn(const QJsonObject& status);

// One line on how far a job is, or what came of it.
QString describeProgress(const QJsonObject& job);
QString describeResult(const QJsonObject& job);
} // namespace forebay::client
