#include "jobs/ingest_task.h"

#include "base/bytes.h"
#include "base/format.h"
#include "base/json.h"

#include <QJsonDocument>

namespace forebay::jobs {
namespace {

// A job stays this far ahead of the broker at most, so that live records never queue behind a whole file.
constexpr qint64 aheadBytes = 16 * MiB;
constexpr qint64 batchBytes = 2 * MiB;
// Of what is only passed over, a step reads this much.
constexpr qint64 skimBytes = 8 * MiB;
constexpr auto longestPause = 200ms;

bool namesEnvelopeField(std::string_view text)
{
    return std::ranges::any_of(std::array{"\"query_hash\"", "\"raw_explain_output\""},
                               [&](const char* name) { return text.find(name) != std::string_view::npos; });
}

} // namespace

QString positionKey(const QString& jobId)
{
    return "job/" + jobId + "/place";
}

QString fileKey(const QString& fileId)
{
    return "file/" + fileId;
}

RecordId IngestTask::seedOf(const QString& fileId)
{
    return RecordId::derivedFrom(view(fileKey(fileId).toLatin1()));
}

IngestTask::IngestTask(JobContext& context, Job job, From from, std::vector<bool> leftOut)
    : m_context(context),
      m_job(std::move(job)),
      m_originTexts{m_job.tenant.toUtf8(), m_job.traceparent.toUtf8(), m_job.id.toUtf8(),
                    m_job.fileId.toUtf8(), m_job.actor.toUtf8(),       m_job.peerAddress.toUtf8()},
      m_leftOut(std::move(leftOut)),
      m_fileSize(context.uploads.sizeOf(m_job.fileId)),
      m_flightBytes(std::min(aheadBytes, context.settings.spoolMaxBytes / 2))
{
    m_furthest = context.spool.progress(fileKey(m_job.fileId)).value(fileKey(m_job.fileId)).toLongLong();
    const QJsonArray place =
        QJsonDocument::fromJson(context.spool.progress(positionKey(m_job.id)).value(positionKey(m_job.id))).array();
    if (place.isEmpty())
        m_stored.next = from == From::TheStart ? 0 : m_furthest;
    else
        m_stored = {place[0].toInteger(), place[1].toInteger(), place[2].toInteger()};
    m_read = m_stored;
    // What this job stored before a restart, or as a replay, may be in any lane.
    if (!place.isEmpty() || m_job.kind == JobKind::Reparse)
        addCheckpoint([](const Lane& lane) { return lane.kind != LaneKind::DlqTopic; }, 0);
}

Step IngestTask::step()
{
    if (m_phase == Phase::Delivering) {
        bytesInFlight();
        return m_checkpoints.empty() ? Step{.end = finish()} : waitForBroker();
    }
    if (bytesInFlight() >= m_flightBytes)
        return waitForBroker();
    m_pause = {};

    if (m_batch.empty() && !m_atEnd) {
        try {
            read();
        } catch (const Failure& failure) {
            m_broken = failure;
            m_atEnd = true;
        }
    }
    if (!m_batch.empty()) {
        const std::optional<Millis> wait = m_context.containment.take(m_job.actor.toUtf8(), std::ssize(m_batch));
        if (m_isLimited = wait.has_value(); wait)
            return {.wait = std::min<Millis>(*wait, 1s)};
        storeBatch();
    }
    if (m_atEnd) {
        m_verifier.reset();
        m_file.reset();
        m_phase = Phase::Delivering;
    }
    return {};
}

void IngestTask::read()
{
    if (m_phase == Phase::Verifying) {
        verify();
        return;
    }
    if (!m_file)
        m_file = std::make_unique<FileRecords>(m_context, m_job.fileId);
    if (m_phase == Phase::DetectingFormat)
        detectFormat();
    else
        readBatch();
}

void IngestTask::verify()
{
    if (!m_verifier)
        m_verifier = std::make_unique<FileVerifier>(m_context, m_job.fileId);
    if (m_verifier->advance(skimBytes)) {
        m_verifier.reset();
        m_phase = m_furthest > 0 ? Phase::Reading : Phase::DetectingFormat;
    }
}

// A CSV export or a log would become a dead letter for each line, none of which could be repaired.
void IngestTask::detectFormat()
{
    for (const qint64 until = m_file->textBytes() + skimBytes; m_file->textBytes() < until;) {
        const std::optional<ScannedRecord> scanned = m_file->next();
        if (!scanned && m_file->count() == 0)
            throw Failure(Status::Invalid, FailureCode::EmptyFile, "The file holds no records.");
        if (!scanned)
            throw Failure(Status::Invalid, FailureCode::NotEnvelopes,
                          "No record in the file is a JSON envelope: it holds CSV, a log, or envelopes inside strings "
                          "or behind a prefix. For raw EXPLAIN "
                          "output and auto_explain logs, use `forebay send`.");
        if (scanned->text.starts_with('{') && (m_file->count() == 1 || namesEnvelopeField(scanned->text))) {
            m_file.reset();
            m_phase = Phase::Reading;
            return;
        }
    }
}

void IngestTask::readBatch()
{
    const RecordId seed = seedOf(m_job.fileId);
    const Origin origin{view(m_originTexts[0]), view(m_originTexts[1]), view(m_originTexts[2]),
                        view(m_originTexts[3]), view(m_originTexts[4]), view(m_originTexts[5])};
    m_file->gate().use(m_context.registry.current());
    // Half, so that the source's requests get some too.
    const qint64 mostRecords = m_context.containment.burstOf(m_job.actor.toUtf8()) / 2;
    for (const qint64 until = m_file->textBytes() + skimBytes; m_batchBytes < std::min(batchBytes, m_flightBytes / 2) &&
                                                               std::ssize(m_batch) < mostRecords &&
                                                               m_file->textBytes() < until;) {
        const qint64 position = m_file->count();
        const std::optional<ScannedRecord> scanned = m_file->next();
        m_bytesRead = m_file->bytesRead();
        m_atEnd = !scanned;
        if (!scanned)
            return;
        if (position < m_read.next || (position < std::ssize(m_leftOut) && m_leftOut[size_t(position)]))
            continue;
        Verdict verdict = m_file->gate().judge(*scanned);
        ++(verdict.rejection ? m_read.rejected : m_read.accepted);
        m_read.next = position + 1;
        m_batch.push_back(recordOf(seed.at(position), view(m_batchTexts.emplace_back(copyOf(scanned->text))), origin,
                                   verdict.queryHash, std::move(verdict.rejection)));
        m_batchBytes += m_batch.back().maxEncodedBytes();
    }
}

void IngestTask::storeBatch()
{
    const qint64 furthest = std::max(m_furthest, m_read.next);
    m_context.spool.submitAndWait(
        m_batch,
        {{positionKey(m_job.id), toJsonText(QJsonArray{m_read.next, m_read.accepted, m_read.rejected})},
         {fileKey(m_job.fileId), QByteArray::number(furthest)}},
        m_job.actor.toUtf8());
    std::vector<bool> usedPartitions(size_t(m_context.settings.partitions));
    for (const Record& record : m_batch) {
        if (!record.rejection)
            usedPartitions[size_t(partitionOf(record.queryHash.text(), m_context.settings.partitions))] = true;
    }
    const bool anyRejected = m_read.rejected > m_stored.rejected;
    addCheckpoint(
        [&](const Lane& lane) {
            return lane.kind == LaneKind::Main ? !lane.retired && usedPartitions[size_t(lane.partition)]
                                               : lane.kind == LaneKind::DlqTable && anyRejected;
        },
        m_batchBytes);
    m_furthest = furthest;
    m_stored = m_read;
    m_batch.clear();
    m_batchTexts.clear();
    m_batchBytes = 0;
}

void IngestTask::addCheckpoint(const std::function<bool(const Lane&)>& matters, qint64 bytes)
{
    Checkpoint& checkpoint = m_checkpoints.emplace_back(Checkpoint{{}, bytes});
    for (const Lane& lane : m_context.spool.lanes()) {
        if (matters(lane))
            checkpoint.lanes[lane.id] = lane.last;
    }
}

// Drops the checkpoints that have been passed.
qint64 IngestTask::bytesInFlight()
{
    const std::vector<Lane> lanes = m_context.spool.lanes();
    std::erase_if(m_checkpoints, [&](const Checkpoint& checkpoint) {
        return std::ranges::all_of(lanes, [&](const Lane& lane) {
            return !checkpoint.lanes.contains(lane.id) || lane.acknowledged >= checkpoint.lanes.at(lane.id);
        });
    });
    qint64 bytes = 0;
    for (const Checkpoint& checkpoint : m_checkpoints)
        bytes += checkpoint.bytes;
    return bytes;
}

Step IngestTask::waitForBroker()
{
    m_pause = std::min<Millis>(m_pause + 1ms + m_pause / 16, longestPause);
    if (m_pause == longestPause) {
        if (const std::optional<Failure> failure = loss())
            return {.end = JobEnd::failed(resultSoFar(), *failure)};
    }
    return {.wait = m_pause};
}

std::optional<Failure> IngestTask::loss()
{
    const ProgressEntries progress = m_context.spool.progress("job/" + m_job.id + '/');
    m_refused = std::min(progress.value(lossKey(m_job.id, Loss::Refused)).toLongLong(), m_stored.accepted);
    const QString remedy = " The file is kept: a REPARSE job with request_json.all sends it again.";
    if (progress.contains(lossKey(m_job.id, Loss::Evicted)))
        return Failure(Status::Invalid, FailureCode::RecordsEvicted,
                       "Some of its records were evicted from the full spool before the broker had them." + remedy);
    if (progress.contains(lossKey(m_job.id, Loss::Damaged)))
        return Failure(Status::Invalid, FailureCode::SpoolDamaged,
                       "The spool was damaged while it held records of this job." + remedy);
    return std::nullopt;
}

JobEnd IngestTask::finish()
{
    if (const std::optional<Failure> failure = loss())
        return JobEnd::failed(resultSoFar(), *failure);
    if (m_broken)
        return finishBrokenFile(*m_broken);

    const protocol::JobResult result = resultSoFar();
    JobEnd end{JobStatus::Succeeded, result,
               formatCount(*result.accepted) + " accepted, " + formatCount(*result.rejected) + " rejected."};
    if (*result.accepted == 0 && m_job.kind == JobKind::ParseAndIngest) {
        const QString message =
            "Every record in the file was rejected. See its " + formatCount(*result.rejected, "dead letter") + ".";
        end = JobEnd::failed(result, {Status::Invalid, FailureCode::NoValidRecords, message});
    }
    end.inSameTransaction = [id = m_job.fileId](Database& database) { Uploads::markIngested(database, id); };
    return end;
}

JobEnd IngestTask::finishBrokenFile(const Failure& failure)
{
    const FailureCode code = failure.code();
    if (code == FailureCode::FileDamaged || code == FailureCode::FileMissing)
        m_context.store.damageLog().report(
            {StoreName::Uploads, "uploads/" + m_job.fileId + ": " + failure.message(), {.uploads = 1}});

    // A file that is over a limit, or damaged here, has more to give.
    const bool isExhausted = failure.status() == Status::BadRequest || failure.status() == Status::Unsupported ||
                             code == FailureCode::EmptyFile || code == FailureCode::NotEnvelopes;
    if (!isExhausted)
        return JobEnd::failed(resultSoFar(), failure);

    const bool sentNothing = m_furthest == 0;
    const QString consequence = sentNothing ? " Nothing from it was sent. It is kept until its room is needed." : "";
    JobEnd end = JobEnd::failed(resultSoFar(), {failure.status(), code, failure.message() + consequence});
    end.inSameTransaction = [id = m_job.fileId, sentNothing](Database& database) {
        (sentNothing ? Uploads::markUnreadable : Uploads::markIngested)(database, id);
    };
    return end;
}

protocol::JobProgress IngestTask::progress() const
{
    using protocol::JobPhase;
    if (m_verifier)
        return progressInFile(JobPhase::Verifying, m_verifier->bytesRead(), m_fileSize);
    protocol::JobProgress progress = progressInFile(
        m_phase == Phase::Delivering ? JobPhase::Delivering : JobPhase::Reading, m_bytesRead, m_fileSize);
    if (m_pause == longestPause)
        progress.waitingFor = "The records that it has read are still in the spool.";
    else if (m_isLimited)
        progress.waitingFor = "Its source has a rate limit.";
    return progress;
}

protocol::JobResult IngestTask::resultSoFar() const
{
    return {.accepted = m_stored.accepted - m_refused, .rejected = m_stored.rejected + m_refused};
}

} // namespace forebay::jobs
