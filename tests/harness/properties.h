// Property tests on RapidCheck. A property draws what it needs from a Random, and states what holds with RC_ASSERT.
// When it fails, RapidCheck runs it again with smaller draws, and the smallest failure is reported. So 0 should be the
// simplest choice of each draw.
#pragma once

#include <QList>
#include <QString>

#include <functional>
#include <rapidcheck.h>

// How a failed RC_ASSERT prints its operands.
void showValue(const QByteArray& bytes, std::ostream& out);
void showValue(const QString& text, std::ostream& out);

template <typename T>
void showValue(const QList<T>& items, std::ostream& out)
{
    rc::show(std::vector<T>(items.begin(), items.end()), out);
}

namespace forebay::test {

// Only for the thread that runs the property.
class Random
{
public:
    // From 0 to `end` - 1.
    template <std::integral Number>
    Number bounded(Number end)
    {
        return Number(draw(quint64(end)));
    }
    quint32 generate() { return quint32(draw(quint64(1) << 32)); }
    quint64 generate64() { return quint64(generate()) << 32 | generate(); }

private:
    static quint64 draw(quint64 end);
};

// Runs `count` cases, which follow from TEST_SEED or 1.
void checkProperty(int count, const std::function<void(Random&)>& property);

} // namespace forebay::test
