#include "jobs/analysis_task.h"

#include "base/bytes.h"
#include "base/format.h"
#include "gate/date_time.h"
#include "jobs/file_records.h"
#include "telemetry/traffic.h"

#include <QJsonDocument>
#include <QRandomGenerator>

namespace forebay::jobs {
namespace {

constexpr qint64 stepBytes = 4 * MiB;
constexpr qint64 largestSample = 1000;

class Collector
{
public:
    Collector() = default;
    virtual ~Collector() = default;
    Q_DISABLE_COPY_MOVE(Collector)

    virtual void add(const ScannedRecord& piece, const Verdict& verdict, const Scanner& envelope) = 0;
    virtual QJsonObject result() const = 0;
};

// Counts by a text of the user's, in bounded memory.
class Counts
{
public:
    void add(std::string_view text)
    {
        constexpr size_t kinds = 100;
        const std::string key = text.empty() ? "(none)" : quotable(text);
        ++m_counts[m_counts.size() < kinds || m_counts.contains(key) ? key : "(other)"];
    }

    QJsonObject toJson() const
    {
        QJsonObject object;
        for (const auto& [key, count] : m_counts)
            object[textOf(key)] = count;
        return object;
    }

private:
    std::map<std::string, qint64> m_counts;
};

class Description final : public Collector
{
public:
    void add(const ScannedRecord& piece, const Verdict& verdict, const Scanner& envelope) override
    {
        const auto size = qint64(piece.text.size());
        m_smallest = m_records++ == 0 ? size : std::min(m_smallest, size);
        m_largest = std::max(m_largest, size);
        m_bytes += size;
        m_engines.add(envelope.envelopeText("engine"));
        m_versions.add(envelope.envelopeText("plan_version"));
        if (verdict.rejection) {
            m_rejections.add(nameOf(verdict.rejection->reason));
        } else if (const std::optional<Timestamp> time =
                       parseTime(textOf(envelope.envelopeText("execution_timestamp")))) {
            m_first = std::min(m_first.value_or(*time), *time);
            m_last = std::max(m_last, time);
        }
    }

    QJsonObject result() const override
    {
        return {{"by_engine", m_engines.toJson()},
                {"by_plan_version", m_versions.toJson()},
                {"by_rejection", m_rejections.toJson()},
                {"size_bytes", QJsonObject{{"min", m_smallest},
                                           {"max", m_largest},
                                           {"mean", m_bytes / std::max<qint64>(m_records, 1)},
                                           {"total", m_bytes}}},
                {"time_range", QJsonObject{{"first", timeOrNull(m_first)}, {"last", timeOrNull(m_last)}}}};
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

    void add(const ScannedRecord& /*piece*/, const Verdict& verdict, const Scanner& /*envelope*/) override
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

    QJsonObject result() const override
    {
        std::vector<HotFingerprints::Entry> entries;
        for (const auto& [hash, count] : m_counts)
            entries.push_back({QueryHash(hash), count});
        const auto total = double(std::reduce(m_volumes.begin(), m_volumes.end()));
        const QJsonArray hottest =
            toJsonArray(hottestOf(std::move(entries), 10), [&](const HotFingerprints::Entry& entry) {
                return QJsonObject{{"query_hash", textOf(entry.queryHash.text())},
                                   {"records", entry.records},
                                   {"share", double(entry.records) / total},
                                   {"partition", partitionOf(entry.queryHash.text(), int(m_volumes.size()))}};
            });
        return {{"partitions", qint64(m_volumes.size())},
                {"records_by_partition", toJsonArray(m_volumes, std::identity())},
                {"skew", skewOf(m_volumes)},
                {"fingerprints", m_exact ? QJsonValue(qint64(m_counts.size())) : QJsonValue()},
                {"hottest", hottest}};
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

    void add(const ScannedRecord& /*piece*/, const Verdict& verdict, const Scanner& envelope) override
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

    QJsonObject result() const override
    {
        auto inFileOrder = m_kept;
        std::ranges::sort(inFileOrder, {}, &RankedSample::first);
        return {{"sample", toJsonArray(inFileOrder, &RankedSample::second)}};
    }

private:
    using RankedSample = std::pair<qint64, QJsonObject>;

    // Any role reads a job's result, and it is stored unsealed, so an agent's own fields stay out of it.
    static QJsonObject standardFields(const Scanner& envelope)
    {
        QJsonObject fields;
        fields["query_hash"] = textOf(envelope.envelopeText("query_hash"));
        if (const std::string_view time = envelope.envelopeText("execution_timestamp"); isDateTime(time))
            fields["execution_timestamp"] = textOf(time.substr(0, 64));
        for (const char* name : {"plan_version", "engine"}) {
            if (const std::string_view text = envelope.envelopeText(name); !text.empty())
                fields[name] = QString::fromStdString(quotable(text));
        }
        return fields;
    }

    qint64 m_size;
    qint64 m_seen = 0;
    std::vector<RankedSample> m_kept;
    QRandomGenerator m_random = QRandomGenerator::securelySeeded();
};

std::unique_ptr<Collector> collectorFor(const Job& job, int partitions)
{
    const JsonFields request(job.request);
    if (job.kind == Kind::RelationPass)
        return std::make_unique<Relation>(
            int(request.integer("partitions", 1, limits::partitions).value_or(partitions)));
    if (job.kind == Kind::SampleRefresh)
        return std::make_unique<Sample>(request.integer("size", 1, largestSample).value_or(20));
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
            const std::optional<ScannedRecord> piece = m_file.next();
            if (!piece)
                return {.finish = finish()};
            const Verdict verdict = m_file.gate().judge(*piece);
            m_rejected += verdict.rejection ? 1 : 0;
            m_collector->add(*piece, verdict, m_file.gate().scanner());
        }
        return {};
    }

    QJsonObject progress() const override { return progressOf("reading", m_file.bytesRead(), m_fileSize, "bytes"); }

    QJsonObject resultSoFar() const override
    {
        return {{"records", m_file.count()}, {"would_pass", m_file.count() - m_rejected}, {"would_fail", m_rejected}};
    }

private:
    JobResult finish() const
    {
        return {JobOutcome::Succeeded,
                merged(m_collector->result(), resultSoFar()),
                "Read " + formatCount(m_file.count(), "record") + ".",
                {}};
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
    if (job.kind == Kind::ParseAndIngest || job.kind == Kind::Replay)
        throw Failure::invalid(
            "job_kind", job.kind == Kind::Replay
                            ? "A REPLAY job is made by POST /api/v1/dead-letters:replay."
                            : "A PARSE_AND_INGEST job is made by an upload. To send a stored file again, use REPARSE.");
    std::ignore = JsonFields(job.request).flag("all");
    collectorFor(job, 1);
}

} // namespace forebay::jobs
