#include "base/format.h"
#include "kit/cells.h"
#include "kit/charts.h"
#include "pages/health.h"
#include "pages/pages.h"
#include "session/latest_request.h"

#include <QButtonGroup>
#include <QPainter>
#include <QScrollArea>
#include <QSettings>

namespace forebay::ui {
namespace {

using client::Alert;
using protocol::Action;
using protocol::GatewayStatus;
using Series = Timeline::Series;
using Summary = Timeline::Summary;

constexpr int alertsAtFirst = 2;

// One step of the way from the agents to the consumers.
class StageCard
{
public:
    explicit StageCard(const QString& name)
    {
        QBoxLayout* header = row({new Label(name, TextStyle::Body, Tone::Muted), Stretch{}, m_state});
        m_widget = card(column({header, m_figure, m_note}, 2));
        m_figure->setAccessibleName(name + " figure");
        m_state->setAccessibleName(name + " state");
        m_widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    }

    QWidget* widget() const { return m_widget; }

    void show(const QString& figure, const QString& note, const QString& state, Tone tone, bool isStale) const
    {
        m_figure->show(figure, isStale ? Tone::Muted : Tone::Plain);
        m_note->show(note, Tone::Muted);
        m_state->show(isStale ? "Stale" : state, isStale ? Tone::Muted : tone);
    }

private:
    Pill* m_state = new Pill;
    Label* m_figure = new Label("–", TextStyle::Figure, Tone::Plain, Label::Overflow::Elide);
    Label* m_note = new Label({}, TextStyle::Caption, Tone::Muted, Label::Overflow::Elide);
    QWidget* m_widget;
};

class Arrow final : public QWidget
{
public:
    Arrow() { setFixedWidth(space::margin); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override
    {
        QPainter painter(this);
        theme::icon("next", Tone::Muted)
            .paint(&painter, QRect(2, (height() - space::medium) / 2, space::medium, space::medium));
    }
};

std::optional<PageId> pageFor(Action action)
{
    switch (action) {
    case Action::ReviewDeadLetters:
        return PageId::DeadLetters;
    case Action::ReviewCallbacks:
        return PageId::Callbacks;
    case Action::ReviewPartitions:
        return PageId::Partitions;
    case Action::ReviewSchemas:
        return PageId::Schemas;
    case Action::ReviewSources:
        return PageId::Sources;
    case Action::AcknowledgeDamage:
        break;
    }
    return std::nullopt;
}

QString withoutBackticks(QString text)
{
    return text.remove('`');
}

Cell brokerState(const protocol::BrokerStatus& broker)
{
    using protocol::BreakerState;
    if (broker.breaker == BreakerState::Open)
        return {"Open", Tone::Danger};
    if (!broker.reachable)
        return {"No answer", Tone::Danger};
    return broker.breaker == BreakerState::Closed ? Cell{"Up", Tone::Good} : Cell{"Half-open", Tone::Warning};
}

class OverviewPage final : public Page
{
public:
    explicit OverviewPage(Session& gateway) : Page(gateway, "Overview", Permission::ReadGateway)
    {
        setHeader(row({m_about}), makeSpanButtons());
        m_more->hide();
        auto* scroll = new QScrollArea;
        scroll->setWidgetResizable(true);
        scroll->setFocusPolicy(Qt::NoFocus);
        scroll->setWidget(makeContent());
        setBody(column({scroll}));
    }

protected:
    void refresh() override
    {
        if (!session().hasStatus())
            return;
        const GatewayStatus& status = session().status();
        m_about->show(status.gateway.id + " on " + status.gateway.host, Tone::Muted);
        showAlerts();
        showStages(status, session().connection() != Session::ConnectionState::Live);
        showCharts(status);
        pollIncidents();
    }

private:
    QBoxLayout* makeSpanButtons()
    {
        QBoxLayout* spans = row({}, 0);
        for (const auto& [text, seconds] : {std::pair{"1 min", 60}, {"5 min", 300}, {"15 min", 900}, {"1 h", 3600}}) {
            QPushButton* span = button({text, {}, ButtonStyle::Quiet, {}, QString("Show the last ") + text}, [this] {
                QSettings().setValue("overview/span", m_spans.checkedId());
                refresh();
            });
            span->setCheckable(true);
            span->setChecked(seconds == QSettings().value("overview/span", 60).toInt());
            m_spans.addButton(span, seconds);
            spans->addWidget(span);
        }
        return spans;
    }

