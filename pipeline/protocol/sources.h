// Who sends, and what an operator holds them to. A source is a token's name.
#pragma once

#include "protocol/fields.h"

namespace forebay::protocol {

struct FingerprintShare
{
    QString queryHash;
    // Of the source's records.
    double share = 0;
};
BOOST_DESCRIBE_STRUCT(FingerprintShare, (), (queryHash, share))

struct Source
{
    QString name;
    Nullable<QString> tenant;
    // By any gateway of the fleet.
    Nullable<Timestamp> lastSeenAt;
    // By this gateway, since its start. `refused` counts requests, and the others records.
    qint64 accepted = 0;
    qint64 rejected = 0;
    qint64 refused = 0;
    qint64 sampledOut = 0;
    double rate = 0;
    // By how much the newest time in its last request was ahead of the gateway's.
    Nullable<double> clockSkewS;
    Nullable<FingerprintShare> hottest;
    Nullable<qint64> rateLimit;
    Nullable<qint64> expectEveryS;
    bool silent = false;
};
BOOST_DESCRIBE_STRUCT(Source, (),
                      (name, tenant, lastSeenAt, accepted, rejected, refused, sampledOut, rate, clockSkewS, hottest,
                       rateLimit, expectEveryS, silent))

struct SourceFilter
{
    // A part of it.
    Optional<QString> name;
    // Those that send much of it.
    Optional<QString> queryHash;
};
BOOST_DESCRIBE_STRUCT(SourceFilter, (), (name, queryHash))

// Null clears a field, and one that is left out stays.
struct SourceChange
{
    using Rate = Bounded<1, 10'000'000>;

    Optional<Nullable<Rate>> rateLimit;
    Optional<Nullable<Bounded<1, qint64(366) * 86'400>>> expectEveryS;
};
BOOST_DESCRIBE_STRUCT(SourceChange, (), (rateLimit, expectEveryS))

struct SamplingRequest
{
    static constexpr qint64 defaultSeconds = 3600;

    double keep = -1; // so that a request without it is refused
    Optional<Bounded<1, qint64(7) * 86'400>> forS;
};
BOOST_DESCRIBE_STRUCT(SamplingRequest, (), (keep, forS))

// Its fields are also columns of sampling.
struct SamplingRule
{
    QString queryHash;
    double keep = 0;
    Timestamp expiresAt;
    QString createdBy;
};
BOOST_DESCRIBE_STRUCT(SamplingRule, (), (queryHash, keep, expiresAt, createdBy))

struct Sampling : SamplingRule
{
    // By this gateway, since its start.
    qint64 sampledOut = 0;
};
BOOST_DESCRIBE_STRUCT(Sampling, (SamplingRule), (sampledOut))

} // namespace forebay::protocol
