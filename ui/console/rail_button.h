#pragma once

#include "kit/theme.h"

#include <QAbstractButton>

namespace forebay::ui {

// A page's entry in the navigation rail.
class RailButton : public QAbstractButton
{
public:
    RailButton(const QString& title, QString icon);

    // Nothing is shown for 0.
    void setBadge(qint64 count, Tone tone);
    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString m_icon;
    QString m_badge;
    Tone m_badgeTone = Tone::Muted;
};

} // namespace forebay::ui