    QWidget* makeContent()
    {
        QBoxLayout* stages = row({}, 0);
        for (const StageCard* stage : {&m_intake, &m_gate, &m_spool, &m_broker, &m_consumers}) {
            if (stages->count() > 0)
                stages->addWidget(new Arrow);
            stages->addWidget(stage->widget(), 1);
        }

        const auto legend = [](const QString& text, Tone tone) { return new Label(text, TextStyle::Caption, tone); };
        QWidget* throughput = titled("Records a second", m_throughput,
                                     {legend("● accepted", Tone::Accent), legend("● delivered", Tone::Good)});
        QWidget* queue = titled("Queue depth", m_queue);
        QWidget* backlog = titled("Records in the spool", m_backlog);
        QWidget* rejections = titled("Turned away", m_rejections,
                                     {legend("● rejected", Tone::Warning), legend("● refused", Tone::Danger)});
        QWidget* latency = titled("Slowest flush, ms", m_latency);
        QBoxLayout* upperCharts = row({Grow{throughput, 2}, Grow{queue}}, space::medium);
        QBoxLayout* lowerCharts = row({Grow{backlog}, Grow{rejections}, Grow{latency}}, space::medium);
        return widgetOf(column({m_alerts, stages, Grow{upperCharts, 6}, Grow{lowerCharts, 5}}, space::medium));
    }

    Banner::Message messageOf(const Alert& alert)
    {
        Banner::Message message{toneOf(alert.severity), withoutBackticks(alert.summary),
                                withoutBackticks(alert.cause + ' ' + alert.nextStep).trimmed()};
        if (const std::optional<PageId> page = alert.action ? pageFor(*alert.action) : std::nullopt) {
            message.actionText = "Look into it";
            message.action = [this, page] { Q_EMIT linkFollowed({*page}); };
        } else if (alert.action == Action::AcknowledgeDamage &&
                   session().denialReason(Permission::OperateGateway).isEmpty()) {
            const protocol::AcknowledgeRequest shown{session().status().damage.newestOpenId};
            message.actionText = "Acknowledge";
            message.action = [this, shown] {
                act(client::acknowledgeDamage(shown), [](const protocol::AcknowledgeResult&) {});
            };
        }
        return message;
    }

    QList<Banner::Message> messages()
    {
        // The window says that it is away, and what was true before may not be now.
        if (session().connection() != Session::ConnectionState::Live)
            return {};
        const GatewayStatus& status = session().status();
        QList<Banner::Message> found;
        for (const Alert& alert : client::alertsIn(status))
            found += messageOf(alert);
        if (status.gateway.state == protocol::GatewayState::Draining)
            found.append({Tone::Accent, "This gateway is being drained.",
                          "It takes nothing new. `forebay drain --cancel` undoes that."});
        if (!found.isEmpty())
            return found;
        if (status.intake.acceptedTotal + status.intake.rejectedTotal + status.spool.records == 0)
            return {{Tone::Accent, "Ready, and waiting for the first record.",
                     "Agents post to " + session().api().endpoint().url.toString() + "/api/v1/plans.", "Send a plan",
                     [this] { Q_EMIT linkFollowed({PageId::Send}); }}};
        return {{Tone::Good, "All is well: every objective is met."}};
    }

    void showAlerts()
    {
        const QList<Banner::Message> all = messages();
        const qsizetype shown = m_showsAll ? all.size() : std::min<qsizetype>(all.size(), alertsAtFirst);
        while (m_banners.size() < shown)
            m_alerts->insertWidget(m_alerts->count() - 1, m_banners.emplace_back(new Banner));
        for (qsizetype i = 0; i < m_banners.size(); ++i) {
            if (i < shown)
                m_banners[i]->show(all[i]);
            else
                m_banners[i]->hide();
        }
        m_more->setVisible(all.size() > alertsAtFirst);
        m_more->setText(m_showsAll ? "Show fewer" : "Show " + formatCount(all.size() - shown) + " more");
    }

