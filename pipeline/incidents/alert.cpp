#include "incidents/alert.h"

#include "base/bytes.h"
#include "base/format.h"
#include "crypto/ids.h"
#include "protocol/codec.h"

#include <QSysInfo>

namespace forebay::incidents {
namespace {

constexpr qsizetype longestSummary = 1000;

// Slack reads <…> as a link or a mention, and Mattermost @name and […](…). An error's text may hold any of these.
QString asChatText(const QString& text)
{
    const QString zeroWidthSpace(QChar(0x200B));
    return escapeControls(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('@', '@' + zeroWidthSpace)
        .replace("](", ']' + zeroWidthSpace + '(');
}

QString lineOf(protocol::CallbackEvent event, const protocol::Incident& incident)
{
    const QString about = QString("`%1` on Forebay `%2`").arg(incident.name, incident.gatewayId);
    const QString summary = elided(incident.summary, longestSummary);
    if (event == protocol::CallbackEvent::AlertFiring)
        return (incident.severity == protocol::Severity::Page ? "URGENT: " : "Warning: ") + about + ". " + summary;
    const double seconds = toSeconds(incident.endedAt.value_or(incident.startedAt) - incident.startedAt);
    return "Resolved after " + formatDuration(std::max(seconds, 1.0)) + ": " + about + ". " + costInWords(incident) +
           " It was: " + summary;
}

} // namespace

callbacks::Payload alertOf(protocol::CallbackEvent event, const protocol::Incident& incident)
{
    const QString identity = incident.id + nameOf(event) + nameOf(incident.severity);
    const protocol::AlertBody body{
        incident, event, {incident.gatewayId, QSysInfo::machineHostName()}, asChatText(lineOf(event, incident))};
    return {RecordId::derivedFrom(view(identity.toUtf8())).toString(), incident.id, event, protocol::encode(body)};
}

} // namespace forebay::incidents
