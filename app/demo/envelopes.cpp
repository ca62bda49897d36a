#include "demo/envelopes.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/json.h"
#include "scan/json_text.h"

namespace forebay::demo {
namespace {

constexpr double hotShare = 0.24;

QByteArray with(const QByteArray& envelope, const QString& field, const QString& value)
{
    return EnvelopePatch{{{field, toJsonText(value)}}}.applyTo(view(envelope));
}

QByteArray stamped(const QByteArray& envelope)
{
    return with(envelope, "execution_timestamp", formatTime(wallClock()));
}

} // namespace

Envelopes::Envelopes() : m_samples(readFile(":/samples/plans.ndjson").trimmed().split('\n')) {}

QByteArray Envelopes::good()
{
    return stamped(m_samples[chance() < hotShare ? 0 : m_random.bounded(m_samples.size())]);
}

QByteArray Envelopes::ofUnknownVersion()
{
    return with(good(), "plan_version", "v3");
}

QByteArray Envelopes::faulty()
{
    QByteArray envelope = good();
    const double kind = chance();
    if (kind < 0.5) {
        while (!memberValue(view(envelope), "raw_explain_output").starts_with('['))
            envelope = good();
        return with(envelope, "plan_version", "v1");
    }
    if (kind < 0.75)
        return with(envelope, "execution_timestamp", formatTime(wallClock()).left(19).replace('T', ' '));
    if (kind < 0.9 && envelope.contains("\"Total Cost\":"))
        return envelope.replace("\"Total Cost\":", R"("Plan Rows":Infinity,"Total Cost":)");
    return envelope.left(envelope.size() / 2);
}

} // namespace forebay::demo
