#include "pages/record_view.h"

#include "base/format.h"
#include "base/limits.h"

namespace forebay::ui {
namespace {

// A value comes as base64 in JSON, which has to be parsed here.
constexpr qint64 browsedValueBytes = MiB;

QString headersOf(const protocol::TopicRecord& record)
{
    QStringList lines;
    for (const auto& [name, value] : record.headers)
        lines += escapeControls(name + ": " + elided(value, 200));
    if (record.size > browsedValueBytes)
        lines += "Only the first MiB is fetched; `forebay consume` prints it all.";
    return lines.join('\n');
}

} // namespace

RecordView::RecordView(Session& session)
    : m_request(session),
      m_plan(new PlanView("Record value")),
      m_headers(new Label({}, TextStyle::Mono, Tone::Muted, Label::Overflow::Wrap)),
      m_showHeaders(button({.text = "Headers", .style = ButtonStyle::Quiet},
                           [this] { m_headers->setVisible(m_showHeaders->isChecked()); }))
{
    m_showHeaders->setCheckable(true);
    setLayout(column({Grow{m_plan}, m_headers, row({m_showHeaders, Stretch{}})}, space::tight));
    showMessage({});
}

void RecordView::showMessage(const QString& message)
{
    m_request.abandon();
    m_headers->hide();
    m_showHeaders->hide();
    m_plan->showMessage(message);
}

void RecordView::fetch(const QString& topic, int partition, qint64 offset)
{
    showMessage("Loading…");
    const protocol::RecordQuery query{.offset = offset, .limit = 1, .valueBytes = browsedValueBytes};
    m_request.send(client::readRecords(topic, partition, query),
                   [this, offset](const client::Reply<protocol::RecordPage>& reply) {
                       const std::vector<protocol::TopicRecord>& found = reply.value.items;
                       if (reply.failure)
                           return showMessage(reply.failure->message());
                       if (found.empty() || found.front().offset != offset)
                           return showMessage("This record is no longer on the topic.");
                       m_plan->show(found.front().valueBase64.bytes);
                       m_headers->show(headersOf(found.front()), Tone::Muted);
                       m_headers->setVisible(m_showHeaders->isChecked() || found.front().size > browsedValueBytes);
                       m_showHeaders->show();
                   });
}

} // namespace forebay::ui
