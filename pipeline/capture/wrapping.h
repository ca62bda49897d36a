// Puts a plan in an envelope.
#pragma once

#include "capture/log_prefix.h"

#include <map>

namespace forebay::capture {

struct WrapOptions
{
    // Takes the place of every fingerprint.
    QString queryHash;
    // Takes the place of what a log says.
    PlanOrigin origin;
    std::map<QString, QString> labels;
    // Also of what is an envelope already.
    bool masksLiterals = false;
    // Shared, because it remembers what it has looked up.
    std::shared_ptr<LogPrefixReader> logPrefixes = std::make_shared<LogPrefixReader>();
    // For plans that no log gives a time; the present if this is not set.
    std::optional<Timestamp> now;
};

// Where a record's fingerprint came from.
enum class HashSource { Envelope, Option, QueryId, QueryText, Plan };

// An envelope to send, or why a plan could not become one.
struct Item
{
    QByteArray envelope;
    qint64 line = 0;
    HashSource hashSource = HashSource::Envelope;
    QString problem;
    // What had to be assumed about its time.
    QString assumption;
};

// A JSON plan keeps its numbers and strings; only the space between them goes.
Item wrap(const RawPlan& plan, const WrapOptions& options);

// For a text that stands where an envelope should.
Item passOn(const QByteArray& envelope, qint64 line, const WrapOptions& options);

} // namespace forebay::capture
