#include "protocol/incidents.h"

#include "base/format.h"

namespace forebay::protocol {

QString costInWords(const Incident& incident)
{
    QString cost = incident.lost == 0 ? "Nothing was lost" : formatCount(incident.lost, "record") + " lost";
    if (incident.refused > 0)
        cost += "; " + formatCount(incident.refused, "request") + " refused";
    if (incident.peakBacklog > 0)
        cost += "; the backlog peaked at " + formatCount(incident.peakBacklog, "record");
    if (incident.peakBacklog > 0 && incident.drainedAt)
        cost += ", and had drained at " + toDateTime(*incident.drainedAt).toString("HH:mm:ss") + " UTC";
    return cost + '.';
}

} // namespace forebay::protocol
