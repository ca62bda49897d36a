// What the routes that create jobs have in common.
#pragma once

#include "api/call.h"
#include "jobs/job_table.h"

namespace forebay::api {

jobs::Job newJob(const Call& call, jobs::Kind kind);

// From a request's `callback` object, which may be absent.
callbacks::CallbackTarget targetIn(const QJsonObject& request);
std::optional<callbacks::CallbackTarget> chooseCallback(const Call& call, callbacks::CallbackTarget requested);

// `content` is what must be the same in a repeat.
std::optional<jobs::Idempotency> idempotencyOf(const Call& call, const QByteArray& content);

// Wakes the runner, and answers with the job's Location.
http::Response createdResponse(const Call& call, const jobs::JobTable::Created& created, int status);

} // namespace forebay::api
