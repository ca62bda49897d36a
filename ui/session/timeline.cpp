#include "session/timeline.h"

#include <QJsonArray>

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

void Timeline::add(const QJsonObject& history)
{
    for (const QJsonValue time : history["time_ms"].toArray())
        m_times += time.toInteger();
    keepLast(m_times, keptSeconds);
    for (auto series = history.begin(); series != history.end(); ++series) {
        if (series.key() == "time_ms" || series.key().startsWith("partition_"))
            continue;
        QList<double>& values = m_series[series.key()];
        for (const QJsonValue value : series->toArray())
            values += value.toDouble(qQNaN());
        keepLast(values, keptSeconds);
    }
    for (qsizetype at = 0; const QJsonValue step : history["partition_records"].toArray()) {
        const qint64 time = history["partition_time_ms"][at++].toInteger();
        addUnmeasured(m_partitionSteps, (time - m_lastStepTime + stepMillis / 2) / stepMillis - 1);
        m_lastStepTime = time;
        QList<qint64>& counts = m_partitionSteps.emplace_back();
        for (const QJsonValue count : step.toArray())
            counts += count.toInteger();
    }
    keepLast(m_partitionSteps, keptSteps);
}

QList<QList<qint64>> Timeline::partitionSteps() const
{
    QList<QList<qint64>> steps = m_partitionSteps;
    addUnmeasured(steps, (epochMillis(latest()) - m_lastStepTime) / stepMillis);
    return steps;
}

QList<QPointF> Timeline::points(const QString& series, int spanSeconds, Summary summary) const
{
    const QList<double> values = m_series.value(series);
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