    void showStages(const GatewayStatus& status, bool isStale) const
    {
        const protocol::IntakeStatus& intake = status.intake;
        const double arriving = intake.acceptedPerS + intake.rejectedPerS;
        const bool ready = status.gateway.ready;
        m_intake.show(formatRate(arriving),
                      intake.refusedTotal > 0 ? formatCount(intake.refusedTotal, "request") + " refused"
                                              : formatCount(intake.acceptedTotal) + " accepted in all",
                      ready ? "Ready" : "Refusing", ready ? Tone::Good : Tone::Danger, isStale);

        const double share = intake.rejectedPerS > 0 ? intake.rejectedPerS / arriving : 0;
        const bool isHigh =
            share > client::thresholdOf(status, protocol::ObjectiveName::IngestionValidationFailureRate);
        m_gate.show(formatPercent(share), "rejected; " + formatCount(status.deadLetters.open) + " open",
                    isHigh ? "High" : "", Tone::Warning, isStale);

        const protocol::SpoolStatus& spool = status.spool;
        const bool isBehind = std::ranges::any_of(status.partitions, &protocol::PartitionStatus::stalled);
        const QString age = spool.oldestAgeS >= 1 ? ", oldest " + formatDuration(spool.oldestAgeS) : " waiting";
        QString outlook = formatBytes(spool.bytes) + age;
        if (status.fullInS)
            outlook = "full in " + formatDuration(*status.fullInS);
        else if (status.drainedInS)
            outlook = "drained in " + formatDuration(*status.drainedInS);
        m_spool.show(formatCount(spool.records), outlook, isBehind ? "Backlog" : "", Tone::Warning, isStale);

        const protocol::BrokerStatus& broker = status.broker;
        const Cell state = brokerState(broker);
        m_broker.show(formatRate(broker.deliveredPerS),
                      cells::inWords(nameOf(broker.kind)) + "; breaker " + nameOf(broker.breaker), state.text,
                      state.tone, isStale);
        m_consumers.show(cells::count(broker.consumerLag).text,
                         broker.consumerGroup.isEmpty()
                             ? QString("no group is watched")
                             : (broker.consumerLag ? "lag of " : "no offsets of ") + broker.consumerGroup,
                         {}, Tone::Muted, isStale);
    }

    void pollIncidents()
    {
        m_incidentRequest.poll(client::listIncidents({session().status().time - 1h}, {}),
                               [this](const client::Reply<protocol::List<protocol::Incident>>& reply) {
                                   if (!reply.failure)
                                       m_incidents = reply.value.items;
                               });
    }

    TimeChart::Frame frameOf(int span) const
    {
        TimeChart::Frame frame{session().timeline().latest(), span};
        const auto placeOf = [&](Timestamp time) {
            return std::clamp(toSeconds(time - frame.end), -double(span), 0.0);
        };
        for (const protocol::Incident& incident : m_incidents) {
            const double end = placeOf(incident.endedAt.value_or(frame.end));
            // A warning may stand for days, and would tint every chart.
            if (incident.severity == protocol::Severity::Page && incident.gatewayId == session().status().gateway.id &&
                end > -span)
                frame.bands.emplace_back(placeOf(incident.startedAt), end);
        }
        return frame;
    }

    void showCharts(const GatewayStatus& status)
    {
        const int span = m_spans.checkedId() > 0 ? m_spans.checkedId() : 60;
        const auto mean = [&](Series series) { return session().timeline().points(series, span, Summary::Mean); };
        const auto peak = [&](Series series) { return session().timeline().points(series, span, Summary::Peak); };
        const TimeChart::Frame frame = frameOf(span);
        const double watermark = double(status.intake.queueCapacity) * status.intake.queueHighWatermark;
        m_throughput->setData({mean(Series::Accepted), mean(Series::Delivered)}, frame);
        m_queue->setData({peak(Series::QueueDepth)}, frame, watermark, "watermark");
        m_backlog->setData({peak(Series::SpoolRecords)}, frame);
        m_rejections->setData({mean(Series::Rejected), mean(Series::Refused)}, frame);
        m_latency->setData({peak(Series::SlowestFlush)}, frame, status.broker.flushObjectiveMs, "objective");
    }

    static QString asCount(double value) { return formatCount(qint64(value)); }

    LatestRequest m_incidentRequest{session()};
    std::vector<protocol::Incident> m_incidents;
    QButtonGroup m_spans;
    Label* m_about = new Label({}, TextStyle::Body, Tone::Muted);
    bool m_showsAll = false;
    QPushButton* m_more = button({.style = ButtonStyle::Quiet, .name = "Show more or fewer problems"}, [this] {
        m_showsAll = !m_showsAll;
        showAlerts();
    });
    QBoxLayout* m_alerts = column({m_more}, space::tight);
    QList<Banner*> m_banners;
    StageCard m_intake{"Intake"};
    StageCard m_gate{"Gate"};
    StageCard m_spool{"Spool"};
    StageCard m_broker{"Broker"};
    StageCard m_consumers{"Consumers"};
    TimeChart* m_throughput =
        new TimeChart("Throughput", {{"Accepted", Tone::Accent}, {"Delivered", Tone::Good}}, formatRate);
    TimeChart* m_queue = new TimeChart("Queue depth", {{"Deepest"}}, asCount);
    TimeChart* m_backlog = new TimeChart("Spool", {{"Records"}}, asCount);
    TimeChart* m_rejections = new TimeChart(
        "Rejections", {{"Rejected records", Tone::Warning}, {"Refused requests", Tone::Danger}}, formatRate);
    TimeChart* m_latency =
        new TimeChart("Flush latency", {{"Slowest"}}, [](double millis) { return formatDuration(millis / 1000); });
};

} // namespace

Page* makeOverviewPage(Session& session)
{
    return new OverviewPage(session);
}

} // namespace forebay::ui
