#include "telemetry/counters.h"

namespace forebay {
namespace {

size_t refusalIndex(int status)
{
    return size_t(std::ranges::find(refusalStatuses, status) - refusalStatuses.begin());
}

} // namespace

void Counters::countRefusal(const QByteArray& source, const Failure& failure)
{
    limitedRequests += failure.code() == FailureCode::RateLimited ? 1 : 0;
    if (const size_t index = refusalIndex(int(failure.status())); index < refusals.size())
        ++refusals[index];
    if (!source.isEmpty())
        sources.countAnswer(source, {.isRefusal = true});
}

qint64 Counters::refusedWith(int status) const
{
    return refusals.at(refusalIndex(status));
}

void Counters::countFlush(qint64 bytes, double seconds)
{
    batchBytes.Observe(double(bytes));
    flushSeconds.Observe(seconds);
    ++flushes;
    slowFlushes += seconds > flushObjectiveSeconds ? 1 : 0;
    slowestFlush.change([&](double& slowest) { slowest = std::max(slowest, seconds); });
}

} // namespace forebay
