#pragma once

#include "api/call.h"

namespace forebay::api {

// POST datasets/{dataset}/files:async
http::Response uploadFile(const Call& call);

} // namespace forebay::api
