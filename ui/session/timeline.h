#pragma once

#include "protocol/status.h"

#include <QPointF>

namespace forebay::ui {

// The last hour of a gateway's history, put together from what each status adds.
class Timeline
{
public:
    static constexpr int partitionStepSeconds = 10;

    enum class Series { Accepted, Rejected, Delivered, Refused, QueueDepth, SpoolRecords, SlowestFlush };
    enum class Summary { Mean, Peak };

    void add(const protocol::StatusHistory& history);
    Timestamp latest() const { return fromEpochMillis(m_times.isEmpty() ? 0 : m_times.back()); }

    // At most a few hundred points, as seconds before the latest.
    QList<QPointF> points(Series series, int spanSeconds, Summary summary) const;
    // Evenly spaced, up to the latest. Those that the gateway did not measure, as while it was down, are empty.
    QList<QList<qint64>> partitionSteps() const;

private:
    template <typename Value>
    void append(Series series, const std::vector<Value>& values);

    QList<qint64> m_times;
    std::map<Series, QList<double>> m_series; // not a number where there was nothing to measure
    QList<QList<qint64>> m_partitionSteps;
    qint64 m_lastStepTime = 0;
};

} // namespace forebay::ui
