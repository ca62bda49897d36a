#pragma once

#include <QJsonObject>

#include <optional>

namespace forebay::client {

// From KEY=VALUE as a user types it; nothing if one is not that. A value is JSON if it can be, and otherwise a string.
// So is a number too long to stay exact, such as a fingerprint that happens to have no letter.
std::optional<QJsonObject> objectOfPairs(const QStringList& pairs);

} // namespace forebay::client
