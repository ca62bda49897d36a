#pragma once

#include <QMap>
#include <QString>

#include <optional>

namespace forebay {

// libpq's options as a postgresql:// URL gives them; nothing if it is no such URL.
std::optional<QMap<QString, QString>> postgresOptionsIn(const QString& url);

} // namespace forebay
