#pragma once

#include "api/call.h"
#include "protocol/records.h"

namespace forebay::api {

// Looks in the spool, then among the dead letters, then on the topic: the way that records move, so that none slips
// past. It works for about a second, and its cursor says where to go on.
protocol::FoundRecords findRecords(const Call& call, const protocol::RecordSearch& search);

} // namespace forebay::api
