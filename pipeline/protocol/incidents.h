// What has been wrong with a gateway, and the alerts that tell of it.
#pragma once

#include "protocol/alerts.h"
#include "protocol/callbacks.h"

namespace forebay::protocol {

struct Incident
{
    QString id;
    QString gatewayId;
    // An objective's name or a problem's code.
    QString name;
    Severity severity{};
    Timestamp startedAt;
    Nullable<Timestamp> endedAt;
    QString summary;
    Nullable<QString> source;
    // Requests that were told to retry, and accepted records that are gone.
    qint64 refused = 0;
    qint64 lost = 0;
    qint64 peakBacklog = 0;
    Nullable<Timestamp> drainedAt;
};
BOOST_DESCRIBE_STRUCT(Incident, (),
                      (id, gatewayId, name, severity, startedAt, endedAt, summary, source, refused, lost, peakBacklog,
                       drainedAt))

struct IncidentFilter
{
    // Those that had not ended by then.
    Optional<Timestamp> since;
};
BOOST_DESCRIBE_STRUCT(IncidentFilter, (), (since))

struct AlertingGateway
{
    QString id;
    QString host;
};
BOOST_DESCRIBE_STRUCT(AlertingGateway, (), (id, host))

// The body of an alert's callback.
struct AlertBody : Incident
{
    CallbackEvent event{};
    AlertingGateway gateway;
    // One line, as Slack and Mattermost show it.
    QString text;
};
BOOST_DESCRIBE_STRUCT(AlertBody, (Incident), (event, gateway, text))

struct TestAlertReceipt
{
    QString callbackId;
};
BOOST_DESCRIBE_STRUCT(TestAlertReceipt, (), (callbackId))

// What it cost, as a sentence.
QString costInWords(const Incident& incident);

} // namespace forebay::protocol
