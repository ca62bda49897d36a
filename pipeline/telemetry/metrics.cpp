// Monitor's answer to Prometheus. Families are made at each scrape from what the stages count anyway.
#include "protocol/dead_letters.h"
#include "telemetry/monitor.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace forebay {
namespace {

using prometheus::MetricType;

class Exposition
{
public:
    Exposition& family(const char* name, MetricType type, const char* help, const char* label = "")
    {
        m_families.push_back({name, help, type, {}});
        m_label = label;
        return *this;
    }

    void add(double value, const std::string& labelValue = {})
    {
        prometheus::ClientMetric& metric = m_families.back().metric.emplace_back();
        metric.counter.value = value;
        metric.gauge.value = value;
        if (!m_label.empty())
            metric.label.push_back({m_label, labelValue});
    }

    void counter(const char* name, const char* help, qint64 value)
    {
        family(name, MetricType::Counter, help).add(double(value));
    }
    void gauge(const char* name, const char* help, double value) { family(name, MetricType::Gauge, help).add(value); }

    void histogram(const char* name, const char* help, const prometheus::Histogram& histogram)
    {
        m_families.push_back({name, help, MetricType::Histogram, {histogram.Collect()}});
    }

    template <typename Counts, typename Name>
    void counters(const char* name, const char* help, const char* label, const Counts& counts, Name labelAt)
    {
        family(name, MetricType::Counter, help, label);
        for (size_t i = 0; i < counts.size(); ++i)
            add(double(counts[i]), labelAt(i));
    }

    template <NamedEnum Enum>
    void add(qint64 value, Enum labelValue)
    {
        add(double(value), nameOf(labelValue).toStdString());
    }

