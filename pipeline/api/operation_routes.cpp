// Health, status, metrics, draining and damage.
#include "api/route.h"
#include "base/bytes.h"
#include "base/files.h"
#include "deadletters/dead_letter_table.h"
#include "jobs/uploads.h"
#include "spool/spool.h"
#include "telemetry/monitor.h"

namespace forebay::api {
namespace {

http::Response health(const Call& call)
{
    QJsonObject reply = {{"status", "ok"}};
    // Only for this machine: a proof would let others guess at a weak operator_token in peace.
    const QHostAddress peer(QString::fromStdString(call.request->peerAddress));
    if (const QString challenge = call.queryText("challenge");
        !challenge.isEmpty() && (peer.isLoopback() || peer == call.services.settings.listenAddress))
        reply["proof"] = call.services.proveFirstToken(challenge);
    return jsonResponse(reply);
}

http::Response readiness(const Call& call)
{
    admitRequest(call.services.lifecycle);
    if (const std::optional<Failure> obstacle = call.services.spool.obstacle())
        throw Failure(Status::Unavailable, obstacle->code(),
                      "The gateway cannot take records now. `forebay status` says why.");
    return jsonResponse({{"status", "ready"}});
}

http::Response status(const Call& call)
{
    return jsonResponse(call.services.monitor.status(fromEpochMillis(call.queryNumber("history_since_ms", 0, 0))));
}

http::Response metrics(const Call& call)
{
    return {.body = call.services.monitor.metrics(), .contentType = "text/plain; version=0.0.4; charset=utf-8"};
}

http::Response whoAmI(const Call& call)
{
    const Settings& settings = call.services.settings;
    return jsonResponse({{"name", QString::fromUtf8(call.principal->name)},
                         {"role", nameOf(call.principal->role)},
                         {"tenant_id", textOrNull(QString::fromUtf8(call.principal->tenant))},
                         {"gateway_id", call.services.location.gatewayId},
                         {"topic", settings.topic},
                         {"dlq_topic", settings.dlqTopic},
                         {"replay_rate", settings.replayRate}});
}

http::Response openApi(const Call& /*call*/)
{
    return {.body = readFile(":/openapi.json")};
}

QJsonObject storeLeftovers(const Services& services)
{
    return services.store.read([&](Database& database) {
        const bool ownStore = !services.store.isShared();
        return QJsonObject{
            {"jobs", database.integer("SELECT count(*) FROM jobs WHERE status IN ('PENDING', 'RUNNING') AND holder = ?",
                                      {services.location.holder})},
            {"open_dead_letters", ownStore ? deadletters::Totals::read(database).open : 0},
            {"pending_callbacks",
             ownStore ? database.integer("SELECT count(*) FROM flyquery_callback_outbox WHERE status = 'PENDING'") : 0},
            {"unsent_uploads", QJsonArray::fromStringList(services.uploads.unsent(database))}};
    });
}

http::Response drainProgress(const Call& call)
{
    // Each feeds the next, so they are read in this order: requests, jobs, the spool, and what stays in the store.
    const Services& services = call.services;
    const bool noRequests = services.lifecycle.requestsAdmitted == 0;
    const bool noJobs = storeLeftovers(services).value("jobs") == 0;
    const qint64 spooled =
        backlogOf(services.spool.lanes(), {LaneKind::Main, LaneKind::Mirror, LaneKind::Store}).records;
    const bool draining = services.lifecycle.isDraining();
    return jsonResponse(
        merged(storeLeftovers(services), {{"draining", draining},
                                          {"spool_records", spooled},
                                          {"drained", draining && noRequests && noJobs && spooled == 0}}));
}

// What changes here must not wait for the store, so the log stands in for the audit trail while that is away.
void auditIfPossible(const Call& call, const QString& action, const QJsonObject& detail)
{
    try {
        call.services.store.write([&](Database& database) { addAuditEntry(database, call.actor(), action, detail); });
    } catch (const Failure& failure) {
        log::warning("not_audited", {{"action", action}, {"actor", call.actor().name}, {"error", failure.message()}});
    }
}

template <bool Draining>
http::Response setDraining(const Call& call)
{
    if (call.services.lifecycle.setDraining(Draining)) {
        log::info(Draining ? "drain_started" : "drain_cancelled", {{"actor", call.actor().name}});
        auditIfPossible(call, Draining ? "drain" : "cancel_drain", {});
    }
    return jsonResponse({{"draining", Draining}});
}

http::Response listDamage(const Call& call)
{
    return jsonResponse(call.page().cutFrom(toJsonArray(call.services.damageLog.reports(), &DamageReport::toJson)));
}

http::Response acknowledgeDamage(const Call& call)
{
    constexpr qint64 all = std::numeric_limits<qint64>::max();
    const qint64 upTo = JsonFields(call.json(), {"up_to"}).integer("up_to", 1, all).value_or(all);
    const qint64 count = call.services.damageLog.acknowledge(upTo);
    if (count > 0)
        auditIfPossible(call, "acknowledge_damage",
                        {{"count", count}, {"gateway_id", call.services.location.gatewayId}});
    return jsonResponse({{"count", count}});
}

http::Response audit(const Call& call)
{
    return jsonResponse(call.services.store.read(
        [&](Database& database) { return listAudit(database, call.scope(), call.queryText("action"), call.page()); }));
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
