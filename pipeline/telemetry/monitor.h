#pragma once

#include "telemetry/causes.h"

namespace forebay {

// Samples a gateway each second, and answers for it in the status route and in Prometheus's format. Thread-safe.
class Monitor
{
public:
    // None may block.
    struct Hooks
    {
        std::function<StatusSnapshot()> gather;
        // The busiest first.
        std::function<std::vector<protocol::Source>()> listSources;
        // Told each second.
        std::function<void(const Observation&)> onObserved;
    };

    Monitor(const Settings& settings, Counters& counters, const QString& gatewayId, Hooks hooks);

    protocol::GatewayStatus status(Timestamp historySince);
    QByteArray metrics() const;

private:
    struct State
    {
        History history;
        ObjectiveWatch watch;
    };

    void sample();
    protocol::IntakeStatus intakeStatus(const ObjectiveInputs& now) const;
    protocol::SpoolStatus spoolStatus(const StatusSnapshot& now) const;
    protocol::BrokerStatus brokerStatus(const ObjectiveInputs& now) const;
    protocol::PartitionStatus partitionStatus(const ObjectiveInputs& now, size_t index) const;

    const Settings& m_settings;
    Counters& m_counters;
    const protocol::GatewayInfo m_identity;
    const Hooks m_hooks;
    Guarded<State> m_state;
    Worker m_worker{"monitor"};
};

} // namespace forebay
