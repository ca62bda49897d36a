#pragma once

#include "telemetry/objectives.h"

namespace forebay {

// Samples a gateway each second, and answers for it in the status route and in Prometheus's format. Thread-safe.
class Monitor
{
public:
    // `gather` must not block.
    Monitor(const Settings& settings, Counters& counters, const QString& gatewayId,
            std::function<StatusSnapshot()> gather);

    StatusSnapshot snapshot() const { return m_gather(); }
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
    const std::function<StatusSnapshot()> m_gather;
    Guarded<State> m_state;
    Worker m_worker{"monitor"};
};

} // namespace forebay
