#include "kit/charts.h"

#include "kit/controls.h"
#include "kit/figures.h"

#include <QBarSet>
#include <QChartView>
#include <QGraphicsLayout>
#include <QStackedBarSeries>
#include <QValueAxis>

#include <cmath>

namespace forebay::ui {
namespace {

// Just above `highest`, and round when halved.
double roundTop(double highest)
{
    const double power = std::pow(10, std::floor(std::log10(std::max(highest, 1.0))));
    for (const double step : {1.0, 2.0, 3.0, 4.0, 6.0, 8.0}) {
        if (step * power >= std::max(highest * 1.08, 2.0) && std::fmod(step * power, 2) == 0)
            return step * power;
    }
    return highest * 1.08 > 10 * power ? 20 * power : 10 * power;
}

// A chart with no chrome, two labelled axes, and the theme's colours.
class BareChart : public QChartView
{
public:
    explicit BareChart(const QString& name)
    {
        setAccessibleName(name);
        setRenderHint(QPainter::Antialiasing);
        setFocusPolicy(Qt::NoFocus);
        setMinimumHeight(90);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        chart()->legend()->hide();
        chart()->setBackgroundVisible(false);
        chart()->layout()->setContentsMargins(0, 0, 0, 0);
        chart()->addAxis(m_across, Qt::AlignBottom);
        chart()->addAxis(m_upward, Qt::AlignLeft);
        for (QValueAxis* axis : {m_across, m_upward}) {
            axis->setLineVisible(false);
            // Qt Charts' labels are HTML, and it elides or moves them as it likes; ours are drawn in the foreground.
            axis->setLabelsVisible(false);
            axis->setGridLineVisible(false); // it lays them out for its own plot area, not for ours
        }
    }

protected:
    using AxisTicks = QList<std::pair<double, QString>>;

    void add(QAbstractSeries* series)
    {
        chart()->addSeries(series);
        series->attachAxis(m_across);
        series->attachAxis(m_upward);
    }

    void setScales(double left, double right, AxisTicks marks, double highest)
    {
        m_marks = std::move(marks);
        m_across->setRange(left, right);
        m_upward->setRange(0, roundTop(highest));
        viewport()->update();
    }

    QPointF placeOf(double x, double y) const
    {
        const QRectF plot = chart()->plotArea();
        return {plot.left() + plot.width() * (x - m_across->min()) / (m_across->max() - m_across->min()),
                plot.bottom() - plot.height() * y / m_upward->max()};
    }

    virtual void recolour() {}

    void changeEvent(QEvent* event) override
    {
        QChartView::changeEvent(event);
        if (event->type() == QEvent::PaletteChange)
            recolour();
    }

    void resizeEvent(QResizeEvent* event) override
    {
        QChartView::resizeEvent(event);
        const QFontMetrics metrics(theme::font(TextStyle::Caption));
        chart()->setPlotArea(QRectF(viewport()->rect().adjusted(metrics.horizontalAdvance("000k") + space::small,
                                                                space::small, -2, -metrics.height() - space::tight)));
    }

    void drawBackground(QPainter* painter, const QRectF& /*exposed*/) override
    {
        painter->setPen(theme::color(ColorRole::Border));
        for (const double value : {0.0, m_upward->max() / 2, m_upward->max()})
            painter->drawLine(placeOf(m_across->min(), value), placeOf(m_across->max(), value));
    }

