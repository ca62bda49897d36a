#pragma once

#include <QMap>
#include <QProcessEnvironment>
#include <QUrl>

namespace forebay {

// What OpenTelemetry's variables ask for. As its specification says, an empty one counts as unset, and a wrong one is
// logged and ignored.
struct TraceSettings
{
    // Empty if tracing is off.
    QUrl endpoint;
    QMap<QString, QString> headers;
    QMap<QString, QString> resource;
    // Whether a request's traceparent decides, where there is one.
    bool followsParent = true;
    double sampledShare = 1;

    static TraceSettings from(const QProcessEnvironment& environment, const QString& gatewayId);
    bool samples(const QByteArray& traceId) const;
};

} // namespace forebay
