#include "base/format.h"
#include "kit/cells.h"
#include "kit/charts.h"
#include "pages/health.h"
#include "pages/pages.h"

#include <QButtonGroup>
#include <QPainter>
#include <QRegularExpression>
#include <QScrollArea>
#include <QSettings>

namespace forebay::ui {
namespace {

using client::Alert;
using Summary = Timeline::Summary;

constexpr int alertsAtFirst = 2;

// One step of the way from the agents to the consumers.
class Stage
{
public:
    explicit Stage(const QString& name)
        : m_widget(card(
              column({row({new Label(name, TextStyle::Body, Tone::Muted), Stretch{}, m_state}), m_figure, m_note}, 2)))
    {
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
            .paint(&painter, QRect(2, (height() - space::apart) / 2, space::apart, space::apart));
    }
};

std::optional<PageId> pageAbout(const QString& alert)
{
    static const QHash<QString, PageId> pages = {{"IngestionValidationFailureRate", PageId::DeadLetters},
                                                 {"DeadLettersGrowing", PageId::DeadLetters},
                                                 {"dead_letters_full", PageId::DeadLetters},
                                                 {"PartitionSkew", PageId::Partitions},
                                                 {"ConsumerLagGrowing", PageId::Partitions},
                                                 {"partition_leaderless", PageId::Partitions},
                                                 {"CallbackDead", PageId::Callbacks},
                                                 {"schema_broken", PageId::Schemas}};
    return pages.contains(alert) ? std::optional(pages[alert]) : std::nullopt;
}

bool isDamage(const QString& alert)
{
    return alert == "SpoolDamaged" || alert == "StoreDamaged";
}

// The gateway words its advice for the command line, with a command in brackets.
QString withPagesForCommands(QString advice)
{
    static const QRegularExpression deadLetters(R"(\(`forebay dlq[^`]*`\))");
    static const QRegularExpression callbacks(R"(\(`forebay callbacks[^`]*`\))");
    return advice.replace(deadLetters, "on the Dead letters page")
        .replace(callbacks, "on the Callbacks page")
        .remove('`');
}

class OverviewPage final : public Page
{
public:
    explicit OverviewPage(Session& gateway) : Page(gateway, "Overview", Permission::ReadGateway)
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
        setHeader(row({m_about}), spans);
        m_more->hide();

