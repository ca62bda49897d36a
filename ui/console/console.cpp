#include "console/console.h"

#include "console/main_window.h"

#include <QApplication>

namespace forebay::ui {

std::unique_ptr<QCoreApplication> makeApplication(int& argc, char** argv)
{
    auto application = std::make_unique<QApplication>(argc, argv);
    // A folder of its own, since the gateway's config directory may be read-only, or not wanted at all.
    QApplication::setOrganizationName("forebay-console");
    QApplication::setApplicationName("forebay");
    QApplication::setDesktopFileName("forebay");
    QApplication::setStyle("Fusion");
    QApplication::setWindowIcon(theme::applicationIcon());
    theme::apply(theme::savedAppearance());
    return application;
}

void runConsole(const client::ConsoleTargets& targets)
{
    MainWindow window(targets);
    window.show();
    QApplication::exec();
}

} // namespace forebay::ui
