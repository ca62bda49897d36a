// What the API says, in words for people: the same in the commands and the console.
#pragma once

#include "core/json.h"

namespace forebay::client {

// Something that a gateway's status says is wrong.
struct Trouble
{
    enum class Gravity { Urgent, Warning, Notice };

    Gravity gravity = Gravity::Notice;
    // The objective's name or the problem's code.
    QString name;
    QString summary;
    QString cause;
    QString nextStep;

    QString label() const
    {
        return gravity == Gravity::Urgent ? "Urgent" : gravity == Gravity::Warning ? "Warning" : "Notice";
    }
    bool operator==(const Trouble&) const = default;
};

// The gravest first, and each cause once.
QList<Trouble> troublesIn(const QJsonObject& status);

// One line on how far a job is, or what came of it.
QString describeProgress(const QJsonObject& job);
QString describeResult(const QJsonObject& job);
} // namespace forebay::client
