// Works the real console for the manual's pictures and for the benchmark.
//
//   console-probe screenshots DIRECTORY   the pictures of the manual, from the running demo
//   console-probe review DIRECTORY        every page, small and large, light and dark, in each state
//   console-probe watch URL SECONDS idle|busy
//                                         prints the longest stall of the GUI thread, and its share of a core
#include "base/json.h"
#include "console/console.h"
#include "console/main_window.h"
#include "demo/demo.h"
#include "gateway/gateway.h"
#include "harness/samples.h"
#include "kit/table.h"

#include <QApplication>
#include <QDir>
#include <QTcpServer>

#include <iostream>

namespace forebay::test {
namespace {

using ui::PageId;
using Mode = client::ConsoleTargets::Mode;

constexpr std::array<std::pair<PageId, const char*>, 10> pageNames = {{{PageId::Overview, "overview"},
                                                                       {PageId::Partitions, "partitions"},
                                                                       {PageId::DeadLetters, "dead-letters"},
                                                                       {PageId::Jobs, "jobs"},
                                                                       {PageId::Callbacks, "callbacks"},
                                                                       {PageId::Schemas, "schemas"},
                                                                       {PageId::Send, "send"},
                                                                       {PageId::Sources, "sources"},
                                                                       {PageId::Incidents, "incidents"},
                                                                       {PageId::Find, "find"}}};

// QTest::qWait() polls, which would count as the console's own work.
void letRun(Millis time)
{
    QEventLoop loop;
    QTimer::singleShot(time, Qt::PreciseTimer, &loop, &QEventLoop::quit);
    loop.exec();
}

template <typename Widget>
Widget* named(QWidget& within, const QString& name)
{
    const QList<Widget*> all = within.findChildren<Widget*>();
    const auto found = std::ranges::find(all, name, &QWidget::accessibleName);
    return found == all.end() ? nullptr : *found;
}

void chooseRow(QWidget& page, const QString& name, const QString& containing = {})
{
    auto* table = named<ui::Table>(page, name);
    for (int row = 0; table && row < table->rows().rowCount() && table->selectedRows().isEmpty(); ++row) {
        const auto shows = [&](const ui::Cell& cell) { return cell.whole.contains(containing); };
        if (std::ranges::any_of(table->rows().rowAt(row).cells, shows))
            table->selectRow(row);
    }
    if (table)
        letRun(150ms);
}

// Shows a page as it is when in use.
void visit(ui::MainWindow& window, PageId id)
{
    ui::Page& page = window.showPage(id);
    letRun(150ms);
    chooseRow(page, "Groups", "Infinity");
    chooseRow(page, "Dead letter list");
    chooseRow(page, "Job list", " 3 rejected");
    chooseRow(page, "Callback list", "/down");
    chooseRow(page, "Source list");
    if (id == PageId::Find) {
        page.follow({id, ui::Link::Search{"orders-db"}});
        letRun(800ms);
    }
    if (auto* example = named<QPushButton>(page, "Example"); example && !page.property("filled").toBool()) {
        page.setProperty("filled", true);
        example->click();
    }
    letRun(id == PageId::Send || id == PageId::Schemas ? 400ms : 0ms);
}

struct Studio
{
    Studio(const SettingValues& flags, bool withDemo) : scratch(flags)
    {
        const client::Endpoint own{.url = gateway->address().url, .token = gateway->firstToken()};
        traffic = withDemo ? std::make_unique<demo::Demo>(own, scratch.settings) : nullptr;
        window = std::make_unique<ui::MainWindow>(client::ConsoleTargets{Mode::Embedded, {own}, withDemo});
        window->show();
    }

    void shoot(const QString& prefix, QSize size, ui::Appearance appearance, const QList<PageId>& only = {}) const
    {
        ui::theme::apply(appearance);
        window->resize(size);
        for (const auto& [id, name] : pageNames) {
            if (!only.isEmpty() && !only.contains(id))
                continue;
            visit(*window, id);
            window->grab().save(prefix + name + ".png");
        }
    }

    void shootAll(const QString& prefix) const
    {
        for (const auto& [shade, appearance] :
             {std::pair{"light", ui::Appearance::Light}, {"dark", ui::Appearance::Dark}}) {
            shoot(prefix + "-small-" + shade + '-', {1280, 720}, appearance);
            shoot(prefix + "-large-" + shade + '-', {1920, 1080}, appearance);
        }
    }

    void shootUnknownVersion(const QString& prefix) const
    {
        window->resize(1280, 720);
        ui::Page& page = window->showPage(PageId::DeadLetters);
        page.follow({PageId::DeadLetters, protocol::DeadLetterFilter{.reason = Reason::UnknownPlanVersion}});
        letRun(300ms);
        chooseRow(page, "Dead letter list");
        window->grab().save(prefix + "-dead-letters.png");
        named<QPushButton>(page, "Open in Schemas")->click();
        letRun(600ms);
        window->grab().save(prefix + "-schemas.png");
    }

