#pragma once

#include "broker/broker.h"
#include "config/settings.h"
#include "telemetry/counters.h"

namespace forebay {

// Returns at once, whether or not Kafka is there. Throws a Failure for a kafka_option that cannot be used.
std::unique_ptr<Broker> makeKafkaBroker(const Settings& settings, const QString& spoolId, Counters& counters);

// Throws a Failure that names the kafka_option, if librdkafka does not know it or it would break a promise.
void checkKafkaOptions(const Settings& settings);

// One look at the cluster, which changes nothing there.
std::vector<Problem> inspectKafka(const Settings& settings);

} // namespace forebay
