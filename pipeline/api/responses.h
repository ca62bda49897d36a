#pragma once

#include "http/message.h"
#include "protocol/codec.h"

namespace forebay::api {

template <protocol::Message T>
http::Response jsonResponse(const T& message, int status = 200)
{
    return {.status = status, .body = std::move(protocol::encode(message).append('\n'))};
}

inline http::Response noContent()
{
    return {.status = 204};
}

http::Response errorResponse(const Failure& failure);

} // namespace forebay::api
