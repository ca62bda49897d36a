// The table incidents. Each function works within the caller's transaction.
#pragma once

#include "protocol/incidents.h"
#include "sql/database.h"

namespace forebay::incidents {

void save(Database& database, const protocol::Incident& incident);
// The newest first.
protocol::List<protocol::Incident> list(Database& database, const protocol::IncidentFilter& filter,
                                        protocol::Page page);

} // namespace forebay::incidents
