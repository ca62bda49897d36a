// Schemas and tokens.
#include "api/route.h"
#include "base/format.h"
#include "gate/registry.h"

namespace forebay::api {
namespace {

SchemaSetPtr freshSchemas(const Call& call)
{
    call.services.registry.reload();
    return call.services.registry.current();
}

http::Response listSchemas(const Call& call)
{
    return jsonResponse(call.page().cutFrom(infoOf(*freshSchemas(call))));
}

http::Response readSchema(const Call& call)
{
    const SchemaSetPtr schemas = freshSchemas(call);
    const auto found = schemas->find(call.parameters[0].toStdString());
    if (found == schemas->end())
        throw Failure::notFound("schema for the version " + escapeControls(elided(call.parameters[0], 64)));
    return {.body = found->second.text, .contentType = "application/schema+json"};
}

http::Response writeSchema(const Call& call)
{
    const QString& version = call.parameters[0];
    const SchemaSetPtr before = freshSchemas(call);
    const auto existing = before->find(version.toStdString());
    if (existing != before->end() && existing->second.source == protocol::SchemaSource::File)
        throw Failure(Status::Conflict, FailureCode::SchemaInFile,
                      "The file schemas/" + version +
                          ".json in the gateway's config directory defines this version, and a file wins. Edit or "
                          "remove that file.");
    const QByteArray text = call.text();
    withDraft(*before, version, text); // throws if it does not compile
    call.services.sharedConfig.putSchema(call.actor(), version, text);
    return jsonResponse(
        protocol::SchemaInfo{.version = version, .source = protocol::SchemaSource::Stored, .inForce = true});
}

http::Response createToken(const Call& call)
{
    return jsonResponse(call.services.sharedConfig.createToken(call.actor(), call.body<protocol::TokenRequest>()), 201);
}

http::Response listTokens(const Call& call)
{
    return jsonResponse(call.services.sharedConfig.listTokens(call.page()));
}

http::Response revokeToken(const Call& call)
{
    call.services.sharedConfig.revokeToken(call.actor(), call.parameters[0]);
    return noContent();
}

} // namespace

Routes configRoutes()
{
    return {
        {"GET", "/api/v1/schemas", Audience::Readers, Scope::Gateway, listSchemas},
        {"GET", "/api/v1/schemas/{version}", Audience::Readers, Scope::Gateway, readSchema},
        {"PUT", "/api/v1/schemas/{version}", Audience::Operators, Scope::Gateway, writeSchema},
        {"GET", "/api/v1/tokens", Audience::Operators, Scope::Gateway, listTokens},
        {"POST", "/api/v1/tokens", Audience::Operators, Scope::Gateway, createToken},
        {"DELETE", "/api/v1/tokens/{id}", Audience::Operators, Scope::Gateway, revokeToken},
    };
}

} // namespace forebay::api
