#include "api/route.h"
#include "incidents/incident_log.h"

namespace forebay::api {
namespace {

http::Response listIncidents(const Call& call)
{
    call.refuseUnknownParameters<protocol::IncidentFilter, protocol::PageQuery>();
    return jsonResponse(call.services.incidentLog.list(call.query<protocol::IncidentFilter>(), call.page()));
}

http::Response testAlert(const Call& call)
{
    const QString id = call.services.incidentLog.sendTestAlert(call.actor());
    call.auditIfPossible("test_alert", {{"callback_id", id}});
    return jsonResponse(protocol::TestAlertReceipt{id}, 202);
}

} // namespace

Routes incidentRoutes()
{
    return {
        {"GET", "/api/v1/incidents", Audience::Readers, Scope::Gateway, listIncidents},
        {"POST", "/api/v1/alerts:test", Audience::Operators, Scope::Gateway, testAlert},
    };
}

} // namespace forebay::api
