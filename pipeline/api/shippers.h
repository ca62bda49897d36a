// Log shippers decide by the status alone whether to send a request again, and with their default settings some
// decide wrongly. Each of those gets the nearest status that it reads rightly. The body is the same for all.
#pragma once

#include "base/failure.h"
#include "http/message.h"

namespace forebay::api {

// For an answer of 207 or 422, whose records are all stored.
int storedStatusFor(const http::Request& request, int status);
// For a request of which nothing was stored.
Failure refusalFor(const http::Request& request, const Failure& failure);

} // namespace forebay::api
