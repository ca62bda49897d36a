#include "session/timeline.h"

#include <cmath>

namespace forebay::ui {
namespace {

constexpr qsizetype keptSeconds = 3601;
constexpr qsizetype keptSteps = keptSeconds / Timeline::partitionStepSeconds;
constexpr qint64 stepMillis = qint64(1000) * Timeline::partitionStepSeconds;
constexpr int pointsAcross = 150;

template <typename T>
void keepLast(QList<T>& list, qsizetype count)
{
    list.remove(0, std::max<qsizetype>(0, list.size() - count));
}

void addUnmeasured(QList<QList<qint64>>& steps, qint64 count)
{
    if (!steps.isEmpty())
        steps.resize(steps.size() + std::clamp<qint64>(count, 0, keptSteps));
    keepLast(steps, keptSteps);
}

} // namespace

template <typename Value>
void Timeline::append(Series series, const std::vector<Value>& values)
{
    QList<double>& kept = m_series[series];
    for (const Value& value : values)
        kept += std::optional<double>(value).value_or(qQNaN());
    keepLast(kept, keptSeconds);
}

void Timeline::add(const protocol::StatusHistory& history)
{
    m_times += QList<qint64>(history.timeMs.begin(), history.timeMs.end());
    keepLast(m_times, keptSeconds);
    append(Series::Accepted, history.acceptedPerS);
    append(Series::Rejected, history.rejectedPerS);
    append(Series::Delivered, history.deliveredPerS);
    append(Series::Refused, history.refusedPerS);
    append(Series::QueueDepth, history.queueDepth);
    append(Series::SpoolRecords, history.spoolRecords);
    append(Series::SlowestFlush, history.slowestFlushMs);

    for (size_t step = 0; step < std::min(history.partitionRecords.size(), history.partitionTimeMs.size()); ++step) {
        const qint64 time = history.partitionTimeMs[step];
        addUnmeasured(m_partitionSteps, (time - m_lastStepTime + stepMillis / 2) / stepMillis - 1);
        m_lastStepTime = time;
        m_partitionSteps.emplace_back(history.partitionRecords[step].begin(), history.partitionRecords[step].end());
    }
    keepLast(m_partitionSteps, keptSteps);
}

QList<QList<qint64>> Timeline::partitionSteps() const
{
    QList<QList<qint64>> steps = m_partitionSteps;
    addUnmeasured(steps, (epochMillis(latest()) - m_lastStepTime) / stepMillis);
    return steps;
}

QList<QPointF> Timeline::points(Series series, int spanSeconds, Summary summary) const
{
    const QList<double> values = m_series.contains(series) ? m_series.at(series) : QList<double>();
    if (values.size() != m_times.size() || values.isEmpty())
        return {};
    // Buckets are fixed in time, so that the line slides along rather than shimmers.
    const qint64 bucketSeconds = std::max(1, spanSeconds / pointsAcross);
    const auto secondOf = [](qint64 millis) { return (millis + 500) / 1000; };
    const qint64 newest = secondOf(m_times.back()) / bucketSeconds;
    QList<QPointF> found;
    int inBucket = 0;
    for (qsizetype i = 0; i < values.size(); ++i) {
        const qint64 bucket = secondOf(m_times[i]) / bucketSeconds;
        const auto x = double((bucket - newest) * bucketSeconds);
        if (x < -spanSeconds || std::isnan(values[i]))
            continue;
        if (found.isEmpty() || found.back().x() != x) {
            found.emplace_back(x, 0);
            inBucket = 0;
        }
        double& y = found.back().ry();
        y = summary == Summary::Peak ? std::max(y, values[i]) : y + (values[i] - y) / ++inBucket;
    }
    return found;
}

} // namespace forebay::ui
