#pragma once

#include "protocol/access.h"
#include "protocol/list.h"
#include "store/access_scope.h"

namespace forebay {

// Who asks for something, as the audit trail records it.
struct Actor
{
    QString name; // of the token
    // The one tenant that the request is about; empty for all.
    QString tenant;
};

// An entry lists no more ids than this.
constexpr qsizetype auditedIds = 20;

// Returns the entry's id. An action of several transactions brings its entry up to date by `replacing` it.
qint64 addAuditEntry(Database& database, const Actor& actor, const QString& action, const QJsonObject& detail,
                     std::optional<qint64> replacing = std::nullopt);
// A replay's request with the names in `set` and none of its values, which may be as private as a plan.
QJsonObject withoutSetValues(QJsonObject request);
// Newest first.
protocol::List<protocol::AuditEntry> listAudit(Database& database, const AccessScope& scope,
                                               const protocol::AuditFilter& filter, protocol::Page page);

} // namespace forebay
