// What the API says, in words for people: the same in the commands and the console.
#pragma once

#include "client/api_client.h"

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

double thresholdOf(const QJsonObject& status, const QString& objective);

// With only the history that is later than `since`.
Request statusRequest(Timestamp since);

// One line on how far a job is, or what came of it.
QString describeProgress(const QJsonObject& job);
QString describeResult(const QJsonObject& job);
bool hasEnded(const QJsonObject& job);

// An item of GET dead-letters:export, as it stands in an exported file.
QByteArray exportLineOf(const QJsonValue& item);

// A value as a user types it: JSON if it is that, and otherwise a string. So is a number too long to stay exact, such
// as a fingerprint that happens to have no letter.
QJsonValue valueOfTyped(const QString& text);

} // namespace forebay::client
