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

constexpr std::array<Entry, 11> entries = {{{PageId::Overview, "Overview", "overview", makeOverviewPage},
                                            {PageId::Partitions, "Partitions", "partitions", makePartitionsPage},
                                            {PageId::DeadLetters, "Dead letters", "dead-letters", makeDeadLettersPage},
                                            {PageId::Jobs, "Jobs", "jobs", makeJobsPage},
                                            {PageId::Callbacks, "Callbacks", "callbacks", makeCallbacksPage},
                                            {PageId::Schemas, "Schemas", "schemas", makeSchemasPage},
                                            {PageId::Send, "Send", "send", makeSendPage},
                                            {PageId::Sources, "Sources", "sources", makeSourcesPage},
                                            {PageId::Incidents, "Incidents", "incidents", makeIncidentsPage},
                                            {PageId::Fleet, "Fleet", "fleet", nullptr},
                                            {PageId::Find, "Find", "search", makeFindPage}}};

} // namespace

MainWindow::MainWindow(const client::ConsoleTargets& targets) : m_targets(targets), m_stack(new QStackedWidget)
{
    QStringList names;
    for (const client::Endpoint& endpoint : targets.endpoints) {
        const Session* added = m_sessions.emplace_back(new Session(endpoint, this));
        connect(added, &Session::updated, this, [this] { showState(); });
        names += added->address();
    }
    m_gateway = comboBox("Gateway", names, [this] { showPage(m_current); });
    m_gateway->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);

    m_connectionBanner->setAccessibleName("Connection");
    m_connectionArea = widgetOf(column({m_connectionBanner}));
    m_connectionArea->layout()->setContentsMargins(space::margin, space::medium, space::margin, 0);
    QBoxLayout* content = column({m_connectionArea, Grow{m_stack}}, 0);
    setLayout(row({makeRail(), Grow{content}}, 0));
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
    brand->setContentsMargins(space::small, space::small, 0, space::medium);
    QBoxLayout* layout = column({brand, m_gateway}, 2);
    layout->addSpacing(space::tight);
    for (const Entry& entry : entries) {
        RailButton* added = m_buttons[entry.id] = new RailButton(entry.title, entry.icon);
        added->setShortcut(
            QKeySequence("Ctrl+" + (entry.id == PageId::Find ? "K" : QString::number((int(entry.id) + 1) % 10))));
        added->setToolTip(added->shortcut().toString());
        connect(added, &RailButton::clicked, this, [this, id = entry.id] {
            Page& page = showPage(id);
            if (id == PageId::Find)
                page.follow({id});
        });
        layout->addWidget(added);
    }
    m_mode->setAccessibleName("Mode");
    m_health->setAccessibleName("Health");
    QBoxLayout* footer = column({row({m_health, Stretch{}, makeAppearanceButton()}), m_mode}, space::tight);
    footer->setContentsMargins(space::small, 0, 0, space::small);
    layout->addStretch();
    layout->addLayout(footer);
    layout->setContentsMargins(space::small, space::small, space::small, space::small);

    auto* rail = new QFrame;
    rail->setObjectName("rail");
    rail->setLayout(layout);
    rail->setFixedWidth(m_buttons.first()->sizeHint().width() + 2 * space::small);
    m_gateway->setVisible(m_sessions.size() > 1);
    m_buttons[PageId::Fleet]->setVisible(m_sessions.size() > 1);
    return rail;
}

QPushButton* MainWindow::makeAppearanceButton()
{
    auto* menu = new QMenu(this);
    auto* group = new QActionGroup(menu);
    for (const auto& [text, appearance] :
         {std::pair{"System", Appearance::System}, {"Light", Appearance::Light}, {"Dark", Appearance::Dark}}) {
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

void MainWindow::follow(const Link& link)
{
    if (const auto* gateway = link.to<Link::Gateway>())
        m_gateway->setCurrentIndex(gateway->index);
    showPage(link.page).follow(link);
}

QString MainWindow::modeInWords() const
{
    // In the order of Mode.
    constexpr std::array modes = {"Pipeline in this window", "Attached to a local server", "Connected to a gateway"};
    QStringList lines = {m_targets.isDemo ? "Demo, with throwaway data" : modes.at(size_t(m_targets.mode)),
                         session().address()};
    if (const std::optional<protocol::Identity>& identity = session().identity())
        lines += "Role: " + nameOf(identity->role) + (identity->tenantId ? " of " + *identity->tenantId : "");
    return lines.join('\n');
}

void MainWindow::showState()
{
    const auto [health, tone] = healthOf(session());
    m_health->show(health, tone);
    m_mode->show(modeInWords(), Tone::Muted);
    setWindowTitle(escapeControls(session().name()) + " – Forebay");
    for (int i = 0; i < m_sessions.size(); ++i)
        m_gateway->setItemText(i, escapeControls(m_sessions[i]->name()));

    showBadges(tone);
    showConnection();
}

void MainWindow::showBadges(Tone health)
{
    const protocol::GatewayStatus& status = session().status();
    const bool isLive = session().connection() == Session::ConnectionState::Live;
    const auto badge = [&](PageId id, qint64 count, Tone tone) {
        m_buttons[id]->setBadge(count, isLive ? tone : Tone::Muted);
    };
    const auto needsAttention = [](const client::Alert& alert) {
        return alert.severity != client::Alert::Severity::Notice;
    };
    badge(PageId::Overview, std::ranges::count_if(client::alertsIn(status), needsAttention), health);
    badge(PageId::Partitions, std::ranges::count_if(status.partitions, &protocol::PartitionStatus::stalled),
          Tone::Danger);
    badge(PageId::DeadLetters, status.deadLetters.open, Tone::Warning);
    badge(PageId::Jobs, status.jobs.unfinished(), Tone::Accent);
    badge(PageId::Callbacks, status.callbacks.dead, Tone::Danger);
    badge(PageId::Schemas, std::ranges::count(status.problems, FailureCode::SchemaBroken, &protocol::Problem::code),
          Tone::Danger);

    const auto isUnwell = [](const Session* each) { return healthOf(*each).second > Tone::Good; };
    m_buttons[PageId::Fleet]->setBadge(std::ranges::count_if(m_sessions, isUnwell), Tone::Danger);
}

void MainWindow::showConnection()
{
    const Session::ConnectionState connection = session().connection();
    const bool isDown =
        (connection == Session::ConnectionState::Lost || connection == Session::ConnectionState::Refused) &&
        m_current != PageId::Fleet;
    m_connectionArea->setVisible(isDown);
    if (!isDown) {
        m_connectionBanner->hide();
        return;
    }
    QString headline = connection == Session::ConnectionState::Lost ? "The gateway does not answer."
                                                                    : "The gateway refuses this console.";
    if (const std::optional<Timestamp> heard = session().lastHeard())
        headline += " What is shown is stale, from " + formatAgo(std::max(1.0, toSeconds(wallClock() - *heard))) + ".";
    m_connectionBanner->show({Tone::Danger, headline, session().connectionError() + " The console keeps trying."});
}

QString MainWindow::unfinishedWork() const
{
    const protocol::GatewayStatus& status = session().status();
    QStringList work;
    // What is merely waiting for its batch is sent as the pipeline stops.
    if (status.spool.records > 0 && (status.spool.oldestAgeS > 1 || !status.broker.reachable))
        work += formatCount(status.spool.records, "record") + " in the spool";
    if (status.jobs.unfinished() > 0)
        work += formatCount(status.jobs.unfinished(), "job");
    if (status.callbacks.pending > 0)
        work += formatCount(status.callbacks.pending, "callback");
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
