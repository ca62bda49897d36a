#include "sources/containment.h"

#include "base/bytes.h"
#include "base/format.h"
#include "crypto/crypto.h"

#include <QtEndian>

#include <cmath>

namespace forebay::sources {
namespace {

constexpr qint64 burstSeconds = 2;

Failure overLimit(const QByteArray& source, qint64 rate, Millis wait)
{
    return Failure(Status::Busy, FailureCode::RateLimited,
                   QString("An operator has limited the source %1 to %2 a second. Nothing was stored: send it again "
                           "after Retry-After.")
                       .arg(QString::fromUtf8(source), formatCount(rate, "record")))
        .withRetryAfter(std::chrono::ceil<std::chrono::seconds>(wait));
}

// From 0 to below 1.
double fractionFrom(const RecordId& id)
{
    return std::ldexp(qFromLittleEndian<quint32>(checksum(id.bytes()).constData()), -32);
}

} // namespace

double Containment::Allowance::burst() const
{
    return double(rate * burstSeconds);
}

void Containment::Allowance::refill()
{
    const auto now = Steady::now();
    records = std::min(burst(), records + toSeconds(now - std::exchange(filledAt, now)) * double(rate));
}

Millis Containment::Allowance::timeUntil(double wanted) const
{
    return Millis(qint64(std::ceil((wanted - records) / double(rate) * 1000)));
}

void Containment::setRules(const SourceRules& rules)
{
    m_rules.set(rules);
    m_allowances.change([&](QHash<QByteArray, Allowance>& all) {
        const QHash<QByteArray, Allowance> before = std::exchange(all, {});
        for (const SourceRule& rule : rules.sources) {
            const QByteArray name = rule.name.toUtf8();
            if (const qint64 rate = rule.rateLimit.value_or(0); rate > 0)
                all[name] = before.value(name).rate == rate
                                ? before[name]
                                : Allowance{rate, double(rate * burstSeconds), Steady::now()};
        }
        m_hasLimits = !all.isEmpty();
    });
    m_sampling.change([&](auto& all) {
        auto before = std::exchange(all, {});
        Timestamp until;
        for (const protocol::SamplingRule& rule : rules.sampling) {
            const std::string hash = rule.queryHash.toStdString();
            all[hash] = {rule, before[hash].sampledOut};
            until = std::max(until, rule.expiresAt);
        }
        m_samplesUntil = until;
    });
}

std::optional<Millis> Containment::take(const QByteArray& source, qint64 records)
{
    if (!m_hasLimits)
        return std::nullopt;
    return m_allowances.change([&](QHash<QByteArray, Allowance>& all) -> std::optional<Millis> {
        const auto allowance = all.find(source);
        if (allowance == all.end())
            return std::nullopt;
        allowance->refill();
        if (const double wanted = std::min(double(records), allowance->burst()); allowance->records < wanted)
            return allowance->timeUntil(wanted);
        allowance->records -= double(records);
        return std::nullopt;
    });
}

void Containment::admit(const QByteArray& source, qint64 records)
{
    if (const std::optional<Millis> wait = take(source, records))
        throw overLimit(source, burstOf(source) / burstSeconds, *wait);
}

void Containment::refuseIfOverLimit(const QByteArray& source)
{
    // The request's size is not known yet, so the wait is for a whole burst.
    if (const std::optional<Millis> wait = take(source, 0))
        throw overLimit(source, burstOf(source) / burstSeconds, *wait + std::chrono::seconds(burstSeconds));
}

qint64 Containment::burstOf(const QByteArray& source) const
{
    const qint64 rate = m_allowances.with([&](const auto& all) { return all.value(source).rate; });
    return rate > 0 ? rate * burstSeconds : std::numeric_limits<qint64>::max();
}

std::optional<Containment::Dropped> Containment::sample(std::vector<Record>& records) const
{
    const Timestamp until = m_samplesUntil;
    const Timestamp now = until == Timestamp() ? until : wallClock();
    if (until <= now || records.empty())
        return std::nullopt;
    const double start = fractionFrom(records[0].id);
    Dropped dropped;
    m_sampling.with([&](const auto& all) {
        // A record is kept each time that its fingerprint's shares add up to one more.
        std::map<const protocol::Sampling*, double> credits;
        std::erase_if(records, [&](const Record& record) {
            const auto found = record.rejection ? all.end() : all.find(record.queryHash.text());
            if (found == all.end() || found->second.expiresAt <= now)
                return false;
            double& credit = credits.try_emplace(&found->second, start).first->second;
            const bool isKept = (credit += found->second.keep) >= 1;
            credit -= isKept ? 1 : 0;
            if (!isKept)
                ++dropped[found->first];
            return !isKept;
        });
    });
    return dropped;
}

void Containment::countDropped(const Dropped& dropped)
{
    m_sampling.change([&](auto& all) {
        for (const auto& [hash, records] : dropped) {
            if (const auto rule = all.find(hash); rule != all.end())
                rule->second.sampledOut += records;
        }
    });
}

std::vector<protocol::Sampling> Containment::sampling() const
{
    std::vector<protocol::Sampling> inForce;
    m_sampling.with([&, now = wallClock()](const auto& all) {
        for (const auto& [hash, rule] : all) {
            if (rule.expiresAt > now)
                inForce.push_back(rule);
        }
    });
    return inForce;
}

qint64 Containment::limitedSources() const
{
    return m_allowances.with([](const auto& all) { return all.size(); });
}

} // namespace forebay::sources