    void drawForeground(QPainter* painter, const QRectF& /*exposed*/) override
    {
        const QRectF plot = chart()->plotArea();
        painter->setFont(theme::font(TextStyle::Caption));
        painter->setPen(theme::color(Tone::Muted));
        const QFontMetricsF metrics(painter->font());
        for (const double value : {0.0, m_upward->max() / 2, m_upward->max()})
            painter->drawText(
                QRectF(0, placeOf(0, value).y() - space::medium, plot.left() - space::small + 2, 2 * space::medium),
                Qt::AlignRight | Qt::AlignVCenter, shortCount(value));
        for (const auto& [x, text] : std::as_const(m_marks)) {
            const double width = metrics.horizontalAdvance(text);
            const double left =
                std::clamp(placeOf(x, 0).x() - width / 2, plot.left(), std::max(plot.left(), plot.right() - width));
            painter->drawText(QPointF(left, plot.bottom() + space::tight + metrics.ascent()), text);
        }
    }

private:
    QValueAxis* m_across = new QValueAxis;
    QValueAxis* m_upward = new QValueAxis;
    AxisTicks m_marks;
};

// A flat stretch needs only its two ends, which also makes an idle chart the same from one second to the next.
QList<QPointF> withoutFlatMiddles(const QList<QPointF>& points)
{
    QList<QPointF> kept;
    for (qsizetype i = 0; i < points.size(); ++i) {
        if (i == 0 || i + 1 == points.size() || points[i].y() != points[i - 1].y() ||
            points[i].y() != points[i + 1].y())
            kept += points[i];
    }
    return kept;
}

QList<QPolygonF> measuredStretchesOf(const QList<QPointF>& points, int spanSeconds)
{
    const double gap = 2.5 * std::max(1, spanSeconds / 150);
    QList<QPolygonF> stretches;
    for (const QPointF& point : points) {
        if (stretches.isEmpty() || point.x() - stretches.back().back().x() > gap)
            stretches.emplace_back();
        stretches.back() += point;
    }
    std::ranges::transform(stretches, stretches.begin(), withoutFlatMiddles);
    return stretches;
}

// "10:02 UTC", or with more `digits` "10:02:33 UTC".
QString clockTimeOf(Timestamp time, int digits = 5)
{
    return formatTime(time).mid(11, digits) + " UTC";
}

} // namespace

class TimeChart::View final : public BareChart
{
public:
    View(const QString& name, const QList<Line>& lines, FormatValue format)
        : BareChart(name), m_lines(lines), m_format(std::move(format))
    {
        setMouseTracking(true);
    }

    void setData(const Points& points, const Frame& frame, double limit, const QString& limitName)
    {
        m_points = points;
        m_end = frame.end;
        const int span = frame.spanSeconds;
        const QString start = m_end == Timestamp() ? QString() : clockTimeOf(m_end - std::chrono::seconds(span));
        QList<QList<QPolygonF>> drawn;
        double highest = limit;
        for (const QList<QPointF>& line : points) {
            drawn += measuredStretchesOf(line, span);
            for (const QPointF& point : line)
                highest = std::max(highest, point.y());
        }
        if (std::tie(drawn, span, limit, start, frame.bands) == std::tie(m_drawn, m_span, m_limit, m_start, m_bands))
            return;
        std::tie(m_drawn, m_span, m_limit, m_limitName, m_start, m_bands) =
            std::tie(drawn, span, limit, limitName, start, frame.bands);
        setScales(-span, 0, {{-span, start}, {0, "now"}}, highest);
    }

    QStringList readingsAt(double seconds) const
    {
        QStringList snapshot;
        for (qsizetype i = 0; i < m_points.size(); ++i) {
            const auto nearest = std::ranges::min_element(
                m_points[i], {}, [&](const QPointF& point) { return std::abs(point.x() - seconds); });
            if (nearest != m_points[i].end() && std::abs(nearest->x() - seconds) <= std::max(1.0, m_span / 50.0))
                snapshot += m_lines[i].name + ": " + m_format(nearest->y());
        }
        return snapshot;
    }

protected:
    void drawBackground(QPainter* painter, const QRectF& exposed) override
    {
        const QRectF plot = chart()->plotArea();
        for (const auto& [from, to] : std::as_const(m_bands))
            painter->fillRect(QRectF(QPointF(placeOf(from, 0).x(), plot.top()), placeOf(to, 0)),
                              theme::tint(Tone::Danger, 0.1F));
        BareChart::drawBackground(painter, exposed);
        for (qsizetype i = 0; i < m_drawn.size(); ++i) {
            for (const QPolygonF& stretch : std::as_const(m_drawn[i]))
                drawStretch(*painter, stretch, m_lines[i].tone, i == 0);
        }
    }

    void mouseMoveEvent(QMouseEvent* event) override
    {
        m_pointer =
            chart()->plotArea().contains(event->position()) ? std::optional(event->position().x()) : std::nullopt;
        viewport()->update();
    }

    void leaveEvent(QEvent* /*event*/) override
    {
        m_pointer.reset();
        viewport()->update();
    }

