#include "base/format.h"
#include "client/alerts.h"
#include "commands/advice.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using protocol::GatewayStatus;

void printAlerts(const GatewayStatus& status)
{
    const QList<client::Alert> alerts = client::alertsIn(status);
    if (alerts.isEmpty())
        print("Healthy.");
    for (const client::Alert& alert : alerts) {
        print(alert.label().toUpper() + ": " + escapeControls(alert.summary));
        for (const QString& more : {alert.cause, withCommand(alert.nextStep, alert.action)}) {
            if (!more.isEmpty())
                print("    " + escapeControls(more));
        }
    }
    print();
}

QString intakeLine(const protocol::IntakeStatus& intake)
{
    return formatRate(intake.acceptedPerS) + " accepted, " + formatRate(intake.rejectedPerS) + " rejected; " +
           cell(intake.acceptedTotal) + " and " + cell(intake.rejectedTotal) + " since the start, and " +
           formatCount(intake.refusedTotal, "request") + " refused";
}

QString backlogLine(const GatewayStatus& status)
{
    const protocol::SpoolStatus& spool = status.spool;
    const QString forecast = client::forecastInWords(status);
    return formatCount(spool.records, "record") + " in the spool, " + formatBytes(spool.bytes) + " of " +
           formatBytes(spool.maxBytes) +
           (spool.records > 0 ? ", the oldest for " + formatDuration(spool.oldestAgeS) : "") +
           (forecast.isEmpty() ? "" : "; " + forecast);
}

QString containmentLine(const protocol::ContainmentStatus& held)
{
    if (held == protocol::ContainmentStatus())
        return "no limits, and no sampling";
    return formatCount(held.limitedSources, "source") + " limited, " +
           formatCount(held.limitedRequestsTotal, "request") + " refused; " +
           formatCount(held.sampledFingerprints, "fingerprint") + " sampled, " +
           formatCount(held.sampledOutTotal, "record") + " dropped";
}

QString brokerLine(const protocol::BrokerStatus& broker)
{
    return (broker.address ? "Kafka at " + *broker.address : "embedded") + ", breaker " + nameOf(broker.breaker) +
           "; " + formatRate(broker.deliveredPerS) + " to " + broker.topic;
}

QString partitionsLine(const GatewayStatus& status)
{
    const QString count = formatCount(std::ssize(status.partitions));
    const auto busiest = std::ranges::max_element(status.partitions, {}, &protocol::PartitionStatus::volume_5m);
    if (busiest == status.partitions.end() || busiest->volume_5m == 0)
        return count + ", no records in the last 5 minutes";
    const protocol::HotFingerprint hottest =
        busiest->hotFingerprints.empty() ? protocol::HotFingerprint{"-"} : busiest->hotFingerprints.front();
    return count + ", skew " + QString::number(status.skew, 'f', 1) + "; the busiest is " + cell(busiest->partition) +
           ", its hottest fingerprint " + hottest.queryHash + (hottest.source ? ", from " + *hottest.source : "");
}

void printFigures(const GatewayStatus& status)
{
    const auto fromStore = [&](const QString& pattern, auto... counts) {
        return status.store.available ? pattern.arg(cell(counts)...) : "unknown while the store is unavailable";
    };
    const protocol::DeadLetterCounts& letters = status.deadLetters;
    const protocol::CallbackCounts& callbacks = status.callbacks;
    const QString lag = status.broker.consumerLag ? cell(status.broker.consumerLag) : "unknown";
    const QString lettersUnderWay = letters.toStore > 0 ? ", " + cell(letters.toStore) + " on their way" : "";
    printFields({
        {"Intake", intakeLine(status.intake)},
        {"Queue", cell(status.intake.queueDepth) + " of " + cell(status.intake.queueCapacity)},
        {"Backlog", backlogLine(status)},
        {"Containment", containmentLine(status.containment)},
        {"Broker", brokerLine(status.broker)},
        {"Partitions", partitionsLine(status)},
        {"Consumer lag", lag + " for " + status.broker.consumerGroup},
        {"Dead letters",
         fromStore("%1 open, %2 replayed, %3 discarded", letters.open, letters.replayed, letters.discarded) +
             lettersUnderWay},
        {"Lost to damage", formatCount(status.damage.lostRecordsTotal, "record")},
        {"Jobs", fromStore("%1 running, %2 pending", status.jobs.running, status.jobs.pending)},
        {"Callbacks",
         fromStore("%1 pending, %2 delivered, %3 dead", callbacks.pending, callbacks.delivered, callbacks.dead)},
    });
}

QString readinessOf(const protocol::GatewayInfo& gateway)
{
    if (gateway.state != protocol::GatewayState::Running)
        return nameOf(gateway.state);
    return gateway.ready ? "ready" : "not ready";
}

Exit showStatus(Invocation& invocation)
{
    const auto reply = invocation.api().call(client::readStatus(wallClock()));
    const GatewayStatus& status = reply.value;
    QJsonObject json = protocol::objectIn(reply.body);
    json.remove(protocol::fieldName(&GatewayStatus::history));
    return invocation.show(json, [&] {
        print(QString("Gateway %1 on %2, at %3: %4.")
                  .arg(status.gateway.id, status.gateway.host, invocation.api().endpoint().url.toString(),
                       readinessOf(status.gateway)));
        printAlerts(status);
        printFigures(status);
    });
}

} // namespace

Commands statusCommands()
{
    return {{"status", "", "Shows health, rates, backlog, skew, dead letters and callbacks", showStatus}};
}

} // namespace forebay::commands
