#include "api/responses.h"

#include "protocol/error.h"

namespace forebay::api {
namespace {

QString titleOf(Status status)
{
    static const std::map<Status, const char*> titles = {{Status::BadRequest, "Bad request"},
                                                         {Status::Unauthorized, "Unauthorized"},
                                                         {Status::Forbidden, "Forbidden"},
                                                         {Status::NotFound, "Not found"},
                                                         {Status::MethodNotAllowed, "Method not allowed"},
                                                         {Status::Timeout, "Request timed out"},
                                                         {Status::Conflict, "Conflict"},
                                                         {Status::TooLarge, "Too large"},
                                                         {Status::Unsupported, "Unsupported format"},
                                                         {Status::Invalid, "Invalid request"},
                                                         {Status::Busy, "Busy"},
                                                         {Status::HeadersTooLarge, "Headers too large"},
                                                         {Status::Unavailable, "Unavailable"}};
    return titles.contains(status) ? titles.at(status) : "Internal error";
}

} // namespace

http::Response errorResponse(const Failure& failure)
{
    protocol::ErrorReply reply{.type = "urn:forebay:problem:" + nameOf(failure.code()),
                               .code = failure.code(),
                               .title = titleOf(failure.status()),
                               .status = int(failure.status()),
                               .detail = failure.message()};
    if (!failure.field().isEmpty())
        reply.errors.push_back({failure.code(), failure.field(), failure.message()});
    http::Response response = jsonResponse(reply, reply.status);
    response.contentType = "application/problem+json";
    if (failure.status() == Status::Busy || failure.status() == Status::Unavailable)
        response.headers.emplace_back(
            "Retry-After",
            QByteArray::number(qint64(failure.retryAfter()
                                          .value_or(std::chrono::seconds(failure.status() == Status::Busy ? 1 : 2))
                                          .count())));
    if (failure.status() == Status::Unauthorized)
        response.headers.emplace_back("WWW-Authenticate", "Bearer");
    return response;
}

} // namespace forebay::api
