#include "incidents/incident_table.h"

#include "sql/row_reader.h"

namespace forebay::incidents {

void save(Database& database, const protocol::Incident& incident)
{
    // Several gateways may follow one incident. The first to end it has the last word.
    database.execute("INSERT INTO incidents VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET ended_at = "
                     "excluded.ended_at, incident_json = excluded.incident_json WHERE incidents.ended_at IS NULL",
                     {incident.id, incident.gatewayId, incident.startedAt, incident.endedAt,
                      QString::fromUtf8(protocol::encode(incident))});
}

protocol::List<protocol::Incident> list(Database& database, const protocol::IncidentFilter& filter, protocol::Page page)
{
    Conditions conditions;
    if (filter.since)
        conditions.add("(ended_at IS NULL OR ended_at >= ?)", {*filter.since});
    return selectList(database, {"incidents", conditions, "started_at DESC, id", page}, "incident_json",
                      [](const Rows& row) { return columnAs<protocol::Incident>(row, 0); });
}

} // namespace forebay::incidents
