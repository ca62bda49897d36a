#include "base/format.h"
#include "kit/cells.h"
#include "pages/pages.h"
#include "pages/remote_list.h"

#include <QApplication>
#include <QClipboard>

namespace forebay::ui {
namespace {

using protocol::Incident;

QString inUtc(Timestamp time)
{
    return formatTime(time).left(19).replace('T', ' ');
}

double secondsOf(const Incident& incident)
{
    return std::max(0.0, toSeconds(incident.endedAt.value_or(wallClock()) - incident.startedAt));
}

QString reportOf(const Incident& incident)
{
    const QString end = incident.endedAt ? "to " + inUtc(*incident.endedAt) + " UTC" : QString("UTC, still open");
    return QString("%1 on %2: from %3 %4 (%5).\n%6\n%7")
        .arg(incident.name, incident.gatewayId, inUtc(incident.startedAt), end, formatDuration(secondsOf(incident)),
             incident.summary, costInWords(incident));
}

Columns<Incident> incidentColumns()
{
    using Kind = Column::Kind;
    const auto state = [](const Incident& incident) {
        const Tone tone = incident.severity == protocol::Severity::Page ? Tone::Danger : Tone::Warning;
        return incident.endedAt ? Cell{"Ended", Tone::Muted} : Cell{"Open", tone};
    };
    return {{"State", 7, Kind::Pill, state},
            {"Began, UTC", 20, Kind::Mono, [](const Incident& incident) { return Cell{inUtc(incident.startedAt)}; }},
            {"Lasted", 10, Kind::Number,
             [](const Incident& incident) { return Cell{formatDuration(secondsOf(incident))}; }},
            cells::textColumn("What happened", 0, &Incident::summary),
            cells::countColumn("Refused", 8, &Incident::refused),
            cells::countColumn("Lost", 6, &Incident::lost)};
}

class IncidentsPage final : public Page
{
public:
    explicit IncidentsPage(Session& gateway) : Page(gateway, "Incidents", Permission::ReadGateway)
    {
        m_report->setAccessibleName("Incident report");
        setHeader(row({}), row({m_test}));
        setBody(
            column({Grow{tableCard(m_incidents)}, card(row({Grow{m_report}, m_copy}, space::medium))}, space::medium));
        connect(&m_incidents->table(), &Table::selectedItemChanged, this, [this] { showReport(); });
        connect(m_incidents, &RemoteList::loaded, this, [this] { showReport(); });
    }

protected:
    void refresh() override
    {
        m_incidents->setSource(std::bind_front(client::listIncidents, protocol::IncidentFilter()),
                               {"No incidents", "An outage or a missed objective is listed here, with what it cost."});
        m_incidents->refresh();
        enableUnless(m_test, session().denialReason(Permission::OperateGateway));
    }

private:
    // Of the chosen one, or else the newest.
    void showReport()
    {
        std::optional<Incident> shown = m_incidents->table().selectedItem();
        if (!shown && !m_incidents->list().items.empty())
            shown = m_incidents->list().items.front();
        m_report->show(shown ? escapeControls(reportOf(*shown), LineBreaks::Keep) : QString(), Tone::Plain);
        m_copy->setEnabled(shown.has_value());
    }

    void sendTestAlert()
    {
        act(client::testAlert(), [this](const protocol::TestAlertReceipt&) {
            notice().show({Tone::Good, "A test alert is on its way.", {}, "See how it fares", [this] {
                               Q_EMIT linkFollowed({PageId::Callbacks, protocol::CallbackFilter()});
                           }});
        });
    }

    using IncidentList = RemoteListOf<protocol::List<Incident>>;
    IncidentList* m_incidents = new IncidentList(session(), "Incident list", incidentColumns(), &Incident::id);
    Label* m_report = new Label({}, TextStyle::Body, Tone::Plain, Label::Overflow::Wrap);
    QPushButton* m_copy =
        button({"Copy as text", "copy"}, [this] { QApplication::clipboard()->setText(m_report->text()); });
    QPushButton* m_test = button({"Send a test alert", "send"}, [this] { sendTestAlert(); });
};

} // namespace

Page* makeIncidentsPage(Session& session)
{
    return new IncidentsPage(session);
}

} // namespace forebay::ui
