#include "harness/properties.h"

#include <QTest>

#include <rapidcheck/detail/TestListenerAdapter.h>

void showValue(const QByteArray& bytes, std::ostream& out)
{
    rc::show(bytes.toStdString(), out);
}

void showValue(const QString& text, std::ostream& out)
{
    rc::show(text.toStdString(), out);
}

namespace forebay::test {

quint64 Random::draw(quint64 end)
{
    // RapidCheck would otherwise keep the early cases to the low end of the range.
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<quint64>(0, end));
}

void checkProperty(int count, const std::function<void(Random&)>& property)
{
    // rc::check() takes its seed and count only from the environment, the same for all properties.
    using namespace rc::detail;
    const TestParams params{.seed = quint64(std::max(1, qEnvironmentVariableIntValue("TEST_SEED"))),
                            .maxSuccess = count};
    TestListenerAdapter quiet;
    const TestResult result = checkTestable(
        [&] {
            Random random;
            property(random);
        },
        TestMetadata(), params, quiet, std::unordered_map<std::string, Reproduce>());
    if (FailureResult failure; result.match(failure)) {
        const std::string message = failure.description + "\nIn case " + std::to_string(failure.numSuccess + 1) +
                                    " of TEST_SEED=" + std::to_string(params.seed) + ", shrunk " +
                                    std::to_string(failure.reproduce.shrinkPath.size()) + " times.";
        QFAIL(message.c_str());
    }
    SuccessResult success{};
    QVERIFY(result.match(success) && success.numSuccess == count);
}

} // namespace forebay::test
