// What a healthy gateway keeps to. resources/prometheus/rules.yml has the same names, thresholds and durations, and a
// test holds the two together.
#pragma once

#include "config/settings.h"
#include "telemetry/forecast.h"

#include <span>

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
    QString source;
    // Findings and problems of one cause have the same, and make one incident. By default it is the objective's name.
    QString causeKey;
    // Its cause is over, and the gateway is catching up.
    bool isAftermath = false;
    // For one that judges a rate over minutes: the time since the last event that it counts.
    Millis quietFor{};
};

// See Finding::causeKey.
constexpr const char* deliveryCause = "delivery";
QString causeKeyOf(const Problem& problem);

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

QString describeSilence(std::span<const SilentSource> sources, Timestamp now);

double skewOf(const std::vector<Traffic::Partition>& traffic);

// Remembers since when each objective has been missed.
class ObjectiveWatch
{
public:
    // To be called about once a second, and before each status.
    void update(const ObjectiveInputs& inputs);

    std::vector<protocol::Objective> all() const;

    struct Miss
    {
        Timestamp since;
        bool breached = false;
        Finding finding;

        protocol::ObjectiveState state() const;
    };

    // In the order of objectiveRules().
    const std::map<const ObjectiveRule*, Miss>& misses() const { return m_misses; }

private:
    std::map<const ObjectiveRule*, Miss> m_misses;
};

} // namespace forebay
