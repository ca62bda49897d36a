#include "store/audit.h"

#include "base/json.h"
#include "protocol/dead_letters.h"
#include "sql/row_reader.h"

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
    const QString setField = protocol::fieldName(&protocol::ReplayRequest::set);
    QJsonObject set = request.value(setField).toObject();
    for (auto field = set.begin(); field != set.end(); ++field)
        *field = "(sealed)";
    if (!set.isEmpty())
        request[setField] = set;
    return request;
}

protocol::List<protocol::AuditEntry> listAudit(Database& database, const AccessScope& scope,
                                               const protocol::AuditFilter& filter, protocol::Page page)
{
    const Conditions conditions = scope.conditions().equalsIfGiven("action", filter.action);
    auto entries = selectList<protocol::AuditEntry>(database, {"audit", conditions, "id DESC", page});
    for (protocol::AuditEntry& entry : entries.items)
        entry.detailJson = withoutSetValues(entry.detailJson); // format 1 stored the values
    return entries;
}

} // namespace forebay
