#include "pages/dead_letters/letter_detail.h"

#include "base/bytes.h"
#include "base/format.h"
#include "kit/cells.h"
#include "kit/tabs.h"
#include "scan/json_text.h"

#include <QApplication>
#include <QClipboard>

namespace forebay::ui {
namespace {

enum Pane { Hint, Viewer, Editor };

constexpr qsizetype editableBytes = 2 * CodeEdit::comfortableBytes;

Columns<protocol::LetterEvent> historyColumns()
{
    using protocol::LetterEvent;
    return {cells::ageColumn("When", 10, &LetterEvent::createdAt),
            {"Event", 11, Column::Kind::Text,
             [](const LetterEvent& event) { return Cell{cells::inWords(nameOf(event.event))}; }},
            cells::textColumn("By", 10, &LetterEvent::actor),
            cells::textColumn("Detail", 0, &LetterEvent::detail)};
}

QString whyRefused(const std::optional<Failure>& failure, const protocol::Receipt& receipt)
{
    if (failure)
        return failure->message();
    return receipt.rejections.empty() ? "This must be one envelope."
                                      : "Still rejected: " + escapeControls(receipt.rejections.front().detail);
}

} // namespace

LetterDetail::LetterDetail(Session& session)
    : m_session(session),
      m_payloadRequest(session),
      m_historyRequest(session),
      m_verdictRequest(session),
      m_panes(new QStackedWidget)
{
    m_hint->setAlignment(Qt::AlignCenter);
    m_panes->addWidget(m_hint);
    m_panes->addWidget(makeViewer());
    m_panes->addWidget(makeEditor());
    setLayout(column({m_panes}));
}

QWidget* LetterDetail::makeViewer()
{
    m_detail->setAccessibleName("Detail");
    m_history = new TableOf<protocol::LetterEvent>("History", historyColumns());
    m_historyFailure = new TableFailure(*m_history);
    QWidget* history = widgetOf(column({Grow{m_history}, m_historyFailure}));
    auto* tabs = new Tabs("Dead letter views", {{"Payload", m_payload}, {"History", history}});
    m_schema = button({"Open in Schemas", "schemas", ButtonStyle::Quiet},
                      [this] { Q_EMIT schemaWanted(m_letter.planVersion.value_or("")); });
    m_edit = button({"Edit", "edit", ButtonStyle::Quiet, "Ctrl+E"}, [this] { edit(); });
    m_copy = button({"Copy", "copy", ButtonStyle::Quiet, {}, "Copy the payload"},
                    [this] { QApplication::clipboard()->setText(QString::fromUtf8(m_payload->payload())); });
    QBoxLayout* header = row({Grow{m_reason}, m_schema, m_state});
    QBoxLayout* toolbar = row({tabs->bar(), Stretch{}, m_copy, m_edit}, 0);
    return widgetOf(column({header, m_detail, m_origin, toolbar, Grow{tabs}}, space::tight));
}

QWidget* LetterDetail::makeEditor()
{
    m_verdict->setAccessibleName("Verdict on the copy");
    m_resubmit = button({"Resubmit", "send", ButtonStyle::Primary, "Ctrl+Return"}, [this] { resubmit(); });
    connect(m_editor, &CodeEdit::textChanged, this, [this, validateSoon = afterPause(this, [this] { validate(); })] {
        m_verdictRequest.abandon();
        m_resubmit->setEnabled(false);
        validateSoon();
    });
    QPushButton* cancel =
        button({.text = "Cancel", .name = "Cancel the edit"}, [this] { m_panes->setCurrentIndex(Viewer); });
    QBoxLayout* header = row({new Label("Edit a copy", TextStyle::Heading), Stretch{}, cancel, m_resubmit});
    return widgetOf(column({header, m_verdict, Grow{m_editor}}));
}

void LetterDetail::show(const std::optional<protocol::DeadLetter>& letter, const QString& hint)
{
    m_hint->show(hint, Tone::Muted);
    const protocol::DeadLetter before = std::exchange(m_letter, letter.value_or(protocol::DeadLetter()));
    if (!letter) {
        m_payloadRequest.abandon();
        m_payload->show({});
        m_panes->setCurrentIndex(Hint);
        return;
    }
    const Cell state = cells::state(letter->state);
    m_state->show(state.text, state.tone);
    m_reason->show(nameOf(letter->reason), Tone::Plain);
    m_detail->show(escapeControls(letter->detail), Tone::Plain);
    m_origin->show("From " + letter->source + " at " + cells::text(letter->peerAddress).text + ", tenant " +
                       letter->tenantId + "; fault at byte " + formatCount(letter->position),
                   Tone::Muted);
    if (before.id != letter->id) {
        m_panes->setCurrentIndex(Viewer);
        m_history->setItems({});
        m_history->setEmptyState("Loading…", {}, Tone::Muted);
    }
    if (before != m_letter)
        load();
    refresh();
}

void LetterDetail::load()
{
    m_historyFailure->hide();
    m_historyRequest.send(client::readDeadLetter(m_letter.id), [this](const auto& reply) {
        if (reply.failure) {
            m_historyFailure->report(reply.failure->message());
            return;
        }
        m_history->setEmptyState({});
        m_history->setItems(reply.value.history);
    });
    const bool mayRead = m_session.roleDenialReason(Permission::Operate).isEmpty();
    m_payload->showMessage(mayRead ? "Loading…" : "Payloads hold plans, which this token may not read.");
    if (!mayRead)
        return;
    m_payloadRequest.send(client::readPayload(m_letter.id), [this](const client::RawReply& reply) {
        if (reply.failure)
            m_payload->showMessage(reply.failure->message());
        else
            m_payload->show(reply.body, m_letter.position);
        refresh();
    });
}

void LetterDetail::refresh()
{
    const qsizetype size = m_payload->payload().size();
    const QString tooLarge = size > editableBytes ? "It is too large to edit here. Replay it with a field set, or use "
                                                    "`forebay dlq show --payload` and `forebay dlq replay --edited`."
                                                  : "";
    const QString forbidden = m_session.denialReason(Permission::Operate);
    enableUnless(m_edit, forbidden.isEmpty() ? tooLarge : forbidden,
                 size > 0 && m_letter.state == protocol::LetterState::Open);
    enableUnless(m_copy, {}, size > 0);
    enableUnless(m_schema, m_session.roleDenialReason(Permission::ReadGateway));
    m_schema->setVisible(m_letter.reason == Reason::UnknownPlanVersion);
    m_history->refreshCells();
}

void LetterDetail::edit()
{
    m_panes->setCurrentIndex(Editor);
    m_verdict->show("Checking…", Tone::Muted);
    m_editor->setJson(m_payload->payload(), m_letter.position);
    m_editor->setFocus();
}

void LetterDetail::validate()
{
    m_verdictRequest.send(client::validatePlans(m_editor->bytes()), std::bind_front(&LetterDetail::showVerdict, this));
}

void LetterDetail::showVerdict(const client::Reply<protocol::Validation>& reply)
{
    const std::vector<protocol::ValidatedRecord>& records = reply.value.records;
    const bool passes = records.size() == 1 && records.front().partition;
    if (passes) {
        m_editor->markByte(-1);
        m_verdict->show("This would be accepted, on partition " + QString::number(*records.front().partition) + ".",
                        Tone::Good);
    } else {
        showRefusal(reply.failure, reply.value);
    }
    enableUnless(m_resubmit, m_session.denialReason(Permission::Operate), passes);
}

void LetterDetail::showRefusal(const std::optional<Failure>& failure, const protocol::Receipt& receipt)
{
    const QByteArray text = m_editor->bytes();
    const qint64 leadingSpace = trimmed(view(text)).data() - text.constData();
    const bool isInFirstRecord = !receipt.rejections.empty() && receipt.rejections.front().index == 0;
    m_editor->markByte(isInFirstRecord ? leadingSpace + receipt.rejections.front().position : -1);
    m_verdict->show(whyRefused(failure, receipt), Tone::Danger);
}

void LetterDetail::resubmit()
{
    m_resubmit->setEnabled(false);
    // The indentation was ours, unless the original had its own.
    const QByteArray copy = m_payload->payload().contains('\n') ? m_editor->bytes() : minified(view(m_editor->bytes()));
    const auto onReply = [this, id = m_letter.id](const client::Reply<protocol::Receipt>& reply) {
        const bool isShown = id == m_letter.id;
        if (reply.value.accepted == 1) {
            if (isShown)
                m_panes->setCurrentIndex(Viewer);
            Q_EMIT resubmitted();
        } else if (isShown) {
            showRefusal(reply.failure, reply.value);
            m_resubmit->setEnabled(reply.failure && reply.failure->worthRetrying());
        } else {
            Q_EMIT resubmitFailed(whyRefused(reply.failure, reply.value));
        }
    };
    m_session.api().send(client::resubmitDeadLetter(m_letter.id, copy), this, onReply);
}

} // namespace forebay::ui
