#include "api/body_records.h"

#include "base/bytes.h"
#include "base/date_time.h"
#include "base/format.h"
#include "scan/decoding.h"

namespace forebay::api {
namespace {

void checkContentEncoding(const http::Request& request)
{
    const std::string_view named = request.header("content-encoding");
    if (named.empty() || equalsIgnoringCase(named, "identity"))
        return;
    const bool gzip = equalsIgnoringCase(named, "gzip") || equalsIgnoringCase(named, "x-gzip");
    if (!gzip && !equalsIgnoringCase(named, "zstd"))
        throw Failure(Status::Unsupported, FailureCode::UnknownEncoding,
                      "Content-Encoding " + escapeControls(elided(textOf(named), 40)) +
                          " is not supported. Use gzip or zstd.");
    if (!request.body.isEmpty() && compressionOf(view(request.body)) != (gzip ? Compression::Gzip : Compression::Zstd))
        throw Failure(Status::BadRequest, FailureCode::BrokenCompression,
                      "Content-Encoding says " + textOf(named) + ", but the body is not that.");
}

} // namespace

std::string_view decompressBody(http::Request& request)
{
    checkContentEncoding(request);
    if (isPlainText(view(request.body)))
        return view(request.body);

    QByteArray text;
    const ByteSourcePtr source = decodedText(memorySource(view(request.body)));
    for (std::string_view piece; !(piece = source->next()).empty();) {
        if (text.size() + std::ssize(piece) > limits::requestBytes)
            throw Failure(Status::TooLarge, FailureCode::RequestTooLarge,
                          "The body is over 64 MiB once it is decompressed. Nothing was stored: split it, or upload it "
                          "as a file.");
        request.lease.grow(std::ssize(piece));
        if (text.size() > limits::smallBodyBytes)
            text.reserve(limits::requestBytes); // costs nothing until it is written, whereas growing would copy it
        text.append(piece.data(), std::ssize(piece));
    }
    request.body = std::move(text);
    return view(request.body);
}

ValidatedBody ValidatedBody::of(std::string_view text, SchemaSetPtr schemas, const RecordId& seed, const Origin& origin)
{
    thread_local Gate gate;
    gate.use(std::move(schemas));
    ValidatedBody body;
    for (RecordReader reader(gate.scanner(), text); const std::optional<ScannedRecord> scanned = reader.next();) {
        if (std::ssize(body.records) == limits::requestRecords)
            throw Failure(Status::TooLarge, FailureCode::TooManyRecords,
                          "The body holds over 100,000 records. Nothing was stored: split it, or upload it as a file.");
        Verdict verdict = gate.judge(*scanned);
        if (verdict.rejection)
            ++body.rejected;
        else
            body.newestTime = std::max(
                body.newestTime, parseTime(gate.scanner().topLevelString("execution_timestamp"), TimeSyntax::Rfc3339));
        body.records.push_back(recordOf(seed.at(std::ssize(body.records)), scanned->text, origin, verdict.queryHash,
                                        std::move(verdict.rejection)));
        body.lines.push_back(scanned->line);
    }
    if (body.records.empty())
        throw Failure(Status::BadRequest, FailureCode::EmptyBody, "The body holds no records.");
    return body;
}

int ValidatedBody::status() const
{
    if (rejected == 0)
        return 202;
    return rejected < std::ssize(records) ? 207 : 422;
}

protocol::Receipt ValidatedBody::receipt(bool isStored) const
{
    protocol::Receipt receipt{std::ssize(records) - rejected, rejected};
    const qint64 listed = std::min<qint64>(rejected, limits::listedRejections);
    for (size_t index = 0; std::ssize(receipt.rejections) < listed; ++index) {
        const Record& record = records[index];
        if (!record.rejection)
            continue;
        receipt.rejections.push_back(rejectedRecord(*record.rejection, qint64(index), lines[index]));
        if (isStored)
            receipt.rejections.back().deadLetterId = record.id.toString();
    }
    return receipt;
}

protocol::RejectedRecord rejectedRecord(const Rejection& rejection, qint64 index, qint64 line)
{
    return {.index = index,
            .line = line,
            .position = rejection.position,
            .reason = rejection.reason,
            .detail = textOf(rejection.detail)};
}

} // namespace forebay::api