    QByteArray text() const { return QByteArray::fromStdString(prometheus::TextSerializer().Serialize(m_families)); }

private:
    std::vector<prometheus::MetricFamily> m_families;
    std::string m_label;
};

template <NamedEnum Enum>
std::string nameAt(size_t index)
{
    return nameOf(Enum(index)).toStdString();
}

void addIntake(Exposition& out, const StatusSnapshot& now, const Counters& counts, const Settings& settings)
{
    out.counter("pipeline_validation_success_total", "Records that passed the gate and were stored.", counts.accepted);
    out.counter("pipeline_validation_failure_total", "Records that the gate rejected and stored as dead letters.",
                counts.rejected);
    out.gauge("pipeline_queue_depth", "Records read but not yet synced.", double(now.queueDepth));
    out.gauge("pipeline_queue_capacity", "The setting queue_capacity.", double(settings.queueCapacity));
    out.counters("pipeline_requests_refused_total", "Requests with records of which nothing was stored.", "status",
                 counts.refusals, [](size_t i) { return std::to_string(refusalStatuses.at(i)); });
    out.counter("pipeline_requests_limited_total",
                "Of those refused with 429, the ones over their source's rate limit.", counts.limitedRequests);
    out.counter("pipeline_sampled_out_total", "Valid records that a sampling rule dropped.", counts.sampledOut);
    out.histogram("pipeline_batch_size_bytes", "Bytes of records in one batch for one partition.", counts.batchBytes);
    out.histogram("ingest_flush_duration_seconds", "From a batch's hand-over to the broker's acknowledgement.",
                  counts.flushSeconds);
}

void addBacklog(Exposition& out, const StatusSnapshot& now, const Counters& counts)
{
    out.gauge("pipeline_spool_records", "Records accepted and not yet passed on.", double(now.spoolRecords));
    out.gauge("pipeline_spool_bytes", "What those records take, compressed and sealed.", double(now.spoolBytes));
    out.gauge("pipeline_spool_oldest_age_seconds", "Age of the oldest of them.", now.spoolOldestAgeSeconds);
    out.counter("pipeline_spool_evicted_total", "Records dropped under spool_when_full = evict-oldest.",
                counts.evicted);
    out.counter("pipeline_spool_damaged_total", "Times that damage was found in the spool.",
                now.damage[size_t(StoreName::Spool)].totals.reports);
    out.family("pipeline_damage_reports", MetricType::Gauge, "Reports of damage that no operator has acknowledged.",
               "store");
    for (size_t store = 0; store < enumeratorCount<StoreName>; ++store)
        out.add(now.damage.at(store).openReports, StoreName(store));
    out.family("pipeline_records_lost_total", MetricType::Counter, "Accepted records that damage on disk has taken.",
               "store");
    for (size_t store = 0; store < enumeratorCount<StoreName>; ++store)
        out.add(now.damage.at(store).totals.lostRecords, StoreName(store));
    out.gauge("pipeline_stalled_seconds", "The longest that waiting records, jobs or callbacks have not moved.",
              now.stalledSeconds);
    out.gauge("pipeline_breaker_state", "0 closed, 1 half-open, 2 open.", double(now.breaker));

    out.counters("pipeline_dead_letters_total", "Records that became dead letters.", "reason", counts.deadLetters,
                 nameAt<Reason>);
    out.family("pipeline_dead_letter_rows", MetricType::Gauge, "Dead letters in the store.", "state");
    out.add(now.deadLetters.discarded, protocol::LetterState::Discarded);
    out.add(now.deadLetters.open, protocol::LetterState::Open);
    out.add(now.deadLetters.replayed, protocol::LetterState::Replayed);
}

void addPartitions(Exposition& out, const StatusSnapshot& now, const Counters& counts)
{
    out.counters("pipeline_partition_records_total", "Records that the broker has acknowledged.", "partition",
                 counts.delivered, [](size_t i) { return std::to_string(i); });
    out.family("pipeline_consumer_lag", MetricType::Gauge,
               "Records that consumer_group has yet to read; absent while unknown.", "partition");
    for (size_t i = 0; i < now.partitions.size(); ++i) {
        if (const std::optional<qint64> lag = now.partitions[i].consumerLag)
            out.add(double(*lag), std::to_string(i));
    }
    out.gauge("pipeline_partition_skew", "The busiest partition over the mean, across 5 minutes.",
              skewOf(counts.traffic.recent(Steady::now())));
}

void addStores(Exposition& out, const StatusSnapshot& now, const Counters& counts)
{
    out.family("pipeline_store_bytes", MetricType::Gauge,
               "What a store holds that would not be reclaimed to make room.", "store");
    for (const StoreUsageWithAdvice& use : now.stores)
        out.add(use.bytes, use.name);
    out.family("pipeline_store_max_bytes", MetricType::Gauge, "What a store may hold.", "store");
    for (const StoreUsageWithAdvice& use : now.stores)
        out.add(use.maxBytes, use.name);
    out.gauge("pipeline_store_available", "1 while the SQLite or PostgreSQL store can be used.",
              now.storeAvailable ? 1 : 0);

    out.counter("pipeline_duplicates_avoided_total",
                "Records that were found on their partition already, and not sent again.", counts.repeatsAvoided);
    out.counters("pipeline_tail_reads_total",
                 "Looks for such records; after one that was not whole, some may be sent twice.", "outcome",
                 counts.tailReads, nameAt<TailOutcome>);
    out.counters("callback_attempts_total", "Attempts to deliver a callback; dead is a failure that was the last.",
                 "outcome", counts.callbackAttempts, nameAt<CallbackOutcome>);
    out.family("callback_outbox_rows", MetricType::Gauge, "Rows in the outbox.", "status");
    out.add(now.callbacks.dead, protocol::CallbackStatus::Dead);
    out.add(now.callbacks.delivered, protocol::CallbackStatus::Delivered);
    out.add(now.callbacks.pending, protocol::CallbackStatus::Pending);
}

// Each source is five series, so only so many get a label: the first of the list,
// and those that have had the most rejected or refused.
std::vector<protocol::Source> labelledSources(std::vector<protocol::Source> sources)
{
    constexpr ptrdiff_t byList = 40;
    constexpr ptrdiff_t byFaults = 10;
    if (std::ssize(sources) > byList + byFaults) {
        std::ranges::partial_sort(sources.begin() + byList, sources.begin() + byList + byFaults, sources.end(),
                                  std::greater(),
                                  [](const protocol::Source& source) { return source.rejected + source.refused; });
        sources.resize(byList + byFaults);
    }
    return sources;
}

void addSources(Exposition& out, const StatusSnapshot& now, const std::vector<protocol::Source>& sources)
{
    const auto add = [&](const char* name, MetricType type, const char* help, auto valueOf) {
        out.family(name, type, help, "source");
        for (const protocol::Source& source : sources)
            out.add(double(std::invoke(valueOf, source)), source.name.toStdString());
    };
    using protocol::Source;
    add("pipeline_source_accepted_total", MetricType::Counter, "A source's records that were accepted.",
        &Source::accepted);
    add("pipeline_source_rejected_total", MetricType::Counter, "Those that were rejected.", &Source::rejected);
    add("pipeline_source_sampled_out_total", MetricType::Counter, "Those that were sampled out.", &Source::sampledOut);
    add("pipeline_source_refused_total", MetricType::Counter, "Its requests that were refused.", &Source::refused);
    add("pipeline_source_last_seen_seconds", MetricType::Gauge,
        "When it last sent, since 1970; 0 if that is not known.",
        [](const Source& source) { return toSeconds(source.lastSeenAt.value_or(Timestamp()).time_since_epoch()); });
    out.gauge("pipeline_sources_silent", "Sources that have sent nothing for longer than expected.",
              double(std::ranges::count_if(now.silentSources, &SilentSource::isCertain)));
}

} // namespace

QByteArray Monitor::metrics() const
{
    const StatusSnapshot now = m_hooks.gather();
    Exposition out;

    addIntake(out, now, m_counters, m_settings);
    addBacklog(out, now, m_counters);
    addPartitions(out, now, m_counters);
    addStores(out, now, m_counters);
    addSources(out, now, labelledSources(m_hooks.listSources()));
    return out.text();
}

} // namespace forebay
