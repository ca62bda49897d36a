// Sources, and the rules that contain them.
#include "api/route.h"
#include "base/bytes.h"
#include "base/format.h"
#include "sources/roster.h"

namespace forebay::api {
namespace {

// It holds here at once, and on the fleet's other gateways at their next poll.
void changeRules(const Call& call, const std::function<void(Database&)>& change)
{
    call.services.store.write(change);
    call.services.sharedConfig.tryRefresh();
}

http::Response listSources(const Call& call)
{
    call.refuseUnknownParameters<protocol::SourceFilter, protocol::PageQuery>();
    const auto filter = call.query<protocol::SourceFilter>();
    if (!filter.queryHash.value_or("").isEmpty())
        requireQueryHash(*filter.queryHash);
    return jsonResponse(call.page().cutFrom(call.services.roster.list(filter)));
}

http::Response changeSource(const Call& call)
{
    const QString& name = call.parameters[0];
    const auto change = call.body<protocol::SourceChange>();
    if (!change.rateLimit && !change.expectEveryS)
        throw Failure::invalid("rate_limit", "Give rate_limit or expect_every_s. Null clears either.");
    const auto find = [&] {
        const std::vector<protocol::Source> alike = call.services.roster.list({.name = name});
        const auto found = std::ranges::find(alike, name, &protocol::Source::name);
        if (found == alike.end())
            throw Failure::notFound("source " + escapeControls(elided(name, 64)) +
                                    ": no token that may send has that name");
        return *found;
    };
    // Its token may have been made on another gateway a moment ago.
    call.services.sharedConfig.tryRefresh();
    find();
    changeRules(call, [&](Database& database) { source_table::change(database, call.actor(), name, change); });
    return jsonResponse(find());
}

http::Response listSampling(const Call& call)
{
    return jsonResponse(call.page().cutFrom(call.services.containment.sampling()));
}

http::Response setSampling(const Call& call)
{
    const QString queryHash = requireQueryHash(call.parameters[0]);
    const auto request = call.body<protocol::SamplingRequest>();
    if (request.keep < 0 || request.keep > 1)
        throw Failure::invalid("keep", "keep must be a share from 0 to 1, such as 0.01 for one record in a hundred.");
    const std::chrono::seconds lifetime(request.forS.value_or(protocol::SamplingRequest::defaultSeconds).value);
    const protocol::SamplingRule rule{queryHash, request.keep, wallClock() + lifetime, call.actor().name};
    changeRules(call, [&](Database& database) { source_table::putSampling(database, call.actor(), rule); });
    return jsonResponse(rule);
}

http::Response clearSampling(const Call& call)
{
    const QString queryHash = requireQueryHash(call.parameters[0]);
    changeRules(call, [&](Database& database) { source_table::deleteSampling(database, call.actor(), queryHash); });
    return noContent();
}

} // namespace

Routes sourceRoutes()
{
    return {
        {"GET", "/api/v1/sources", Audience::Readers, Scope::Gateway, listSources},
        {"PATCH", "/api/v1/sources/{name}", Audience::Operators, Scope::Gateway, changeSource},
        {"GET", "/api/v1/sampling", Audience::Readers, Scope::Gateway, listSampling},
        {"PUT", "/api/v1/sampling/{query_hash}", Audience::Operators, Scope::Gateway, setSampling},
        {"DELETE", "/api/v1/sampling/{query_hash}", Audience::Operators, Scope::Gateway, clearSampling},
    };
}

} // namespace forebay::api
