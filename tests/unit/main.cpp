#include "harness/suites.h"

int main(int argc, char** argv)
{
    const QCoreApplication application(argc, argv);
    return forebay::test::runSuites(QCoreApplication::arguments());
}
