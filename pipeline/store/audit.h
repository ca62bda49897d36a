#pragma once

#include "core/conditions.h"

namespace forebay {

// Who asks for something, and what they may see.
struct Actor
{
    QString name; // of the token
    // The one tenant that the request is about; empty for all.
    QString tenant;
};

// Returns the entry's id. An action of several transactions brings its entry up to date by `replacing` it.
qint64 addAuditEntry(Database& database, const Actor& actor, const QString& action, const QJsonObject& detail,
                     std::optional<qint64> replacing = std::nullopt);
// Newest first.
QJsonObject listAudit(Database& database, const QString& tenant, const QString& action, Page page);

} // namespace forebay
