#include "jobs/analysis_task.h"

#include "base/bytes.h"
#include "base/date_time.h"
#include "base/format.h"
#include "jobs/file_records.h"
#include "protocol/codec.h"
#include "telemetry/traffic.h"

#include <QRandomGenerator>

namespace forebay::jobs {
namespace {

constexpr qint64 stepBytes = 4 * MiB;
constexpr qint64 defaultSampleSize = 20;

class Collector
{
public:
    Collector() = default;
    virtual ~Collector() = default;
    Q_DISABLE_COPY_MOVE(Collector)

    virtual void add(const ScannedRecord& scanned, const Verdict& verdict, const Scanner& envelope) = 0;
    virtual protocol::JobResult result() const = 0;
};

// Counts by a text of the user's, in bounded memory.
class Counts
{
public:
    void add(std::string_view text)
    {
        constexpr size_t kinds = 100;
        const std::string key = text.empty() ? "(none)" : redactedName(text);
        ++m_counts[m_counts.size() < kinds || m_counts.contains(key) ? key : "(other)"];
    }

    std::map<QString, qint64> all() const
    {
        std::map<QString, qint64> counts;
        for (const auto& [key, count] : m_counts)
            counts[textOf(key)] = count;
        return counts;
    }

private:
    std::map<std::string, qint64> m_counts;
};

class Description final : public Collector
{
public:
    void add(const ScannedRecord& scanned, const Verdict& verdict, const Scanner& envelope) override
    {
        const auto size = qint64(scanned.text.size());
        m_smallest = m_records++ == 0 ? size : std::min(m_smallest, size);
        m_largest = std::max(m_largest, size);
        m_bytes += size;
        m_engines.add(envelope.topLevelString("engine"));
        m_versions.add(envelope.topLevelString("plan_version"));
        if (verdict.rejection) {
            m_rejections.add(nameOf(verdict.rejection->reason).toStdString());
        } else if (const std::optional<Timestamp> time =
                       parseTime(envelope.topLevelString("execution_timestamp"), TimeSyntax::Iso8601)) {
            m_first = std::min(m_first.value_or(*time), *time);
            m_last = std::max(m_last, time);
        }
    }

    protocol::JobResult result() const override
    {
        const qint64 mean = m_bytes / std::max<qint64>(m_records, 1);
        return {.byEngine = m_engines.all(),
                .byPlanVersion = m_versions.all(),
                .byRejection = m_rejections.all(),
                .sizeBytes = protocol::SizeSummary{m_smallest, m_largest, mean, m_bytes},
                .timeRange = protocol::TimeRange{m_first, m_last}};
    }

private:
    Counts m_engines;
    Counts m_versions;
    Counts m_rejections;
    qint64 m_records = 0;
    qint64 m_smallest = 0;
    qint64 m_largest = 0;
    qint64 m_bytes = 0;
    std::optional<Timestamp> m_first;
    std::optional<Timestamp> m_last;
};

class Relation final : public Collector
{
public:
    explicit Relation(int partitions) : m_volumes(size_t(partitions)) {}

    void add(const ScannedRecord& /*scanned*/, const Verdict& verdict, const Scanner& /*envelope*/) override
    {
        if (verdict.rejection)
            return;
        ++m_volumes[size_t(partitionOf(verdict.queryHash.text(), int(m_volumes.size())))];
        ++m_counts[std::string(verdict.queryHash.text())];
        // Counts are exact up to this many fingerprints. Past it the rarest are forgotten, which the hottest survive.
        constexpr size_t remembered = 100'000;
        for (qint64 rare = 1; m_counts.size() > (rare == 1 ? remembered : remembered / 2); rare *= 2) {
            std::erase_if(m_counts, [&](const auto& entry) { return entry.second <= rare; });
            m_exact = false;
        }
    }

    protocol::JobResult result() const override
    {
        std::vector<HotFingerprints::Entry> entries;
        for (const auto& [hash, count] : m_counts)
            entries.push_back({QueryHash(hash), count});
        const auto total = double(std::reduce(m_volumes.begin(), m_volumes.end()));
        std::vector<protocol::FileFingerprint> hottest;
        for (const HotFingerprints::Entry& entry : hottestOf(std::move(entries), 10)) {
            const std::string_view hash = entry.queryHash.text();
            hottest.push_back(
                {textOf(hash), entry.records, double(entry.records) / total, partitionOf(hash, int(m_volumes.size()))});
        }
        protocol::JobResult result{.partitions = std::ssize(m_volumes),
                                   .recordsByPartition = m_volumes,
                                   .skew = skewOf(m_volumes),
                                   .hottest = hottest};
        result.fingerprints.emplace(m_exact ? protocol::Nullable<qint64>(std::ssize(m_counts)) : std::nullopt);
        return result;
    }

private:
    std::vector<qint64> m_volumes;
    std::unordered_map<std::string, qint64> m_counts;
    bool m_exact = true;
};

// Reservoir sampling.
class Sample final : public Collector
{
public:
    explicit Sample(qint64 size) : m_size(size) {}

