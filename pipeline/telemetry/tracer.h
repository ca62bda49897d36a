#pragma once

#include "base/worker.h"
#include "telemetry/trace_settings.h"

#include <span>
#include <variant>

class QNetworkAccessManager;

namespace forebay {

// A W3C traceparent.
struct TraceContext
{
    QByteArray traceId;
    QByteArray spanId;
    bool sampled = true;

    static std::optional<TraceContext> parse(std::string_view header);
    QByteArray header() const;
};

struct Span
{
    enum class Kind { Server = 2, Client = 3, Producer = 4 }; // as OTLP numbers them
    using Attribute = std::pair<const char*, std::variant<qint64, std::string_view>>;

    TraceContext context;
    QByteArray parentSpanId;
    std::chrono::system_clock::time_point start;
    // Further traces whose records it carried.
    std::vector<TraceContext> links;
};

// Sends spans as OTLP over HTTP, if the environment names a collector. Spans that it cannot send are dropped, never
// waited for. Thread-safe.
class Tracer
{
public:
    Tracer(const QProcessEnvironment& environment, const QString& gatewayId);
    ~Tracer();
    Q_DISABLE_COPY_MOVE(Tracer)

    bool isOn() const { return m_worker != nullptr; }
    // Continues `traceparent` if that is valid. Gives nothing if tracing is off.
    std::optional<Span> begin(std::string_view traceparent) const;
    void end(const std::optional<Span>& span, const char* name, Span::Kind kind, bool failed,
             std::initializer_list<Span::Attribute> attributes);

private:
    void exportPending();

    const TraceSettings m_settings;
    std::string m_resource;
    Guarded<std::string> m_pending; // encoded fields of a ScopeSpans message
    std::atomic<bool> m_exporting = false;
    QNetworkAccessManager* m_network = nullptr;
    std::unique_ptr<Worker> m_worker;
};

} // namespace forebay
