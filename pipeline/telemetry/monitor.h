#pragma once

#include "telemetry/objectives.h"

namespace forebay {

// Samples a gateway each second, and answers for it in the status route and in Prometheus's format. Thread-safe.
class Monitor
{
public:
    // `gather` must not block. `identity` goes into the status as it is.
    Monitor(const Settings& settings, Counters& counters, QJsonObject identity, std::function<StatusSnapshot()> gather);

    StatusSnapshot snapshot() const { return m_gather(); }
    QJsonObject status(Timestamp historySince);
    QByteArray metrics() const;

private:
    struct Memory
    {
        History history;
        ObjectiveWatch watch;
    };

    void sample();
    QJsonArray partitionsJson(const ObjectiveInputs& now) const;

    const Settings& m_settings;
    Counters& m_counters;
    const QJsonObject m_identity;
    const std::function<StatusSnapshot()> m_gather;
    Guarded<Memory> m_memory;
    Worker m_worker{"monitor"};
};

} // namespace forebay
