// What can be wrong with a gateway: an objective that it misses, or a problem that a stage reports.
#pragma once

#include "base/failure_code.h"
#include "protocol/fields.h"

namespace forebay::protocol {

// Where the advice leads. The command line names the command for it, and the console offers a button.
BOOST_DEFINE_ENUM_CLASS(Action, ReviewDeadLetters, ReviewCallbacks, ReviewPartitions, ReviewSchemas, AcknowledgeDamage,
                        ReviewSources)

struct Problem
{
    FailureCode code{};
    // Whether it holds something up, or is only worth knowing.
    bool blocking = false;
    QString what;
    QString remedy;
    Optional<Action> action;
    Optional<QString> source;
};
BOOST_DESCRIBE_STRUCT(Problem, (), (code, blocking, what, remedy, action, source))

// Each is defined in telemetry/objectives.cpp, and is the alert of the same name in resources/prometheus/rules.yml.
BOOST_DEFINE_ENUM_CLASS(ObjectiveName, SpoolDamaged, StoreDamaged, SpoolEvicting, BreakerOpen, StoreNearlyFull,
                        SpoolBacklogOld, PipelineStalled, IngestionQueueSaturation, IngestionValidationFailureRate,
                        IngestionFlushLatencyP99, DeadLettersGrowing, PartitionSkew, ConsumerLagGrowing, CallbackDead,
                        SourceSilent)

constexpr Spelling spellingOf(ObjectiveName /*name*/)
{
    return {Spelling::Case::Unchanged, ""};
}

BOOST_DEFINE_ENUM_CLASS(Severity, Page, Warn)
// Pending: missed, but not yet for long enough.
BOOST_DEFINE_ENUM_CLASS(ObjectiveState, Ok, Pending, Breached)

struct Objective
{
    ObjectiveName name{};
    Severity severity{};
    double threshold = 0;
    qint64 forS = 0;
    ObjectiveState state{};
    // The rest is there while it is missed.
    Optional<Timestamp> since;
    Optional<QString> summary;
    Optional<QString> cause;
    Optional<QString> nextStep;
    Optional<Action> action;
    Optional<QString> source;
};
BOOST_DESCRIBE_STRUCT(Objective, (),
                      (name, severity, threshold, forS, state, since, summary, cause, nextStep, action, source))

} // namespace forebay::protocol
