#pragma once

#include "broker/broker.h"
#include "spool/spool.h"

namespace forebay {

// Topics in the data directory, for a laptop or a single machine. When it is full it tells `spool`, so that senders
// are refused rather than left to fill the spool as well.
std::unique_ptr<Broker> makeEmbeddedBroker(const Settings& settings, Spool& spool, DamageLog& damageLog);

} // namespace forebay
