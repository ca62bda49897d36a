#include "console/main_window.h"

#include "base/format.h"
#include "console/rail_button.h"
#include "kit/figures.h"
#include "pages/health.h"
#include "pages/pages.h"

#include <QActionGroup>
#include <QCloseEvent>
#include <QMenu>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>

namespace forebay::ui {
namespace {

using Mode = client::ConsoleTargets::Mode;

struct Entry
{
    PageId id;
    const char* title;
    const char* icon;
    Page* (*make)(Session&);
};

constexpr std::array<Entry, 8> entries = {{{PageId::Overview, "Overview", "overview", makeOverviewPage},
                                           {PageId::Partitions, "Partitions", "partitions", makePartitionsPage},
                                           {PageId::DeadLetters, "Dead letters", "dead-letters", makeDeadLettersPage},
                                           {PageId::Jobs, "Jobs", "jobs", makeJobsPage},
                                           {PageId::Callbacks, "Callbacks", "callbacks", makeCallbacksPage},
                                           {PageId::Schemas, "Schemas", "schemas", makeSchemasPage},
                                           {PageId::Send, "Send", "send", makeSendPage},
                                           {PageId::Fleet, "Fleet", "fleet", nullptr}}};

} // namespace

MainWindow::MainWindow(const client::ConsoleTargets& targets) : m_targets(targets), m_stack(new QStackedWidget)
{
    QList<std::pair<QString, QString>> names;
    for (const client::Endpoint& endpoint : targets.endpoints) {
        const Session* added = m_sessions.emplace_back(new Session(endpoint, this));
        connect(added, &Session::updated, this, [this] { showState(); });
        names.emplace_back(added->address(), QString());
    }
    m_gateway = choice("Gateway", names, [this] { showPage(m_current); });
    m_gateway->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);

    m_link->setAccessibleName("Connection");
    m_linkArea = widgetOf(column({m_link}));
    m_linkArea->layout()->setContentsMargins(space::margin, space::apart, space::margin, 0);
    setLayout(row({makeRail(), Grow{column({m_linkArea, Grow{m_stack}}, 0)}}, 0));
    addAction(QString(), QKeySequence("Ctrl+Q"), this, &QWidget::close);
    addAction(QString(), QKeySequence::Refresh, this, [this] { session().poll(); });
    resize(QSize(1280, 800).boundedTo(screen()->availableSize()));
    restoreGeometry(QSettings().value("window").toByteArray());
    showPage(m_sessions.size() > 1 ? PageId::Fleet : PageId::Overview);
    // To build, style and paint one of the large pages in a single turn would be a visible stall.
    for (Millis delay = 500ms; const PageId id : {PageId::DeadLetters, PageId::Partitions})
        QTimer::singleShot(delay += 200ms, this, [this, id] { pageFor(id).ensurePolished(); });
}

MainWindow::~MainWindow()
{
    QSettings().setValue("window", saveGeometry());
    delete m_stack; // before the sessions that its pages use
}

QWidget* MainWindow::makeRail()
{
    auto* logo = new QLabel;
    logo->setPixmap(theme::applicationIcon().pixmap(QSize(24, 24), devicePixelRatio()));
    QBoxLayout* brand = row({logo, new Label("Forebay", TextStyle::Heading), Stretch{}});
    brand->setContentsMargins(space::near, space::near, 0, space::apart);
    QBoxLayout* layout = column({brand, m_gateway}, 2);
    layout->addSpacing(space::tight);
    for (const Entry& entry : entries) {
        RailButton* added = m_buttons[entry.id] = new RailButton(entry.title, entry.icon);
        added->setShortcut(QKeySequence("Ctrl+" + QString::number(int(entry.id) + 1)));
        added->setToolTip(added->shortcut().toString());
        connect(added, &RailButton::clicked, this, [this, id = entry.id] { showPage(id); });
        layout->addWidget(added);
    }
    m_mode->setAccessibleName("Mode");
    m_health->setAccessibleName("Health");
    QBoxLayout* footer = column({row({m_health, Stretch{}, makeAppearanceButton()}), m_mode}, space::tight);
    footer->setContentsMargins(space::near, 0, 0, space::near);
    layout->addStretch();
    layout->addLayout(footer);
    layout->setContentsMargins(space::near, space::near, space::near, space::near);

    auto* rail = new QFrame;
    rail->setObjectName("rail");
    rail->setLayout(layout);
    rail->setFixedWidth(m_buttons.first()->sizeHint().width() + 2 * space::near);
    m_gateway->setVisible(m_sessions.size() > 1);
    m_buttons[PageId::Fleet]->setVisible(m_sessions.size() > 1);
    return rail;
}

QPushButton* MainWindow::makeAppearanceButton()
{
    auto* menu = new QMenu(this);
    auto* group = new QActionGroup(menu);
    for (const auto& [text, appearance] :
         {std::pair{"As the desktop", Appearance::System}, {"Light", Appearance::Light}, {"Dark", Appearance::Dark}}) {
        QAction* action = group->addAction(menu->addAction(text, this, [chosen = appearance] {
            theme::saveAppearance(chosen);
            theme::apply(chosen);
        }));
        action->setCheckable(true);
        action->setChecked(appearance == theme::savedAppearance());
    }
    QPushButton* opener = button({.icon = "appearance", .style = ButtonStyle::Quiet, .name = "Appearance"}, [] {});
    opener->setMenu(menu);
    return opener;
}

