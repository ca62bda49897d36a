#pragma once

#include "base/worker.h"
#include "spool/record.h"
#include "store/source_table.h"

namespace forebay::sources {

// Holds sources to their rate limits, and samples fingerprints, as operators' rules say. Thread-safe.
class Containment
{
public:
    void setRules(const SourceRules& rules);
    SourceRules rules() const { return m_rules.get(); }

    // Takes room for the records, or else gives the time after which there will be. More than a burst is taken when the
    // source has been idle for that long, and then counts against what follows.
    std::optional<Millis> take(const QByteArray& source, qint64 records);
    // The same, but throws a Failure.
    void admit(const QByteArray& source, qint64 records);
    // For before the body is read.
    void refuseIfOverLimit(const QByteArray& source);
    // The most records that it can send at once without a wait afterwards.
    qint64 burstOf(const QByteArray& source) const;

    using Dropped = std::map<std::string, qint64>; // by fingerprint

    // Takes out the valid records that a rule drops; nothing if no rule is in force. The choice follows from the first
    // record's id, so a keyed retry gets the same on every gateway.
    std::optional<Dropped> sample(std::vector<Record>& records) const;
    // Once the rest of the request is stored.
    void countDropped(const Dropped& dropped);
    // Those in force.
    std::vector<protocol::Sampling> sampling() const;
    qint64 limitedSources() const;

private:
    // A token bucket.
    struct Allowance
    {
        qint64 rate = 0;
        double records = 0;
        Steady::time_point filledAt;

        double burst() const;
        void refill();
        Millis timeUntil(double wanted) const;
    };

    Guarded<SourceRules> m_rules;
    Guarded<QHash<QByteArray, Allowance>> m_allowances;
    Guarded<std::map<std::string, protocol::Sampling, std::less<>>> m_sampling;
    // So that intake takes no lock while there are no rules.
    std::atomic<bool> m_hasLimits = false;
    std::atomic<Timestamp> m_samplesUntil;
};

} // namespace forebay::sources