    void drawForeground(QPainter* painter, const QRectF& exposed) override
    {
        BareChart::drawForeground(painter, exposed);
        const QRectF plot = chart()->plotArea();
        if (m_limit > 0) {
            const double y = placeOf(0, m_limit).y();
            painter->setPen(QPen(theme::tint(Tone::Danger, 0.7F), 1, Qt::DashLine));
            painter->drawLine(QLineF(plot.left(), y, plot.right(), y));
            painter->setPen(theme::color(Tone::Muted));
            const bool hasRoomBelow = plot.bottom() - y > 2 * space::medium;
            painter->drawText(QPointF(plot.left() + space::tight,
                                      hasRoomBelow ? y + painter->fontMetrics().height() : y - space::tight),
                              m_limitName);
        }
        if (m_pointer)
            drawReadings(*painter, plot, *m_pointer);
    }

private:
    void drawStretch(QPainter& painter, const QPolygonF& stretch, Tone tone, bool isFilled) const
    {
        QPolygonF line;
        for (const QPointF& point : stretch)
            line += placeOf(point.x(), point.y());
        if (isFilled) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(theme::tint(tone, 0.12F));
            painter.drawPolygon(QPolygonF(line) << placeOf(stretch.back().x(), 0) << placeOf(stretch.front().x(), 0));
        }
        painter.setPen(
            QPen(theme::color(tone), line.size() == 1 ? 3 : 1.5, Qt::SolidLine, Qt::RoundCap, Qt::BevelJoin));
        if (line.size() == 1)
            painter.drawPoint(line[0]);
        else
            painter.drawPolyline(line);
    }

    void drawReadings(QPainter& painter, const QRectF& plot, double x) const
    {
        const double seconds = std::round(m_span * (x - plot.right()) / plot.width());
        const QString text =
            (QStringList{clockTimeOf(m_end + std::chrono::seconds(qint64(seconds)), 8)} + readingsAt(seconds))
                .join('\n');
        QRectF box = QRectF(painter.fontMetrics().boundingRect(plot.toRect(), 0, text))
                         .adjusted(0, 0, 2 * space::small, space::small);
        box.moveTopLeft(
            {x + space::small + box.width() < plot.right() ? x + space::small : x - space::small - box.width(),
             plot.top()});
        painter.setPen(theme::color(ColorRole::Outline));
        painter.drawLine(QLineF(x, plot.top(), x, plot.bottom()));
        painter.setBrush(theme::color(ColorRole::Surface));
        painter.drawRoundedRect(box, space::tight, space::tight);
        painter.setPen(theme::color(Tone::Plain));
        painter.drawText(box.adjusted(space::small, space::tight, 0, 0), text);
    }

    QList<Line> m_lines;
    FormatValue m_format;
    Points m_points;
    QList<QList<QPolygonF>> m_drawn;
    Timestamp m_end;
    QString m_start;
    QList<std::pair<double, double>> m_bands;
    int m_span = 0;
    double m_limit = 0;
    QString m_limitName;
    std::optional<double> m_pointer;
};

TimeChart::TimeChart(const QString& name, const QList<Line>& lines, FormatValue format)
    : m_view(new View(name + " chart", lines, std::move(format)))
{
    setAccessibleName(name);
    setLayout(column({m_view}));
    setData(Points(lines.size()), {});
}

void TimeChart::setData(const Points& points, const Frame& frame, double limit, const QString& limitName)
{
    m_view->setData(points, frame, limit, limitName);
}

QStringList TimeChart::readingsAt(double seconds) const
{
    return m_view->readingsAt(seconds);
}

class BarChart::View final : public BareChart
{
public:
    explicit View(const QString& name) : BareChart(name)
    {
        auto* series = new QStackedBarSeries;
        series->append({m_usual, m_high});
        series->setBarWidth(0.7);
        add(series);
        View::recolour();
    }

    void setData(const QList<double>& values, double threshold)
    {
        if (std::exchange(m_values, values) == values)
            return;
        QList<double> usual;
        QList<double> high;
        AxisTicks marks;
        for (qsizetype i = 0; i < values.size(); ++i) {
            usual += values[i] > threshold ? 0 : values[i];
            high += values[i] - usual.back();
            if (i % ((values.size() + 15) / 16) == 0)
                marks.emplace_back(double(i), QString::number(i));
        }
        for (const auto& [set, heights] : {std::pair{m_usual, usual}, {m_high, high}}) {
            set->remove(0, set->count());
            set->append(heights);
        }
        setScales(-0.5, double(values.size()) - 0.5, marks, values.isEmpty() ? 0 : std::ranges::max(values));
    }

protected:
    void recolour() override
    {
        for (const auto& [set, tone] : {std::pair{m_usual, Tone::Accent}, {m_high, Tone::Warning}}) {
            set->setPen(Qt::NoPen);
            set->setBrush(theme::tint(tone, 0.8F));
        }
    }

private:
    QBarSet* m_usual = new QBarSet({});
    QBarSet* m_high = new QBarSet({});
    QList<double> m_values;
};

BarChart::BarChart(const QString& name) : m_view(new View(name))
{
    setLayout(column({m_view}));
}

void BarChart::setData(const QList<double>& values, double threshold)
{
    m_view->setData(values, threshold);
}

} // namespace forebay::ui
