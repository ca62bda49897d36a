// Parts of the API's requests and replies that both the commands and the console make or read.
#pragma once

#include "client/api_client.h"

namespace forebay::client {

// With only the history that is later than `since`.
Request statusRequest(Timestamp since);
double thresholdOf(const QJsonObject& status, const QString& objective);

bool hasEnded(const QJsonObject& job);

// An item of GET dead-letters:export, as it stands in an exported file.
QByteArray exportLineOf(const QJsonValue& item);

// From KEY=VALUE as a user types it; nothing if one is not that. A value is JSON if it can be, and otherwise a string.
// So is a number too long to stay exact, such as a fingerprint that happens to have no letter.
std::optional<QJsonObject> objectOfPairs(const QStringList& pairs);

} // namespace forebay::client