        const auto key = [](const QString& text, Tone tone) { return new Label(text, TextStyle::Caption, tone); };
        QBoxLayout* content = column(
            {
                m_alerts,
                row({Grow{m_intake.widget()}, new Arrow, Grow{m_gate.widget()}, new Arrow, Grow{m_spool.widget()},
                     new Arrow, Grow{m_broker.widget()}, new Arrow, Grow{m_consumers.widget()}},
                    0),
                Grow{row({Grow{titled("Records a second", m_throughput,
                                      {key("● accepted", Tone::Accent), key("● delivered", Tone::Good)}),
                               2},
                          Grow{titled("Queue depth", m_queue)}},
                         space::apart),
                     6},
                Grow{row({Grow{titled("Records in the spool", m_backlog)},
                          Grow{titled("Rejections a second", m_rejections)},
                          Grow{titled("Slowest flush, ms", m_latency)}},
                         space::apart),
                     5},
            },
            space::apart);
        auto* scroll = new QScrollArea;
        scroll->setWidgetResizable(true);
        scroll->setFocusPolicy(Qt::NoFocus);
        scroll->setWidget(widgetOf(content));
        setBody(column({scroll}));
    }

protected:
    void refresh() override
    {
        const QJsonObject& status = session().status();
        if (status.isEmpty())
            return;
        const QJsonValue gateway = status["gateway"];
        m_about->show(gateway["id"].toString() + " on " + gateway["host"].toString(), Tone::Muted);
        showAlerts();
        showStages(status, session().link() != Session::ConnectionState::Live);
        showCharts(status);
    }

private:
    QList<Banner::Message> messages()
    {
        const QJsonObject& status = session().status();
        if (session().link() !=
            Session::ConnectionState::Live) // the window says so, and what was true then may not be now
            return {};
        QList<Banner::Message> found;
        for (const Alert& alert : client::alertsIn(status)) {
            Banner::Message& message =
                found.emplace_back(Banner::Message{toneOf(alert.severity), withPagesForCommands(alert.summary),
                                                   withPagesForCommands(alert.cause + ' ' + alert.nextStep).trimmed()});
            if (const std::optional<PageId> page = pageAbout(alert.name)) {
                message.actionText = "Look into it";
                message.action = [this, page] { Q_EMIT linkFollowed(*page, {}); };
            } else if (isDamage(alert.name) && session().forbids(Permission::OperateGateway).isEmpty()) {
                message.actionText = "Acknowledge";
                message.action = [this, upTo = status["damage"]["newest_open_id"]] {
                    act(client::Request::post("damage:acknowledge", {{"up_to", upTo}}),
                        [this](const QJsonObject&) { session().poll(); });
                };
            }
        }
        if (status["gateway"]["state"] == "draining")
            found.append({Tone::Accent, "This gateway is being drained.",
                          "It takes nothing new. `forebay drain --cancel` undoes that."});
        if (!found.isEmpty())
            return found;
        if (status["intake"]["accepted_total"] == 0 && status["intake"]["rejected_total"] == 0 &&
            status["spool"]["records"] == 0)
            return {{Tone::Accent, "Ready, and waiting for the first record.",
                     "Agents post to " + session().api().endpoint().url.toString() + "/api/v1/plans.", "Send a plan",
                     [this] { Q_EMIT linkFollowed(PageId::Send, {}); }}};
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

    void showStages(const QJsonObject& status, bool isStale) const
    {
        const QJsonValue intake = status["intake"];
        const double accepted = intake["accepted_per_s"].toDouble();
        const double rejected = intake["rejected_per_s"].toDouble();
        const bool ready = status["gateway"]["ready"].toBool();
        m_intake.show(formatRate(accepted + rejected),
                      formatCount(intake["accepted_total"].toInteger()) + " accepted in all",
                      ready ? "Ready" : "Refusing", ready ? Tone::Good : Tone::Danger, isStale);

        const double share = rejected > 0 ? rejected / (accepted + rejected) : 0;
        m_gate.show(formatPercent(share),
                    "rejected; " + formatCount(status["dead_letters"]["open"].toInteger()) + " open",
                    share > client::thresholdOf(status, "IngestionValidationFailureRate") ? "High" : "", Tone::Warning,
                    isStale);

        const QJsonValue spool = status["spool"];
        const double age = spool["oldest_age_s"].toDouble();
        const bool isBehind = std::ranges::any_of(
            status["partitions"].toArray(), [](const QJsonValue& partition) { return partition["stalled"].toBool(); });
        m_spool.show(formatCount(spool["records"].toInteger()),
                     formatBytes(spool["bytes"].toInteger()) +
                         (age >= 1 ? ", oldest " + formatDuration(age) : " waiting"),
                     isBehind ? "Backlog" : "", Tone::Warning, isStale);

        const QJsonValue broker = status["broker"];
        const QString breaker = broker["breaker"].toString();
        m_broker.show(formatRate(broker["delivered_per_s"].toDouble()),
                      (broker["kind"] == "kafka" ? "Kafka; breaker " : "Embedded; breaker ") + breaker,
                      breaker == "open"               ? "Open"
                      : !broker["reachable"].toBool() ? "No answer"
                      : breaker == "closed"           ? "Up"
                                                      : "Half-open",
                      breaker == "open" || !broker["reachable"].toBool() ? Tone::Danger
                      : breaker == "closed"                              ? Tone::Good
                                                                         : Tone::Warning,
                      isStale);
        m_consumers.show(cells::count(broker["consumer_lag"]).text,
                         (broker["consumer_lag"].isNull() ? "no offsets of " : "lag of ") +
                             broker["consumer_group"].toString(),
                         {}, Tone::Muted, isStale);
    }

    void showCharts(const QJsonObject& status)
    {
        const int span = m_spans.checkedId() > 0 ? m_spans.checkedId() : 60;
        const auto points = [&](const char* series, Summary summary) {
            return session().timeline().points(series, span, summary);
        };
        const QJsonValue intake = status["intake"];
        m_throughput->setData({points("accepted_per_s", Summary::Mean), points("delivered_per_s", Summary::Mean)},
                              span);
        m_queue->setData({points("queue_depth", Summary::Peak)}, span,
                         intake["queue_capacity"].toDouble() * intake["queue_high_watermark"].toDouble(), "watermark");
        m_backlog->setData({points("spool_records", Summary::Peak)}, span);
        m_rejections->setData({points("rejected_per_s", Summary::Mean)}, span);
        m_latency->setData({points("slowest_flush_ms", Summary::Peak)}, span,
                           status["broker"]["flush_objective_ms"].toDouble(), "objective");
    }

    static QString asCount(double value) { return formatCount(qint64(value)); }

    QButtonGroup m_spans;
    Label* m_about = new Label({}, TextStyle::Body, Tone::Muted);
    bool m_showsAll = false;
    QPushButton* m_more = button({.style = ButtonStyle::Quiet, .name = "Show more or fewer problems"}, [this] {
        m_showsAll = !m_showsAll;
        showAlerts();
    });
    QBoxLayout* m_alerts = column({m_more}, space::tight);
    QList<Banner*> m_banners;
    Stage m_intake{"Intake"};
    Stage m_gate{"Gate"};
    Stage m_spool{"Spool"};
    Stage m_broker{"Broker"};
    Stage m_consumers{"Consumers"};
    TimeChart* m_throughput =
        new TimeChart("Throughput", {{"Accepted", Tone::Accent}, {"Delivered", Tone::Good}}, formatRate);
    TimeChart* m_queue = new TimeChart("Queue depth", {{"Deepest"}}, asCount);
    TimeChart* m_backlog = new TimeChart("Spool", {{"Records"}}, asCount);
    TimeChart* m_rejections = new TimeChart("Rejections", {{"Rejected", Tone::Warning}}, formatRate);
    TimeChart* m_latency =
        new TimeChart("Flush latency", {{"Slowest"}}, [](double millis) { return formatDuration(millis / 1000); });
};

} // namespace

Page* makeOverviewPage(Session& session)
{
    return new OverviewPage(session);
}

} // namespace forebay::ui
