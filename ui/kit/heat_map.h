#pragma once

#include <QWidget>

namespace forebay::ui {

// Partitions down, time across, and darker where there were more records.
class HeatMap : public QWidget
{
public:
    HeatMap();

    // Oldest first, each with a count for every partition, or empty if nothing is known of that time.
    void setSteps(const QList<QList<qint64>>& steps, int secondsEach);

protected:
    void paintEvent(QPaintEvent* event) override;
    bool event(QEvent* event) override;

private:
    QRectF plot() const;
    qsizetype columns() const;

    QList<QList<qint64>> m_steps;
    qsizetype m_partitions = 0;
    int m_secondsEach = 1;
};

} // namespace forebay::ui
