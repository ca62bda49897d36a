#pragma once

#include "base/clock.h"
#include "protocol/fields.h"

namespace forebay::capture {

// The envelope's `origin`.
struct PlanOrigin
{
    protocol::Optional<QString> host;
    protocol::Optional<QString> database;
    protocol::Optional<QString> user;
    protocol::Optional<QString> application;

    void fillFrom(const PlanOrigin& other)
    {
        for (const auto member :
             {&PlanOrigin::host, &PlanOrigin::database, &PlanOrigin::user, &PlanOrigin::application}) {
            if (!(this->*member))
                this->*member = other.*member;
        }
    }
};
BOOST_DESCRIBE_STRUCT(PlanOrigin, (), (host, database, user, application))

// What a log says around a plan.
struct LogContext
{
    std::optional<Timestamp> time;
    // What had to be assumed about the time, for the user.
    QString assumption;
    PlanOrigin origin;
    QByteArray durationMs;
};

enum class PlanFormat { Json, Text };

// A plan without its frame or prefix, or why it cannot be read.
struct RawPlan
{
    QByteArray content;
    PlanFormat format = PlanFormat::Json;
    LogContext context;
    qint64 line = 0;
    QString problem;
};

// The plans at the start of a text.
struct FoundPlans
{
    // Of the text that has been dealt with.
    size_t length = 0;
    // The text ended first, so more of it could change the answer.
    bool reachedEnd = false;
    std::vector<RawPlan> plans;
};

} // namespace forebay::capture