    Scratch scratch;
    std::unique_ptr<Gateway> gateway = std::make_unique<Gateway>(scratch.settings, QProcessEnvironment());
    std::unique_ptr<demo::Demo> traffic;
    std::unique_ptr<ui::MainWindow> window;
};

void takeScreenshots(const QString& directory)
{
    const Studio studio(demo::settingFlags(), true);
    letRun(62s);
    studio.shoot(directory + '/', {1280, 800}, ui::Appearance::Light,
                 {PageId::Overview, PageId::DeadLetters, PageId::Jobs, PageId::Send, PageId::Find});
    studio.shoot(directory + '/', {1280, 800}, ui::Appearance::Dark, {PageId::Partitions, PageId::Callbacks});
    studio.window->showPage(PageId::Sources);
    letRun(10s); // for the lines of the rates
    studio.shoot(directory + '/', {1280, 800}, ui::Appearance::Dark, {PageId::Sources});
}

void takeReviewShots(const QString& directory)
{
    QTcpServer silent;
    silent.listen(QHostAddress::LocalHost);
    SettingValues withoutKafka = demo::settingFlags();
    withoutKafka["kafka_brokers"] = {"127.0.0.1:" + QString::number(silent.serverPort())};
    const Studio outage(withoutKafka, true);
    Studio busy(demo::settingFlags(), true);
    Studio({}, false).shootAll(directory + "/empty");
    outage.shootAll(directory + "/outage");
    busy.shootAll(directory + "/busy");
    outage.shootUnknownVersion(directory + "/unknown-version");
    busy.gateway.reset();
    letRun(2s);
    busy.shootAll(directory + "/disconnected");
}

void watch(const QStringList& arguments)
{
    ui::MainWindow window({Mode::Connected, {{.url = arguments[0], .token = qEnvironmentVariable("FOREBAY_TOKEN")}}});
    window.resize(1920, 1080);
    window.show();
    const bool busy = arguments[2] == "busy";
    letRun(2s);

    // A stall is the time between two turns of the event loop. The thread's own CPU time tells it from a wait for a
    // core.
    const auto cpuSeconds = [](clockid_t clock) {
        timespec time{};
        ::clock_gettime(clock, &time);
        return double(time.tv_sec) + double(time.tv_nsec) / 1e9;
    };
    double longestStall = 0;
    double longestWork = 0;
    auto lastTurn = Steady::now();
    double lastCpu = cpuSeconds(CLOCK_THREAD_CPUTIME_ID);
    QTimer turns;
    QObject::connect(&turns, &QTimer::timeout, [&] {
        longestStall = std::max(longestStall, toSeconds(Steady::now() - lastTurn));
        longestWork = std::max(longestWork, cpuSeconds(CLOCK_THREAD_CPUTIME_ID) - lastCpu);
        lastTurn = Steady::now();
        lastCpu = cpuSeconds(CLOCK_THREAD_CPUTIME_ID);
    });
    turns.setTimerType(Qt::PreciseTimer);
    if (busy)
        turns.start(2ms);

    const auto started = Steady::now();
    const double cpuAtStart = cpuSeconds(CLOCK_PROCESS_CPUTIME_ID);
    for (size_t turn = 0; Steady::now() - started < std::chrono::seconds(arguments[1].toInt()); ++turn) {
        if (busy)
            visit(window, pageNames.at(turn % pageNames.size()).first);
        letRun(1s);
    }
    const double share = (cpuSeconds(CLOCK_PROCESS_CPUTIME_ID) - cpuAtStart) / toSeconds(Steady::now() - started);
    std::cout << toJsonText(QJsonObject{{"stall_ms", longestStall * 1000},
                                        {"work_ms", longestWork * 1000},
                                        {"cpu_share", share}})
                     .toStdString()
              << '\n';
}

} // namespace
} // namespace forebay::test

int main(int argc, char** argv)
{
    using namespace forebay::test;
    const QTemporaryDir home;
    qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
    const auto application = forebay::ui::makeApplication(argc, argv);
    const QStringList arguments = QCoreApplication::arguments().mid(2);
    const QString command = QCoreApplication::arguments().value(1);
    if (command == "watch" && arguments.size() == 3)
        watch(arguments);
    else if ((command == "screenshots" || command == "review") && arguments.size() == 1 && QDir().mkpath(arguments[0]))
        (command == "review" ? takeReviewShots : takeScreenshots)(arguments[0]);
    else
        return 2;
    return 0;
}
