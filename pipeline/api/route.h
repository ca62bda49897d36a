#pragma once

#include "api/call.h"
#include "api/responses.h"

namespace forebay::api {

// Which roles may call a route. Operators may call any.
enum class Audience { Anyone, EveryRole, Senders, Readers, Operators };

enum class Scope {
    Tenant,
    Gateway, // closed to a token that is bound to a tenant
};

// Where a route's handler runs.
enum class ExecutionMode {
    Instant,  // on the connection's thread
    Records,  // on the connection's thread for an asyncHandler and a small plain body, else on the scanning pool
    Blocking, // on a thread that may wait for the store or the broker
    BlockingOnRecord, // likewise, with a body that may be as large as a record
    Search,           // likewise, but on a thread of its own if it searches payloads
    Streamed,         // on a thread of its own, while the body arrives
};

struct Route
{
    std::string_view method;
    // With parameters in braces: /api/v1/ingest-jobs/{id}:cancel
    std::string_view path;
    Audience audience = Audience::Operators;
    Scope scope = Scope::Gateway;
    // Throws a Failure to refuse.
    http::Response (*handler)(const Call&) = nullptr;
    ExecutionMode mode = ExecutionMode::Blocking;
    // Takes the place of `handler`, for a handler that answers from another thread.
    void (*asyncHandler)(const Call&, http::Respond) = nullptr;
};

using Routes = std::vector<Route>;

Routes intakeRoutes();
Routes operationRoutes();
Routes topicRoutes();
Routes configRoutes();
Routes deadLetterRoutes();
Routes jobRoutes();
Routes callbackRoutes();
Routes sourceRoutes();
Routes incidentRoutes();

// All of the above.
const Routes& allRoutes();

} // namespace forebay::api
