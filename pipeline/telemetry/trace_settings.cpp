#include "telemetry/trace_settings.h"

#include "base/log.h"

#include <QSysInfo>
#include <QtEndian>

namespace forebay {
namespace {

QMap<QString, QString> encodedPairsIn(const QString& list)
{
    QMap<QString, QString> pairs;
    for (const QString& pair : list.split(',')) {
        if (pair.indexOf('=') > 0)
            pairs[pair.section('=', 0, 0).trimmed()] =
                QUrl::fromPercentEncoding(pair.section('=', 1).toUtf8()).simplified();
    }
    return pairs;
}

void readSampler(TraceSettings& settings, const QString& name, const QString& argument)
{
    const QString root = name.startsWith("parentbased_") ? name.section('_', 1) : name;
    if (root != "always_on" && root != "always_off" && root != "traceidratio") {
        log::warning("variable_ignored", {{"variable", "OTEL_TRACES_SAMPLER"}});
        return;
    }
    settings.followsParent = root != name;
    settings.sampledShare = root == "always_off" ? 0 : 1;
    if (root != "traceidratio" || argument.isEmpty())
        return;
    bool isNumber = false;
    if (const double share = argument.toDouble(&isNumber); isNumber && share >= 0 && share <= 1)
        settings.sampledShare = share;
    else
        log::warning("variable_ignored", {{"variable", "OTEL_TRACES_SAMPLER_ARG"}});
}

} // namespace

TraceSettings TraceSettings::from(const QProcessEnvironment& environment, const QString& gatewayId)
{
    const auto variable = [&](const char* name, const QString& otherwise = {}) {
        const QString value = environment.value(name).trimmed();
        return value.isEmpty() ? otherwise : value;
    };
    TraceSettings settings;
    if (variable("OTEL_SDK_DISABLED").toLower() == "true" ||
        !variable("OTEL_TRACES_EXPORTER", "otlp").toLower().remove(' ').split(',').contains("otlp"))
        return settings;

    QString base = variable("OTEL_EXPORTER_OTLP_ENDPOINT");
    if (!base.isEmpty())
        base += base.endsWith('/') ? "v1/traces" : "/v1/traces";
    settings.endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", base);
    settings.headers =
        encodedPairsIn(variable("OTEL_EXPORTER_OTLP_TRACES_HEADERS", variable("OTEL_EXPORTER_OTLP_HEADERS")));
    settings.resource = {{"service.name", "forebay"},
                         {"service.version", FOREBAY_VERSION},
                         {"service.instance.id", gatewayId},
                         {"host.name", QSysInfo::machineHostName()}};
    settings.resource.insert(encodedPairsIn(variable("OTEL_RESOURCE_ATTRIBUTES")));
    settings.resource["service.name"] = variable("OTEL_SERVICE_NAME", settings.resource.value("service.name"));
    readSampler(settings, variable("OTEL_TRACES_SAMPLER", "parentbased_always_on").toLower(),
                variable("OTEL_TRACES_SAMPLER_ARG"));
    return settings;
}

bool TraceSettings::samples(const QByteArray& traceId) const
{
    // The last seven bytes of a trace id are its random ones.
    constexpr quint64 values = quint64(1) << 56;
    return sampledShare >= 1 ||
           double(qFromBigEndian<quint64>(traceId.constData() + 8) % values) < sampledShare * double(values);
}

} // namespace forebay
