#pragma once

#include "kit/code_view.h"
#include "kit/table_failure.h"
#include "session/latest_request.h"

class QStackedWidget;

namespace forebay::ui {

// One dead letter: its payload with the fault marked, its history, and an editor for a copy to resubmit.
class LetterDetail : public QWidget
{
    Q_OBJECT

public:
    explicit LetterDetail(Session& session);

    // Unsaved edits stay for as long as it is the same letter.
    void show(const std::optional<protocol::DeadLetter>& letter, const QString& hint);
    void refresh();

Q_SIGNALS:
    void schemaWanted(const QString& version);
    void resubmitted();
    // Only if its letter is no longer shown: the editor says so otherwise.
    void resubmitFailed(const QString& why);

private:
    QWidget* makeViewer();
    QWidget* makeEditor();
    void load();
    void edit();
    void validate();
    void resubmit();
    void showVerdict(const client::Reply<protocol::Validation>& reply);
    void showRefusal(const std::optional<Failure>& failure, const protocol::Receipt& receipt);

    Session& m_session;
    LatestRequest m_payloadRequest;
    LatestRequest m_historyRequest;
    LatestRequest m_verdictRequest;
    protocol::DeadLetter m_letter; // with no id if none is shown
    QStackedWidget* m_panes;
    Label* m_hint = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap);
    Pill* m_state = new Pill;
    Label* m_reason = new Label({}, TextStyle::Heading, Tone::Plain, Label::Overflow::Elide);
    Label* m_detail = new Label({}, TextStyle::Body, Tone::Plain, Label::Overflow::Wrap);
    Label* m_origin = new Label({}, TextStyle::Caption, Tone::Muted, Label::Overflow::Elide);
    PayloadView* m_payload = new PayloadView("Payload");
    TableOf<protocol::LetterEvent>* m_history = nullptr;
    TableFailure* m_historyFailure = nullptr;
    QPushButton* m_schema = nullptr;
    QPushButton* m_edit = nullptr;
    QPushButton* m_copy = nullptr;
    CodeEdit* m_editor = new CodeEdit("Edited copy");
    Label* m_verdict = new Label({}, TextStyle::Body, Tone::Plain, Label::Overflow::Wrap);
    QPushButton* m_resubmit = nullptr;
};

} // namespace forebay::ui
