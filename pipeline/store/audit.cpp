#include "store/audit.h"

namespace forebay {

qint64 addAuditEntry(Database& database, const Actor& actor, const QString& action, const QJsonObject& detail,
                     std::optional<qint64> replacing)
{
    if (replacing)
        database.execute("DELETE FROM audit WHERE id = ?", {*replacing});
    return database.integer(
        "INSERT INTO audit (created_at, tenant_id, actor, action, detail_json) VALUES (?, ?, ?, ?, ?) RETURNING id",
        {wallClock(), SqlValue::textOrNull(actor.tenant), actor.name, action, QString::fromUtf8(toJsonText(detail))});
}

QJsonObject listAudit(Database& database, const QString& tenant, const QString& action, Page page)
{
    return Conditions()
        .equals("tenant_id", tenant)
        .equals("action", action)
        .list(database, "audit", "id, created_at, tenant_id, actor, action, detail_json", "id DESC", page);
}

} // namespace forebay
