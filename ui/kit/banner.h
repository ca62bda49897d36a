#pragma once

#include "kit/controls.h"

namespace forebay::ui {

// A message that stays for as long as it is true, with at most one thing to do about it. Hidden until it has one.
class Banner : public QWidget
{
public:
    struct Message
    {
        Tone tone = Tone::Accent;
        QString headline;
        QString detail;
        QString actionText;
        std::function<void()> action;
    };

    explicit Banner(bool dismissible = false);

    void show(const Message& message);
    QString text() const { return isHidden() ? QString() : (m_headline->text() + ' ' + m_detail->text()).trimmed(); }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Tone m_tone = Tone::Accent;
    Label* m_headline;
    Label* m_detail;
    QPushButton* m_button;
    std::function<void()> m_action;
};

} // namespace forebay::ui
