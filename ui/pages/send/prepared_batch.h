#pragma once

#include "base/byte_source.h"

#include <QString>

#include <vector>

namespace forebay::ui {

// One plan of the input, and what has become of it.
struct PlanRow
{
    enum class State { Unreadable, Checking, Invalid, Valid, DeadLetter, Accepted, Arrived };

    qint64 line = 0;
    State state = State::Checking;
    // Of its envelope in the body, unless it is unreadable.
    std::optional<qint64> index;
    // Why it is unreadable or invalid.
    QString problem;
    std::optional<QString> queryHash;
    std::optional<int> partition;
    std::optional<qint64> offset;

    bool isBad() const { return state == State::Unreadable || state == State::Invalid || state == State::DeadLetter; }
    bool operator==(const PlanRow&) const = default;
};

// What a paste or a file comes to: one request's worth of envelopes. Making one may take a moment.
struct PreparedBatch
{
    static constexpr qint64 listedRows = 200;

    QByteArray body;
    // The start of the body, as far as `rows` go.
    QByteArray listedBody;
    std::vector<PlanRow> rows;
    qint64 envelopes = 0;
    qint64 unreadable = 0;
    bool hashFellBack = false;
    // The first that was made about a time.
    QString assumption;
    // Why there is nothing to send.
    QString failure;

    static PreparedBatch of(const std::function<ByteSourcePtr()>& open, bool masksLiterals);
};

} // namespace forebay::ui
