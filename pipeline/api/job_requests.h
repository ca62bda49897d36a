// What the routes that create jobs have in common.
#pragma once

#include "api/call.h"
#include "jobs/job_table.h"

namespace forebay::api {

jobs::Job newJob(const Call& call, protocol::JobKind kind);

std::optional<callbacks::CallbackTarget> chooseCallback(const Call& call,
                                                        const std::optional<protocol::CallbackTarget>& requested);

// `content` is what must be the same in a repeat.
std::optional<jobs::Idempotency> idempotencyOf(const Call& call, const QByteArray& content);

// Stores the job, wakes the runner, and answers with the job's Location.
http::Response createJob(const Call& call, const jobs::Job& job, const jobs::JobTable::Creation& creation, int status);

} // namespace forebay::api
