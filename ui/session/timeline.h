#pragma once

#include "core/clock.h"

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
    const QList<QList<qint64>>& partitionSteps() const { return m_partitionSteps; }

private:
    QList<qint64> m_times;
    QMap<QString, QList<double>> m_series; // not a number where there was nothing to measure
    QList<QList<qint64>> m_partitionSteps;
};

} // namespace forebay::ui
