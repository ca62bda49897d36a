#include "api/api.h"

#include "api/route.h"
#include "api/shippers.h"
#include "base/bytes.h"
#include "base/format.h"
#include "base/invariant.h"
#include "crypto/ids.h"
#include "protocol/dead_letters.h"
#include "scan/decoding.h"
#include "telemetry/counters.h"

#include <QThread>

namespace forebay::api {
namespace {

constexpr int blockingThreads = 16;
// Around an upload's file.
constexpr qint64 formBytes = MiB;

std::optional<QStringList> match(std::string_view pattern, std::string_view path)
{
    QStringList parameters;
    for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
        if (!path.starts_with(pattern.substr(0, open)))
            return std::nullopt;
        path.remove_prefix(open);
        pattern.remove_prefix(pattern.find('}') + 1);
        const std::string_view value = path.substr(0, path.find_first_of("/:"));
        if (value.empty())
            return std::nullopt;
        parameters += QString::fromUtf8(QByteArray::fromPercentEncoding(borrowed(value)));
        path.remove_prefix(value.size());
    }
    return pattern == path ? std::optional(parameters) : std::nullopt;
}

QByteArray pathOf(const http::Request& request)
{
    QByteArray path = borrowed(request.path());
    if (path.contains('%')) // some clients escape the colon before an action
        path.replace("%3A", ":").replace("%3a", ":");
    return path;
}

QByteArrayList methodsAt(const QByteArray& path)
{
    QByteArrayList methods;
    for (const Route& route : allRoutes()) {
        if (match(route.path, view(path)))
            methods += borrowed(route.method);
    }
    return methods;
}

std::pair<const Route*, QStringList> findRoute(const http::Request& request)
{
    const QByteArray path = pathOf(request);
    const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
    for (const Route& route : allRoutes()) {
        if (auto parameters = route.method == method ? match(route.path, view(path)) : std::nullopt)
            return {&route, std::move(*parameters)};
    }
    if (const QByteArrayList methods = methodsAt(path); !methods.isEmpty())
        throw Failure(Status::MethodNotAllowed, FailureCode::MethodNotAllowed,
                      "This route takes " + QString::fromLatin1(methods.join(" or ")) + ".");
    throw Failure::notFound("route " + escapeControls(elided(QString::fromUtf8(path), 200)));
}

// Null for a token that is not known.
std::shared_ptr<const Principal> authenticate(const http::Request& request, const SharedConfig& tokens)
{
    constexpr std::string_view scheme = "Bearer ";
    const std::string_view given = request.header("authorization");
    if (!equalsIgnoringCase(given.substr(0, scheme.size()), scheme))
        throw Failure(Status::Unauthorized, FailureCode::Unauthorized,
                      "This route needs the header Authorization: Bearer TOKEN. The first token is in the file `token` "
                      "in the gateway's config directory.");
    return tokens.authenticate(trimmed(given.substr(scheme.size())));
}

void authorize(const Route& route, const Principal& principal)
{
    const bool roleMay = principal.role == Role::Operator || route.audience == Audience::EveryRole ||
                         route.audience == (principal.role == Role::Ingest ? Audience::Senders : Audience::Readers);
    if (!roleMay)
        throw Failure(Status::Forbidden, FailureCode::Forbidden,
                      "A token with the role " + nameOf(principal.role) + " may not do this.");
    if (route.scope == Scope::Gateway && !principal.tenant.isEmpty())
        throw Failure(Status::Forbidden, FailureCode::Forbidden,
                      "This route is about the whole gateway, and the token is bound to one tenant.");
}

std::string_view tenantNamedBy(const http::Request& request, const Principal& principal)
{
    const std::string_view tenant = request.header("x-tenant-id");
    for (const auto& [name, value] :
         {std::pair{"X-Tenant-Id", tenant}, {"X-Workspace-Id", request.header("x-workspace-id")}}) {
        if (!value.empty() && !isSlug(value))
            throw Failure(Status::BadRequest, FailureCode::InvalidHeader, QString(name) + " must be a slug or a UUID.",
                          name);
    }
    if (!principal.tenant.isEmpty() && !tenant.empty() && tenant != view(principal.tenant))
        throw Failure(Status::Forbidden, FailureCode::Forbidden,
                      "The token is bound to another tenant than X-Tenant-Id names.");
    return tenant.empty() ? view(principal.tenant) : tenant;
}

qint64 largestBodyFor(const Route& route)
{
    if (route.mode == ExecutionMode::Streamed)
        return limits::uploadBytes + formBytes;
    if (route.mode == ExecutionMode::Records || route.mode == ExecutionMode::BlockingOnRecord)
        return limits::requestBytes;
    return route.method == "GET" ? 0 : limits::documentBytes;
}

bool bringsRecords(const http::Request& request)
{
    return request.method == "POST" && (request.path() == "/api/v1/plans" || request.path().ends_with("/files:async"));
}

} // namespace