Page& MainWindow::pageFor(PageId id)
{
    Page*& page = m_pages[{m_gateway->currentIndex(), id}];
    if (page)
        return *page;
    page = id == PageId::Fleet ? makeFleetPage(session(), m_sessions) : entries.at(size_t(id)).make(session());
    connect(page, &Page::linkFollowed, this, &MainWindow::follow);
    m_stack->addWidget(page);
    return *page;
}

Page& MainWindow::showPage(PageId id)
{
    m_current = id;
    m_buttons[id]->setChecked(true);
    Page& page = pageFor(id);
    m_stack->setCurrentWidget(&page);
    showState();
    return page;
}

void MainWindow::follow(PageId id, const client::Query& filter)
{
    if (filter.contains("gateway"))
        m_gateway->setCurrentIndex(filter["gateway"].toInt());
    showPage(id).showOnly(filter);
}

QString MainWindow::modeInWords() const
{
    const QJsonObject& identity = session().identity();
    const QString how = m_targets.isDemo                   ? "Demo, with throwaway data"
                        : m_targets.mode == Mode::Embedded ? "Pipeline in this window"
                        : m_targets.mode == Mode::Attached ? "Attached to a local server"
                                                           : "Connected to a gateway";
    const QString tenant = identity["tenant_id"].isString() ? " of " + identity["tenant_id"].toString() : QString();
    return how + '\n' + session().address() +
           (identity.isEmpty() ? "" : "\nRole: " + identity["role"].toString() + tenant);
}

void MainWindow::showState()
{
    const QJsonObject& status = session().status();
    const auto [health, tone] = healthOf(session());
    m_health->show(health, tone);
    m_mode->show(modeInWords(), Tone::Muted);
    setWindowTitle(escapeControls(session().name()) + " – Forebay");
    for (int i = 0; i < m_sessions.size(); ++i)
        m_gateway->setItemText(i, escapeControls(m_sessions[i]->name()));

    const auto badge = [&, isLive = session().link() == Session::ConnectionState::Live](PageId id, qint64 count,
                                                                                        Tone badgeTone) {
        m_buttons[id]->setBadge(count, isLive ? badgeTone : Tone::Muted);
    };
    const auto countIn = [&](const char* list, const std::function<bool(const QJsonValue&)>& holds) {
        return std::ranges::count_if(status[list].toArray(), holds);
    };
    badge(PageId::Overview,
          std::ranges::count_if(
              client::alertsIn(status),
              [](const client::Alert& each) { return each.severity != client::Alert::Severity::Notice; }),
          tone);
    badge(PageId::Partitions, countIn("partitions", [](const QJsonValue& each) { return each["stalled"].toBool(); }),
          Tone::Danger);
    badge(PageId::DeadLetters, status["dead_letters"]["open"].toInteger(), Tone::Warning);
    badge(PageId::Jobs, status["jobs"]["running"].toInteger() + status["jobs"]["pending"].toInteger(), Tone::Accent);
    badge(PageId::Callbacks, status["callbacks"]["dead"].toInteger(), Tone::Danger);
    badge(PageId::Schemas, countIn("problems", [](const QJsonValue& each) { return each["code"] == "schema_broken"; }),
          Tone::Danger);
    m_buttons[PageId::Fleet]->setBadge(
        std::ranges::count_if(m_sessions, [](const Session* each) { return healthOf(*each).second > Tone::Good; }),
        Tone::Danger);
    showLink();
}

void MainWindow::showLink()
{
    const Session::ConnectionState link = session().link();
    const bool isDown = (link == Session::ConnectionState::Lost || link == Session::ConnectionState::Refused) &&
                        m_current != PageId::Fleet;
    m_linkArea->setVisible(isDown);
    if (!isDown) {
        m_link->hide();
        return;
    }
    const std::optional<Timestamp> heard = session().lastHeard();
    m_link->show(
        {Tone::Danger,
         QString(link == Session::ConnectionState::Lost ? "The gateway does not answer."
                                                        : "The gateway does not let this console in.") +
             (heard ? " What is shown is stale, from " + formatAgo(std::max(1.0, toSeconds(wallClock() - *heard))) + "."
                    : ""),
         session().linkFault() + " The console keeps trying."});
}

QString MainWindow::unfinishedWork() const
{
    const QJsonObject& status = session().status();
    const QJsonValue spool = status["spool"];
    QStringList work;
    // What is merely waiting for its batch is sent as the pipeline stops.
    if (spool["records"].toInteger() > 0 &&
        (spool["oldest_age_s"].toDouble() > 1 || !status["broker"]["reachable"].toBool()))
        work += formatCount(spool["records"].toInteger(), "record") + " in the spool";
    if (const qint64 jobs = status["jobs"]["running"].toInteger() + status["jobs"]["pending"].toInteger(); jobs > 0)
        work += formatCount(jobs, "job");
    if (const qint64 callbacks = status["callbacks"]["pending"].toInteger(); callbacks > 0)
        work += formatCount(callbacks, "callback");
    return work.join(", ");
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    const QString work =
        m_targets.mode == Mode::Embedded && !m_targets.isDemo && !m_mayClose ? unfinishedWork() : QString();
    event->setAccepted(work.isEmpty());
    if (work.isEmpty())
        return;
    confirm(this, "Closing this window stops the pipeline, which still has " + work + ".",
            "Nothing is lost, but nothing moves until Forebay is started again.", "Stop and close", [this] {
                m_mayClose = true;
                close();
            });
}

} // namespace forebay::ui
