// The tables sources and sampling. Each function works within the caller's transaction.
#pragma once

#include "protocol/sources.h"
#include "store/audit.h"

namespace forebay {

// Its fields are columns of sources.
struct SourceRule
{
    QString name;
    protocol::Nullable<qint64> rateLimit;
    protocol::Nullable<qint64> expectEveryS;
    protocol::Nullable<Timestamp> expectedSince;
};
BOOST_DESCRIBE_STRUCT(SourceRule, (), (name, rateLimit, expectEveryS, expectedSince))

// All that operators hold sources to. A sampling rule may have expired.
struct SourceRules
{
    std::vector<SourceRule> sources;
    std::vector<protocol::SamplingRule> sampling;
};
BOOST_DESCRIBE_STRUCT(SourceRules, (), (sources, sampling))

using LastSeenTimes = QHash<QByteArray, Timestamp>;

namespace source_table {

SourceRules readRules(Database& database);
void change(Database& database, const Actor& actor, const QString& name, const protocol::SourceChange& change);
// Unless a token still has the name.
void forget(Database& database, const QString& name);

void putSampling(Database& database, const Actor& actor, const protocol::SamplingRule& rule);
// Throws a Failure if none is in force.
void deleteSampling(Database& database, const Actor& actor, const QString& queryHash);

enum class Of { All, Expected };
LastSeenTimes readLastSeen(Database& database, Of sources);
// A later time, which another gateway has saved, stays.
void saveLastSeen(Database& database, const LastSeenTimes& times);

} // namespace source_table
} // namespace forebay