    void add(const ScannedRecord& /*scanned*/, const Verdict& verdict, const Scanner& envelope) override
    {
        if (verdict.rejection)
            return;
        const qint64 slot = m_seen < m_size ? m_seen : m_random.bounded(m_seen + 1);
        ++m_seen;
        if (slot >= m_size)
            return;
        m_kept.resize(std::max(m_kept.size(), size_t(slot + 1)));
        m_kept[size_t(slot)] = {m_seen, standardFields(envelope)};
    }

    protocol::JobResult result() const override
    {
        auto inFileOrder = m_kept;
        std::ranges::sort(inFileOrder, {}, &RankedSample::first);
        std::vector<protocol::SampledEnvelope> sample;
        std::ranges::transform(inFileOrder, std::back_inserter(sample), &RankedSample::second);
        return {.sample = sample};
    }

private:
    using RankedSample = std::pair<qint64, protocol::SampledEnvelope>;

    static protocol::SampledEnvelope standardFields(const Scanner& envelope)
    {
        const auto redactedField = [&](const char* name) {
            const std::string_view text = envelope.topLevelString(name);
            return protocol::nullIfEmpty(text.empty() ? QString() : textOf(redactedName(text)));
        };
        const std::string_view time = envelope.topLevelString("execution_timestamp");
        return {.queryHash = textOf(envelope.topLevelString("query_hash")),
                .executionTimestamp = isDateTime(time) ? std::optional(textOf(time.substr(0, 64))) : std::nullopt,
                .planVersion = redactedField("plan_version"),
                .engine = redactedField("engine")};
    }

    qint64 m_size;
    qint64 m_seen = 0;
    std::vector<RankedSample> m_kept;
    QRandomGenerator m_random = QRandomGenerator::securelySeeded();
};

std::unique_ptr<Collector> collectorFor(const Job& job, int partitions)
{
    if (job.kind == JobKind::RelationPass)
        return std::make_unique<Relation>(
            int(protocol::decodeBody<protocol::RelationOptions>(job.request).partitions.value_or(partitions)));
    if (job.kind == JobKind::SampleRefresh)
        return std::make_unique<Sample>(
            protocol::decodeBody<protocol::SampleOptions>(job.request).size.value_or(defaultSampleSize));
    return std::make_unique<Description>();
}

class AnalysisTask final : public Task
{
public:
    AnalysisTask(JobContext& context, const Job& job)
        : m_collector(collectorFor(job, context.settings.partitions)),
          m_fileSize(context.uploads.sizeOf(job.fileId)),
          m_file(context, job.fileId)
    {
    }

    Step step() override
    {
        for (const qint64 until = m_file.textBytes() + stepBytes; m_file.textBytes() < until;) {
            const std::optional<ScannedRecord> scanned = m_file.next();
            if (!scanned)
                return {.end = finish()};
            const Verdict verdict = m_file.gate().judge(*scanned);
            m_rejected += verdict.rejection ? 1 : 0;
            m_collector->add(*scanned, verdict, m_file.gate().scanner());
        }
        return {};
    }

    protocol::JobProgress progress() const override
    {
        return progressInFile(protocol::JobPhase::Reading, m_file.bytesRead(), m_fileSize);
    }

    protocol::JobResult resultSoFar() const override { return withCounts({}); }

private:
    protocol::JobResult withCounts(protocol::JobResult result) const
    {
        result.records = m_file.count();
        result.wouldPass = m_file.count() - m_rejected;
        result.wouldFail = m_rejected;
        return result;
    }

    JobEnd finish() const
    {
        return {JobStatus::Succeeded, withCounts(m_collector->result()),
                "Read " + formatCount(m_file.count(), "record") + "."};
    }

    std::unique_ptr<Collector> m_collector;
    qint64 m_fileSize;
    FileRecords m_file;
    qint64 m_rejected = 0;
};

} // namespace

std::unique_ptr<Task> makeAnalysisTask(JobContext& context, const Job& job)
{
    return std::make_unique<AnalysisTask>(context, job);
}

void checkFileJobRequest(const Job& job)
{
    if (job.kind == JobKind::ParseAndIngest || job.kind == JobKind::Replay)
        throw Failure::invalid(
            "job_kind", job.kind == JobKind::Replay
                            ? "A REPLAY job is made by POST /api/v1/dead-letters:replay."
                            : "A PARSE_AND_INGEST job is made by an upload. To send a stored file again, use REPARSE.");
    protocol::decodeBody<protocol::ReparseOptions>(job.request);
    collectorFor(job, 1);
}

} // namespace forebay::jobs
