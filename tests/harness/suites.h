// Links many QtTest suites into one program, since each program costs a link of Qt and Boost.
#pragma once

#include <QTest>

namespace forebay::test {

using MakeSuite = std::unique_ptr<QObject> (*)();

bool addSuite(MakeSuite make) noexcept;

// As `const bool name = registered<Suite>();` at the end of a suite's file.
template <typename Suite>
bool registered() noexcept
{
    return addSuite([]() -> std::unique_ptr<QObject> { return std::make_unique<Suite>(); });
}

// Runs them all, or the one that the first argument names. Further arguments go to QtTest.
int runSuites(QStringList arguments);

} // namespace forebay::test
