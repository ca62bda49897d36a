// The console's charts. Qt Charts stays behind these, because Qt has deprecated it.
#pragma once

#include "base/clock.h"
#include "kit/theme.h"

#include <QWidget>

namespace forebay::ui {

using FormatValue = std::function<QString(double)>;

// Lines over the last minutes, broken where nothing was measured, with the values at the pointer shown on hover.
class TimeChart : public QWidget
{
public:
    struct Line
    {
        QString name;
        Tone tone = Tone::Accent;
    };

    // Seconds before now, as negative numbers, against values. One list for each line.
    using Points = QList<QList<QPointF>>;

    struct Frame
    {
        // The time of the point at 0.
        Timestamp end;
        int spanSeconds = 60;
        // Incidents, from and to, in the seconds of Points.
        QList<std::pair<double, double>> bands;
    };

    TimeChart(const QString& name, const QList<Line>& lines, FormatValue format);

    // `limit` is drawn dashed, unless it is 0. Nothing is repainted if nothing would look different.
    void setData(const Points& points, const Frame& frame, double limit = 0, const QString& limitName = {});
    // What hovering at a time would show.
    QStringList readingsAt(double seconds) const;

private:
    class View;
    View* m_view;
};

// One bar for each partition, those over `threshold` in the colour of a warning.
class BarChart : public QWidget
{
public:
    explicit BarChart(const QString& name);

    void setData(const QList<double>& values, double threshold);

private:
    class View;
    View* m_view;
};

} // namespace forebay::ui
