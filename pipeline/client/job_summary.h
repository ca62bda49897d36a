// A job in one line, the same in the commands and the console.
#pragma once

#include "protocol/jobs.h"

namespace forebay::client {

QString describeProgress(const protocol::Job& job);
QString describeResult(const protocol::Job& job);

inline QString describeJob(const protocol::Job& job)
{
    return job.hasEnded() ? describeResult(job) : describeProgress(job);
}

} // namespace forebay::client
