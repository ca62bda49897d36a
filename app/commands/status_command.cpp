#include "base/format.h"
#include "client/documents.h"
#include "client/wording.h"
#include "commands/command.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

void printAlerts(const QJsonObject& status)
{
    const QList<client::Alert> alerts = client::alertsIn(status);
    if (alerts.isEmpty())
        print("Healthy.");
    for (const client::Alert& alert : alerts) {
        print(alert.label().toUpper() + ": " + escapeControls(alert.summary));
        for (const QString& more : {alert.cause, alert.nextStep}) {
            if (!more.isEmpty())
                print("    " + escapeControls(more));
        }
    }
    print();
}

QString skewLine(const QJsonObject& status)
{
    QJsonObject busiest;
    for (const QJsonValue partition : status["partitions"].toArray()) {
        if (partition["volume_5m"].toInteger() > busiest.value("volume_5m").toInteger())
            busiest = partition.toObject();
    }
    const QString count = formatCount(status["partitions"].toArray().size());
    if (busiest.isEmpty())
        return count + ", no records in the last 5 minutes";
    return count + ", skew " + QString::number(status["skew"].toDouble(), 'f', 1) + "; the busiest is " +
           cell(busiest.value("partition")) + ", its hottest fingerprint " +
           cell(busiest.value("hot_fingerprints")[0]["query_hash"]);
}

void printFigures(const QJsonObject& status)
{
    const QJsonValue intake = status["intake"];
    const QJsonValue spool = status["spool"];
    const QJsonValue broker = status["broker"];
    const QJsonValue letters = status["dead_letters"];
    const QJsonValue callbacks = status["callbacks"];
    const qint64 backlog = spool["records"].toInteger();
    const auto fromStore = [&](const QString& counts) {
        return status["store"]["available"].toBool() ? counts : "unknown while the store is away";
    };
    printFields({
        {"Intake", formatRate(intake["accepted_per_s"].toDouble()) + " accepted, " +
                       formatRate(intake["rejected_per_s"].toDouble()) + " rejected; " +
                       cell(intake["accepted_total"]) + " and " + cell(intake["rejected_total"]) + " since the start"},
        {"Queue", cell(intake["queue_depth"]) + " of " + cell(intake["queue_capacity"])},
        {"Backlog", formatCount(backlog, "record") + " in the spool, " + formatBytes(spool["bytes"].toInteger()) +
                        " of " + formatBytes(spool["max_bytes"].toInteger()) +
                        (backlog > 0 ? ", the oldest for " + formatDuration(spool["oldest_age_s"].toDouble()) : "")},
        {"Broker", (broker["kind"] == "kafka" ? "Kafka at " + broker["address"].toString() : "embedded") +
                       ", breaker " + broker["breaker"].toString() + "; " +
                       formatRate(broker["delivered_per_s"].toDouble()) + " to " + broker["topic"].toString()},
        {"Partitions", skewLine(status)},
        {"Consumer lag", (broker["consumer_lag"].isNull() ? "unknown" : cell(broker["consumer_lag"])) + " for " +
                             broker["consumer_group"].toString()},
        {"Dead letters",
         fromStore(cell(letters["open"]) + " open, " + cell(letters["replayed"]) + " replayed, " +
                   cell(letters["discarded"]) + " discarded") +
             (letters["to_store"].toInteger() > 0 ? ", " + cell(letters["to_store"]) + " on their way" : "")},
        {"Lost to damage", formatCount(status["damage"]["lost_records_total"].toInteger(), "record")},
        {"Jobs",
         fromStore(cell(status["jobs"]["running"]) + " running, " + cell(status["jobs"]["pending"]) + " pending")},
        {"Callbacks", fromStore(cell(callbacks["pending"]) + " pending, " + cell(callbacks["delivered"]) +
                                " delivered, " + cell(callbacks["dead"]) + " dead")},
    });
}

Exit showStatus(Invocation& invocation)
{
    QJsonObject status = invocation.api().json(client::statusRequest(wallClock()));
    status.remove("history");
    return invocation.show(status, [&, gateway = status.value("gateway")] {
        print(QString("Gateway %1 on %2, at %3: %4.")
                  .arg(gateway["id"].toString(), gateway["host"].toString(), invocation.api().endpoint().url.toString(),
                       gateway["ready"].toBool()       ? "ready"
                       : gateway["state"] == "running" ? "not ready"
                                                       : gateway["state"].toString()));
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