const Routes& allRoutes()
{
    static const Routes all = [] {
        Routes routes;
        for (const Routes& group :
             {intakeRoutes(), operationRoutes(), topicRoutes(), configRoutes(), deadLetterRoutes(), jobRoutes(),
              callbackRoutes(), sourceRoutes(), incidentRoutes()})
            routes.insert(routes.end(), group.begin(), group.end());
        return routes;
    }();
    return all;
}

Api::Api(Services services)
    : m_services(std::move(services)),
      m_scanning(std::clamp(QThread::idealThreadCount(), 2, 8)),
      m_blocking(blockingThreads),
      m_lengthy(int(limits::uploadsAtOnce.common + limits::uploadsAtOnce.reserve + limits::searchesAtOnce.common +
                    limits::searchesAtOnce.reserve))
{
}

http::RequestHandling Api::accept(const http::Request& request)
{
    auto [route, parameters] = findRoute(request);
    Call call{m_services, nullptr, std::move(parameters)};
    if (route->audience != Audience::Anyone) {
        call.principal = authenticate(request, m_services.sharedConfig);
        if (!call.principal && !request.wasDeferred && m_services.store.isShared() && !m_services.store.outage())
            return {.defer = [this](std::function<void()> done) { m_tokenLookup.request(std::move(done)); }};
        if (!call.principal)
            throw Failure(Status::Unauthorized, FailureCode::Unauthorized,
                          "The token is not known to this gateway, or has been revoked.");
        authorize(*route, *call.principal);
        call.namedTenant = tenantNamedBy(request, *call.principal);
    }
    const bool changesNothing = route->method == "GET" || (route->mode == ExecutionMode::Records && route->handler);
    const QByteArray source = call.principal ? call.principal->name : QByteArray();
    return {
        largestBodyFor(*route), route->mode == ExecutionMode::Streamed,
        [this, found = route, call = std::move(call)](const http::RequestPtr& whole, http::Respond respond) mutable {
            call.request = whole;
            dispatch(*found, std::move(call), std::move(respond));
        },
        changesNothing, source};
}

void Api::dispatch(const Route& route, Call call, http::Respond respond)
{
    const http::Request& request = *call.request;
    if (route.mode == ExecutionMode::Instant ||
        (route.mode == ExecutionMode::Records && request.body.size() <= limits::smallBodyBytes &&
         isPlainText(view(request.body)) && route.asyncHandler)) {
        run(route, call, respond);
        return;
    }

    const bool isUpload = route.mode == ExecutionMode::Streamed;
    const bool isSearch = route.mode == ExecutionMode::Search &&
                          call.rawQuery().contains(protocol::fieldName(&protocol::DeadLetterFilter::q));
    if (!isUpload && !isSearch) {
        TaskPool& pool = route.mode == ExecutionMode::Records ? m_scanning : m_blocking;
        pool.post(request.source,
                  [this, &route, call = std::move(call), respond = std::move(respond)] { run(route, call, respond); });
        return;
    }

    SharedPool& running = isUpload ? m_uploads : m_searches;
    if (!running.take(request.source, 1)) {
        respond(responseFor(request, {Status::Busy, FailureCode::Busy,
                                      "Too many uploads or searches are under way. Try again shortly."}));
        return;
    }
    m_lengthy.post(request.source, [this, &route, &running, call = std::move(call), respond = std::move(respond)] {
        run(route, call, respond);
        running.giveBack(call.request->source, 1);
    });
}

void Api::run(const Route& route, const Call& call, const http::Respond& respond)
{
    try {
        if (route.asyncHandler) {
            route.asyncHandler(call, respond);
            return;
        }
        http::Response response = route.handler(call);
        if (route.method != "GET" && route.mode != ExecutionMode::Records)
            m_services.onStoreChanged();
        respond(std::move(response));
    } catch (const Failure& failure) {
        respond(responseFor(*call.request, failure));
    } catch (const std::exception& unexpected) {
        abortInTestsIfBug(unexpected);
        log::error("request_failed", {{"route", textOf(route.path)}, {"error", unexpected.what()}});
        respond(responseFor(*call.request, {Status::Internal, FailureCode::InternalError,
                                            "The gateway failed at this request; its log says why."}));
    }
}

http::Response Api::responseFor(const http::Request& request, const Failure& failure)
{
    if (bringsRecords(request))
        m_services.counters.countRefusal(request.source, failure);
    http::Response response = errorResponse(bringsRecords(request) ? refusalFor(request, failure) : failure);
    if (failure.status() == Status::MethodNotAllowed)
        response.headers.emplace_back("Allow", methodsAt(pathOf(request)).join(", "));
    return response;
}

} // namespace forebay::api
