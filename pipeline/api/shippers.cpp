#include "api/shippers.h"

namespace forebay::api {
namespace {

struct Shipper
{
    std::string_view userAgent; // its start
    bool repeatsStoredRejections = false;
    bool dropsOn408 = false;
    bool dropsOn429 = false;
};

// From each one's HTTP output. Vector reads every status rightly.
constexpr std::array shippers = {
    Shipper{"Fluent-Bit", true, true, false}, // it repeats a 207, and before 3.1 a 422; early 3.1 drops on a 408
    Shipper{"Telegraf/", true, false, false},
    Shipper{"Ruby", false, true, true},       // Fluentd, which sends Ruby's own name
    Shipper{"Manticore", false, true, false}, // Logstash's HTTP client
};

Shipper shipperOf(const http::Request& request)
{
    const std::string_view userAgent = request.header("user-agent");
    const auto* found =
        std::ranges::find_if(shippers, [&](const Shipper& each) { return userAgent.starts_with(each.userAgent); });
    return found == shippers.end() ? Shipper() : *found;
}

} // namespace

int storedStatusFor(const http::Request& request, int status)
{
    return status != 202 && shipperOf(request).repeatsStoredRejections ? 202 : status;
}

Failure refusalFor(const http::Request& request, const Failure& failure)
{
    const Shipper shipper = shipperOf(request);
    if ((failure.status() == Status::Timeout && shipper.dropsOn408) ||
        (failure.status() == Status::Busy && shipper.dropsOn429))
        return Failure(Status::Unavailable, failure.code(), failure.message()).withRetryAfter(failure.retryAfter());
    return failure;
}

} // namespace forebay::api
