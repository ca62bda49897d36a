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

QJsonObject withoutSetValues(QJsonObject request)
{
    QJsonObject set = request.value("set").toObject();
    for (auto field = set.begin(); field != set.end(); ++field)
        *field = "(sealed)";
    if (!set.isEmpty())
        request["set"] = set;
    return request;
}

QJsonObject listAudit(Database& database, const AccessScope& scope, const QString& action, Page page)
{
    return scope.conditions()
        .equalsIfGiven("action", action)
        .list(database, "audit", "id, created_at, tenant_id, actor, action, detail_json", "id DESC", page,
              [](const Rows& row) {
                  // Format 1 stored the values.
                  const QJsonObject entry = row.toJson();
                  return merged(entry, {{"detail_json", withoutSetValues(entry["detail_json"].toObject())}});
              });
}

} // namespace forebay
