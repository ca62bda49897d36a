// Health, status, metrics, draining and damage.
#include "api/route.h"
#include "base/bytes.h"
#include "base/files.h"
#include "broker/stranded_records.h"
#include "callbacks/outbox.h"
#include "deadletters/dead_letter_table.h"
#include "jobs/job_table.h"
#include "jobs/uploads.h"
#include "spool/spool.h"
#include "telemetry/monitor.h"

namespace forebay::api {
namespace {

http::Response health(const Call& call)
{
    protocol::Health reply;
    // Only for this machine: a proof would let others guess a weak operator_token offline.
    const QHostAddress peer(QString::fromStdString(call.request->peerAddress));
    if (const QString challenge = call.query<protocol::HealthQuery>().challenge.value_or("");
        !challenge.isEmpty() && (peer.isLoopback() || peer == call.services.settings.listenAddress))
        reply.proof = call.services.proveFirstToken(challenge);
    return jsonResponse(reply);
}

http::Response readiness(const Call& call)
{
    call.services.lifecycle.admitRequest();
    if (const std::optional<Failure> refusalReason = call.services.spool.refusalReason())
        throw Failure(Status::Unavailable, refusalReason->code(),
                      "The gateway cannot take records now. `forebay status` says why.");
    return jsonResponse(protocol::Readiness());
}

http::Response status(const Call& call)
{
    const qint64 historySince = call.query<protocol::StatusQuery>().historySinceMs.value_or(0);
    return jsonResponse(call.services.monitor.status(fromEpochMillis(historySince)));
}

http::Response metrics(const Call& call)
{
    return {.body = call.services.monitor.metrics(), .contentType = "text/plain; version=0.0.4; charset=utf-8"};
}

http::Response whoAmI(const Call& call)
{
    const Settings& settings = call.services.settings;
    return jsonResponse(protocol::Identity{.name = QString::fromUtf8(call.principal->name),
                                           .role = call.principal->role,
                                           .tenantId = protocol::nullIfEmpty(QString::fromUtf8(call.principal->tenant)),
                                           .gatewayId = call.services.location.gatewayId,
                                           .topic = settings.topic,
                                           .dlqTopic = settings.dlqTopic,
                                           .replayRate = settings.replayRate});
}

http::Response openApi(const Call& /*call*/)
{
    return {.body = readFile(":/openapi.json")};
}

http::Response drainProgress(const Call& call)
{
    // Each feeds the next, so they are read in this order: requests, jobs, the spool, and what stays in the store.
    const Services& services = call.services;
    const bool hasRequests = services.lifecycle.hasAdmittedRequests();
    protocol::DrainProgress progress;
    progress.jobs = services.store.read([&](Database& database) {
        return jobs::JobTable::countUnfinished(database, services.location.dataDirId).unfinished();
    });
    progress.spoolRecords =
        backlogOf(services.spool.lanes(), {LaneKind::Main, LaneKind::DlqTopic, LaneKind::DlqTable}).records;
    progress.strandedRecords = services.stranded.count();
    progress.draining = services.lifecycle.isDraining();
    progress.drained = progress.draining && !hasRequests && progress.jobs == 0 && progress.spoolRecords == 0;
    services.store.read([&](Database& database) {
        progress.unsentUploads = services.uploads.unsent(database);
        if (services.store.isShared())
            return; // the other gateways see to the rest
        progress.openDeadLetters = deadletters::Totals::read(database).open;
        progress.pendingCallbacks = callbacks::countPending(database);
    });
    return jsonResponse(progress);
}

template <bool Draining>
http::Response setDraining(const Call& call)
{
    if (call.services.lifecycle.setDraining(Draining)) {
        log::info(Draining ? "drain_started" : "drain_cancelled", {{"actor", call.actor().name}});
        call.auditIfPossible(Draining ? "drain" : "cancel_drain", {});
    }
    return jsonResponse(protocol::DrainState{Draining});
}

http::Response listDamage(const Call& call)
{
    std::vector<protocol::DamageReport> reports;
    for (const DamageReport& report : call.services.damageLog.reports())
        reports.push_back(report.toProtocol());
    return jsonResponse(call.page().cutFrom(reports));
}

http::Response acknowledgeDamage(const Call& call)
{
    constexpr qint64 all = std::numeric_limits<qint64>::max();
    const qint64 upTo = call.body<protocol::AcknowledgeRequest>().upTo.value_or(all);
    const qint64 count = call.services.damageLog.acknowledge(upTo);
    if (count > 0)
        call.auditIfPossible("acknowledge_damage",
                             {{"count", count}, {"gateway_id", call.services.location.gatewayId}});
    return jsonResponse(protocol::AcknowledgeResult{count});
}

http::Response audit(const Call& call)
{
    return jsonResponse(call.services.store.read([&](Database& database) {
        return listAudit(database, call.scope(), call.query<protocol::AuditFilter>(), call.page());
    }));
}

} // namespace

Routes operationRoutes()
{
    return {
        {"GET", "/healthz", Audience::Anyone, Scope::Gateway, health, ExecutionMode::Instant},
        {"GET", "/readyz", Audience::Anyone, Scope::Gateway, readiness, ExecutionMode::Instant},
        {"GET", "/metrics", Audience::Readers, Scope::Gateway, metrics, ExecutionMode::Instant},
        {"GET", "/api/v1/status", Audience::Readers, Scope::Gateway, status, ExecutionMode::Instant},
        {"GET", "/api/v1/whoami", Audience::EveryRole, Scope::Tenant, whoAmI, ExecutionMode::Instant},
        {"GET", "/api/v1/openapi.json", Audience::EveryRole, Scope::Tenant, openApi, ExecutionMode::Instant},
        {"GET", "/api/v1/drain", Audience::Readers, Scope::Gateway, drainProgress},
        {"POST", "/api/v1/drain", Audience::Operators, Scope::Gateway, setDraining<true>},
        {"DELETE", "/api/v1/drain", Audience::Operators, Scope::Gateway, setDraining<false>},
        {"GET", "/api/v1/damage", Audience::Readers, Scope::Gateway, listDamage},
        {"POST", "/api/v1/damage:acknowledge", Audience::Operators, Scope::Gateway, acknowledgeDamage},
        {"GET", "/api/v1/audit", Audience::Readers, Scope::Tenant, audit},
    };
}

} // namespace forebay::api
