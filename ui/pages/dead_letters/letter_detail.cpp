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
    m_history =
        new Table("History",
                  {cells::columnOf("When", 10, Column::Kind::Text, "created_at", cells::age),
                   cells::columnOf("Event", 11, Column::Kind::Text, "event",
                                   [](const QJsonValue& event) { return Cell{cells::inWords(event.toString())}; }),
                   cells::textColumn("By", 10, "actor"), cells::textColumn("Detail", 0, "detail")},
                  {});
    m_historyFailure = new TableFailure(*m_history);
    auto* tabs = new Tabs("Dead letter views",
                          {{"Payload", m_payload}, {"History", widgetOf(column({Grow{m_history}, m_historyFailure}))}});
    m_schema = button({"Open in Schemas", "schemas", ButtonStyle::Quiet},
                      [this] { Q_EMIT schemaWanted(m_letter.value("plan_version").toString()); });
    m_edit = button({"Edit", "edit", ButtonStyle::Quiet, "Ctrl+E"}, [this] { edit(); });
    m_copy = button({"Copy", "copy", ButtonStyle::Quiet, {}, "Copy the payload"},
                    [this] { QApplication::clipboard()->setText(QString::fromUtf8(m_payload->payload())); });
    return widgetOf(column({row({Grow{m_reason}, m_schema, m_state}), m_detail, m_origin,
                            row({tabs->bar(), Stretch{}, m_copy, m_edit}, 0), Grow{tabs}},
                           space::tight));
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
    return widgetOf(column(
        {row({new Label("Edit a copy", TextStyle::Heading), Stretch{},
              button({.text = "Cancel", .name = "Cancel the edit"}, [this] { m_panes->setCurrentIndex(Viewer); }),
              m_resubmit}),
         m_verdict, Grow{m_editor}}));
}

void LetterDetail::show(const QJsonObject& letter, const QString& hint)
{
    m_hint->show(hint, Tone::Muted);
    const QJsonObject before = std::exchange(m_letter, letter);
    if (letter.isEmpty()) {
        m_payloadRequest.abandon();
        m_payload->show({});
        m_panes->setCurrentIndex(Hint);
        return;
    }
    const Cell state = cells::state(letter["state"]);
    m_state->show(state.text, state.tone);
    m_reason->show(letter["reason"].toString(), Tone::Plain);
    m_detail->show(escapeControls(letter["detail"].toString()), Tone::Plain);
    m_origin->show("From " + letter["source"].toString() + " at " + cells::text(letter["peer_address"]).text +
                       ", tenant " + letter["tenant_id"].toString() + "; fault at byte " +
                       formatCount(letter["position"].toInteger()),
                   Tone::Muted);
    if (before["id"] != letter["id"]) {
        m_panes->setCurrentIndex(Viewer);
        m_history->setRows(QJsonArray());
        m_history->setEmptyState("Loading…", {}, Tone::Muted);
    }
    if (before != letter)
        load();
    refresh();
}

void LetterDetail::load()
{
    m_historyFailure->hide();
    m_historyRequest.ask(client::Request::get(path()), [this](const client::Reply& reply) {
        if (reply.failure) {
            m_historyFailure->report(reply.failure->message());
            return;
        }
        m_history->setEmptyState({});
        m_history->setRows(reply.json().value("history").toArray());
    });
    const bool mayRead = m_session.roleForbids(Permission::Operate).isEmpty();
    m_payload->showMessage(mayRead ? "Loading…" : "Payloads hold plans, which this token may not read.");
    if (!mayRead)
        return;
    m_payloadRequest.ask(client::Request::get(path() + "/payload"), [this](const client::Reply& reply) {
        if (reply.failure)
            m_payload->showMessage(reply.failure->message());
        else
            m_payload->show(reply.body, m_letter.value("position").toInteger());
        refresh();
    });
}

void LetterDetail::refresh()
{
    const qsizetype size = m_payload->payload().size();
    const QString tooLarge = size > editableBytes ? "It is too large to edit here. Replay it with a field set, or use "
                                                    "`forebay dlq show --payload` and `forebay dlq replay --edited`."
                                                  : "";
    const QString forbidden = m_session.forbids(Permission::Operate);
    offer(m_edit, forbidden.isEmpty() ? tooLarge : forbidden, size > 0 && m_letter.value("state") == "open");
    offer(m_copy, {}, size > 0);
    offer(m_schema, m_session.roleForbids(Permission::ReadGateway));
    m_schema->setVisible(m_letter.value("reason") == "unknown_plan_version");
    m_history->rows().refreshCells();
}

void LetterDetail::edit()
{
    m_panes->setCurrentIndex(Editor);
    m_verdict->show("Checking…", Tone::Muted);
    m_editor->setJson(m_payload->payload(), m_letter.value("position").toInteger());
    m_editor->setFocus();
}

void LetterDetail::validate()
{
    m_verdictRequest.ask({"POST", "plans:validate", {}, m_editor->bytes()},
                         [this](const client::Reply& reply) { showVerdict(reply); });
}

void LetterDetail::showVerdict(const client::Reply& reply)
{
    const QJsonObject verdict = reply.json();
    const QJsonValue rejection = verdict["rejections"][0];
    const QByteArray text = m_editor->bytes();
    const bool passes = !reply.failure && verdict["accepted"] == 1 && verdict["rejected"] == 0;
    m_editor->markByte(rejection["index"] == 0
                           ? (trimmed(view(text)).data() - text.constData()) + rejection["position"].toInteger()
                           : -1);
    m_verdict->show(passes ? "This would be accepted, on partition " +
                                 QString::number(verdict["records"][0]["partition"].toInt()) + "."
                    : reply.failure        ? reply.failure->message()
                    : rejection.isObject() ? "Still rejected: " + escapeControls(rejection["detail"].toString())
                                           : "This must be one envelope.",
                    passes ? Tone::Good : Tone::Danger);
    offer(m_resubmit, m_session.forbids(Permission::Operate), passes);
}

void LetterDetail::resubmit()
{
    m_resubmit->setEnabled(false);
    // The indentation was ours, unless the original had its own.
    const QByteArray copy = m_payload->payload().contains('\n') ? m_editor->bytes() : minified(view(m_editor->bytes()));
    m_session.api().send(
        {"POST", path() + ":resubmit", {}, copy}, this, [this, sentFor = path()](const client::Reply& reply) {
            const bool isShown = sentFor == path();
            if (!reply.failure && reply.json().value("accepted") == 1) {
                if (isShown)
                    m_panes->setCurrentIndex(Viewer);
                Q_EMIT resubmitted();
            } else if (isShown) {
                showVerdict(reply);
                m_resubmit->setEnabled(reply.failure && reply.failure->worthRetrying());
            } else {
                Q_EMIT resubmitFailed(reply.failure ? reply.failure->message()
                                                    : reply.json().value("rejections")[0]["detail"].toString());
            }
        });
}

} // namespace forebay::ui
