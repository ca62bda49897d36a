#pragma once

#include "callbacks/callback_target.h"
#include "protocol/incidents.h"

namespace forebay::incidents {

// The same for every gateway that tells of this incident, so that the outbox takes it once.
callbacks::Payload alertOf(protocol::CallbackEvent event, const protocol::Incident& incident);

} // namespace forebay::incidents
