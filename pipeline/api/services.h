#pragma once

#include "api/lifecycle.h"
#include "config/settings.h"
#include "jobs/job.h"

namespace forebay {

class Broker;
class DamageLog;
class Dispatcher;
class Monitor;
class Registry;
class SharedConfig;
class Spool;
class Store;
class StrandedRecords;
class Tracer;
struct Counters;

namespace callbacks {
class Sender;
} // namespace callbacks

namespace deadletters {
class Archiver;
class Replayer;
} // namespace deadletters

namespace incidents {
class IncidentLog;
} // namespace incidents

namespace sources {
class Containment;
class Roster;
} // namespace sources

namespace jobs {
class JobTable;
class Runner;
class Uploads;
} // namespace jobs

// The stages, as the routes see them.
struct Services
{
    const Settings& settings;
    jobs::GatewayLocation location;
    Lifecycle& lifecycle;
    DamageLog& damageLog;
    Counters& counters;
    Tracer& tracer;
    Monitor& monitor;
    Registry& registry;
    Spool& spool;
    Broker& broker;
    Dispatcher& dispatcher;
    Store& store;
    SharedConfig& sharedConfig;
    deadletters::Archiver& archiver;
    deadletters::Replayer& replayer;
    jobs::JobTable& jobTable;
    jobs::Uploads& uploads;
    jobs::Runner& runner;
    callbacks::Sender& callbackSender;
    sources::Containment& containment;
    sources::Roster& roster;
    incidents::IncidentLog& incidentLog;
    StrandedRecords& stranded;
    // Brings the figures that are kept of the store up to date.
    std::function<void()> onStoreChanged;
    // See proofOfToken().
    std::function<QString(const QString& challenge)> proveFirstToken;
};

} // namespace forebay
