#include "console/console.h"
#include "harness/suites.h"

#include <QTemporaryDir>

int main(int argc, char** argv)
{
    const QTemporaryDir home; // for what the console remembers
    qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
    const auto application = forebay::ui::makeApplication(argc, argv);
    return forebay::test::runSuites(QCoreApplication::arguments());
}
