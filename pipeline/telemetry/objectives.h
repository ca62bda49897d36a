// What a healthy gateway keeps to. resources/prometheus/rules.yml has the same names, thresholds and durations, and a
// test holds the two together.
#pragma once

#include "config/settings.h"
#include "telemetry/history.h"

namespace forebay {

struct ObjectiveInputs
{
    const Settings& settings;
    const StatusSnapshot& snapshot;
    const History& history;
    const std::vector<Traffic::Partition>& traffic;
};

struct Finding
{
    QString summary;
    QString cause;
    QString nextStep;
    std::optional<protocol::Action> action;
};

struct ObjectiveRule
{
    protocol::ObjectiveName name;
    protocol::Severity severity;
    double threshold;
    // How long it must be missed before that is a breach.
    std::chrono::seconds forDuration;
    std::optional<Finding> (*check)(const ObjectiveInputs&, double threshold);
};

const std::vector<ObjectiveRule>& objectiveRules();

double skewOf(const std::vector<Traffic::Partition>& traffic);

// Remembers since when each objective has been missed.
class ObjectiveWatch
{
public:
    // To be called about once a second, and before each status.
    void update(const ObjectiveInputs& inputs);

    std::vector<protocol::Objective> all() const;

private:
    struct OpenBreach
    {
        Timestamp since;
        bool breached = false;
        Finding finding;
    };

    std::map<const ObjectiveRule*, OpenBreach> m_misses;
};

} // namespace forebay
