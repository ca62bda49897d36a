#include "telemetry/tracer.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "base/log.h"
#include "config/proxy.h"
#include "crypto/ids.h"

#include <QNetworkReply>

#include <protozero/pbf_writer.hpp>

namespace forebay {
namespace {

using protozero::pbf_writer;

constexpr qint64 pendingSpanBytes = 3 * MiB; // collectors take 4 MiB by default
constexpr auto exportInterval = 200ms;

// Field numbers of opentelemetry/proto/trace/v1/trace.proto.
namespace field {
enum : protozero::pbf_tag_type {
    RequestResourceSpans = 1,
    ResourceSpansResource = 1,
    ResourceSpansScopeSpans = 2,
    ResourceAttributes = 1,
    ScopeSpansScope = 1,
    ScopeSpansSpans = 2,
    ScopeName = 1,
    TraceId = 1,
    SpanId = 2,
    ParentSpanId = 4,
    SpanName = 5,
    SpanKind = 6,
    SpanStart = 7,
    SpanEnd = 8,
    SpanAttributes = 9,
    SpanLinks = 13,
    SpanStatus = 15,
    StatusCode = 3,
    AttributeKey = 1,
    AttributeValue = 2,
    StringValue = 1,
    IntValue = 3,
};
} // namespace field

void addBytes(pbf_writer& message, protozero::pbf_tag_type tag, std::string_view bytes)
{
    message.add_bytes(tag, bytes.data(), bytes.size());
}

void addAttribute(pbf_writer& message, protozero::pbf_tag_type tag, const Span::Attribute& attribute)
{
    pbf_writer pair(message, tag);
    pair.add_string(field::AttributeKey, attribute.first);
    pbf_writer value(pair, field::AttributeValue);
    if (const auto* number = std::get_if<qint64>(&attribute.second))
        value.add_int64(field::IntValue, *number);
    else
        addBytes(value, field::StringValue, std::get<std::string_view>(attribute.second));
}

void addIds(pbf_writer& message, const TraceContext& context)
{
    addBytes(message, field::TraceId, view(context.traceId));
    addBytes(message, field::SpanId, view(context.spanId));
}

quint64 unixNanoseconds(std::chrono::system_clock::time_point time)
{
    return quint64(std::chrono::nanoseconds(time.time_since_epoch()).count());
}

} // namespace

std::optional<TraceContext> TraceContext::parse(std::string_view header)
{
    constexpr size_t length = 55;
    if (header.size() != length || !header.starts_with("00-"))
        return std::nullopt;
    const auto bytesAt = [&](size_t at, size_t digits) {
        return QByteArray::fromHex(borrowed(header.substr(at, digits)));
    };
    const QByteArray flags = bytesAt(53, 2);
    TraceContext context{bytesAt(3, 32), bytesAt(36, 16), !flags.isEmpty() && (flags[0] & 1) != 0};
    // fromHex() passes over what is no digit.
    const bool valid = context.traceId.size() == 16 && context.spanId.size() == 8 &&
                       header.starts_with(view(context.header().chopped(2))) &&
                       header.substr(53) == view(flags.toHex()) && context.traceId.count('\0') < 16 &&
                       context.spanId.count('\0') < 8;
    return valid ? std::optional(context) : std::nullopt;
}

QByteArray TraceContext::header() const
{
    return "00-" + traceId.toHex() + '-' + spanId.toHex() + (sampled ? "-01" : "-00");
}

Tracer::Tracer(const QProcessEnvironment& environment, const QString& gatewayId)
    : m_settings(TraceSettings::from(environment, gatewayId))
{
    if (m_settings.endpoint.isEmpty())
        return;
    pbf_writer resource(m_resource);
    for (const auto& [name, value] : m_settings.resource.toStdMap())
        addAttribute(resource, field::ResourceAttributes, {name.toUtf8().constData(), view(value.toUtf8())});

    m_worker = std::make_unique<Worker>("tracer");
    m_worker->every(exportInterval, [this] { exportPending(); });
}

Tracer::~Tracer()
{
    if (!m_worker)
        return;
    m_worker->waitUntil(500ms, [this] {
        exportPending();
        return !m_exporting;
    });
    m_worker->stop();
}

std::optional<Span> Tracer::begin(std::string_view traceparent) const
{
    if (!isOn())
        return std::nullopt;
    Span span{.start = preciseWallClock()};
    span.context = TraceContext::parse(traceparent).value_or(TraceContext{copyOf(RecordId::random().bytes()), {}});
    span.parentSpanId = std::exchange(span.context.spanId, copyOf(RecordId::random().bytes().substr(8)));
    if (span.parentSpanId.isEmpty() || !m_settings.followsParent)
        span.context.sampled = m_settings.samples(span.context.traceId);
    return span;
}

void Tracer::end(const std::optional<Span>& span, const char* name, Span::Kind kind, bool failed,
                 std::initializer_list<Span::Attribute> attributes)
{
    if (!span || !span->context.sampled)
        return;
    m_pending.change([&](std::string& pending) {
        if (qint64(pending.size()) > pendingSpanBytes)
            return;
        pbf_writer scopeSpans(pending);
        pbf_writer message(scopeSpans, field::ScopeSpansSpans);
        addIds(message, span->context);
        addBytes(message, field::ParentSpanId, view(span->parentSpanId));
        message.add_string(field::SpanName, name);
        message.add_enum(field::SpanKind, int(kind));
        message.add_fixed64(field::SpanStart, unixNanoseconds(span->start));
        message.add_fixed64(field::SpanEnd, unixNanoseconds(preciseWallClock()));
        for (const Span::Attribute& attribute : attributes)
            addAttribute(message, field::SpanAttributes, attribute);
        for (const TraceContext& linked : span->links) {
            pbf_writer link(message, field::SpanLinks);
            addIds(link, linked);
        }
        constexpr int statusError = 2;
        if (failed)
            pbf_writer(message, field::SpanStatus).add_enum(field::StatusCode, statusError);
    });
}

void Tracer::exportPending()
{
    if (m_exporting.exchange(true))
        return;
    std::string scopeSpans = m_pending.set({});
    if (scopeSpans.empty()) {
        m_exporting = false;
        return;
    }
    std::string body;
    {
        pbf_writer scopeFields(scopeSpans);
        pbf_writer(scopeFields, field::ScopeSpansScope).add_string(field::ScopeName, "forebay");
        pbf_writer root(body);
        pbf_writer resourceSpans(root, field::RequestResourceSpans);
        resourceSpans.add_message(field::ResourceSpansResource, m_resource);
        resourceSpans.add_message(field::ResourceSpansScopeSpans, scopeSpans);
    }

    QNetworkRequest request(m_settings.endpoint);
    for (const auto& [name, value] : m_settings.headers.toStdMap())
        request.setRawHeader(name.toUtf8(), value.toUtf8());
    request.setHeader(QNetworkRequest::ContentTypeHeader, "application/x-protobuf");
    request.setAttribute(QNetworkRequest::RedirectPolicyAttribute, QNetworkRequest::ManualRedirectPolicy);
    request.setTransferTimeout(10'000);
    if (!m_network) {
        m_network = new QNetworkAccessManager(m_worker->context());
        m_network->setProxy(networkProxyFor(m_settings.endpoint));
    }
    QNetworkReply* reply = m_network->post(request, copyOf(body));
    QObject::connect(reply, &QNetworkReply::finished, m_network, [this, reply] {
        if (reply->error() != QNetworkReply::NoError)
            log::warning("span_export_failed", {{"error", QVariant::fromValue(reply->error()).toString()}});
        reply->deleteLater();
        m_exporting = false;
    });
}

} // namespace forebay
