#pragma once

#include "pages/replay_watch.h"

class QSpinBox;

namespace forebay::ui {

// Repair, dry run and replay of dead letters that have been counted.
class ReplayPanel : public QWidget
{
    Q_OBJECT

public:
    explicit ReplayPanel(Session& session);

    // `sample` is one of them, to suggest a repair.
    void open(const protocol::LetterSelection& selection, qint64 count,
              const std::optional<protocol::DeadLetter>& sample);
    bool isBusy() const { return m_watch->isBusy(); }
    void refresh();

Q_SIGNALS:
    void closed();

private:
    void start(bool dryRun);

    Session& m_session;
    protocol::LetterSelection m_selection;
    Label* m_title = new Label({}, TextStyle::Heading, Tone::Plain, Label::Overflow::Elide);
    Label* m_advice = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap);
    QLineEdit* m_set = lineEdit("Set fields", "plan_version=v2, engine=postgresql");
    QLineEdit* m_remove = lineEdit("Remove fields", "Names, separated by commas");
    QSpinBox* m_rate;
    ReplayWatch* m_watch;
    QPushButton* m_dryRun;
    QPushButton* m_replay;
};

} // namespace forebay::ui
