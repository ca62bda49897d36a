#pragma once

#include "base/clock.h"

#include <QJsonObject>
#include <QMap>
#include <QPointF>

namespace forebay::ui {

// The last hour of a gateway's history, put together from what each status adds.
class Timeline
{
public:
    static constexpr int partitionStepSeconds = 10;

    enum class Summary { Mean, Peak };

    void add(const QJsonObject& history);
    Timestamp latest() const { return fromEpochMillis(m_times.isEmpty() ? 0 : m_times.back()); }

    // At most a few hundred points, as seconds before the latest.
    QList<QPointF> points(const QString& series, int spanSeconds, Summary summary) const;
    // Evenly spaced, up to the latest. Those that the gateway did not measure, as while it was down, are empty.
    QList<QList<qint64>> partitionSteps() const;

private:
    QList<qint64> m_times;
    QMap<QString, QList<double>> m_series; // not a number where there was nothing to measure
    QList<QList<qint64>> m_partitionSteps;
    qint64 m_lastStepTime = 0;
};

} // namespace forebay::ui
