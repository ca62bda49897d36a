#include "harness/suites.h"

namespace forebay::test {
namespace {

std::vector<MakeSuite>& suites()
{
    static std::vector<MakeSuite> all;
    return all;
}

} // namespace

bool addSuite(MakeSuite make) noexcept
{
    suites().push_back(make);
    return true;
}

int runSuites(QStringList arguments)
{
    const QString only = arguments.size() > 1 && !arguments[1].startsWith('-') ? arguments.takeAt(1) : QString();
    qputenv("TEST_INVARIANTS", "1");
    int ran = 0;
    int failures = 0;
    for (const MakeSuite make : suites()) {
        const std::unique_ptr<QObject> suite = make();
        if (!QString(suite->metaObject()->className()).endsWith(only))
            continue;
        failures += QTest::qExec(suite.get(), arguments);
        ++ran;
    }
    return ran > 0 && failures == 0 ? 0 : 1;
}

} // namespace forebay::test
