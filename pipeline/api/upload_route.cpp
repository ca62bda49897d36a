#include "api/upload_route.h"

#include "api/job_requests.h"
#include "base/bytes.h"
#include "crypto/ids.h"
#include "http/multipart.h"
#include "jobs/uploads.h"
#include "scan/decoding.h"
#include "telemetry/counters.h"
#include "telemetry/tracer.h"

namespace forebay::api {
namespace {

constexpr qsizetype fieldBytes = 16 * KiB;

using protocol::UploadForm;

class PartSource : public ByteSource
{
public:
    explicit PartSource(http::MultipartReader& form) : m_form(form) {}

    std::string_view next() override { return m_form.nextPiece(); }

private:
    http::MultipartReader& m_form;
};

UploadForm fieldsInHeaders(const http::Request& request)
{
    const auto header = [&](std::string_view name) { return protocol::nullIfEmpty(textOf(request.header(name))); };
    return {header("x-flyquery-callback-url"), header("x-flyquery-callback-secret"),
            header("x-flyquery-callback-headers")};
}

QByteArray readField(http::MultipartReader& form, const QString& name)
{
    QByteArray value;
    for (std::string_view piece; !(piece = form.nextPiece()).empty();) {
        if (value.append(borrowed(piece)).size() > fieldBytes)
            throw Failure::invalid(name, name + " is over 16 KiB.");
    }
    return value;
}

protocol::CallbackTarget targetOf(const UploadForm& form, const UploadForm& headers)
{
    // If the headers name a receiver of their own, their secret and headers are for that one.
    const bool twoReceivers = form.callbackUrl && headers.callbackUrl && form.callbackUrl != headers.callbackUrl;
    const auto valueOf = [&](auto field) { return (form.*field || twoReceivers ? form : headers).*field; };
    protocol::CallbackTarget target{valueOf(&UploadForm::callbackUrl).value_or("").trimmed(),
                                    valueOf(&UploadForm::callbackSecret).value_or("")};
    if (const std::optional<QString> json = valueOf(&UploadForm::callbackHeaders))
        target.headers = parseJsonObject(json->toUtf8(), "callback_headers", "callback_headers");
    return target;
}

void receiveFile(http::MultipartReader& form, jobs::SealedFileWriter& writer)
{
    PeekedSource file(std::make_unique<PartSource>(form), 16);
    if (file.head().empty())
        throw Failure(Status::BadRequest, FailureCode::EmptyFile, "The file is empty.", "file");
    requireText(file.head());
    for (std::string_view piece; !(piece = file.next()).empty();) {
        if (writer.size() + std::ssize(piece) > limits::uploadBytes)
            throw Failure(Status::TooLarge, FailureCode::RequestTooLarge,
                          "The file is over 4 GiB. Nothing was stored: split it.");
        writer.write(piece);
    }
}

struct ReceivedForm
{
    std::optional<jobs::Uploads::Incoming> file;
    QString fileName;
    protocol::Query fields; // those that are not empty
};

void receiveForm(const Call& call, ReceivedForm& received)
{
    http::MultipartReader form(call.request->header("content-type"), *call.request->stream);
    while (const std::optional<http::MultipartReader::Part> part = form.nextPart()) {
        if (part->name == "file" && received.file)
            throw Failure::invalid("file", "An upload holds one file. Send each on its own.");
        if (part->name == "file") {
            received.fileName = part->fileName;
            receiveFile(form, received.file.emplace(call.services.uploads, call.request->source).writer());
        } else if (protocol::fieldNames<UploadForm>().contains(part->name.toUtf8())) {
            if (const QByteArray value = readField(form, part->name); !value.isEmpty())
                received.fields[part->name] = QString::fromUtf8(value);
        }
    }
    while (!call.request->stream->next().empty()) { // whatever follows the closing boundary
    }
    if (!received.file)
        throw Failure::invalid("file", "The form has no field named file: curl -F file=@plans.ndjson");
}

QByteArray receiptOf(const protocol::Job& job)
{
    return protocol::encode(
        protocol::UploadReceipt{job.id, job.fileId.value_or(""), job.datasetId.value_or(""), job.status});
}

http::Response storeUpload(const Call& call, const std::optional<Span>& span)
{
    const std::shared_ptr<void> countedForDrain = call.services.lifecycle.admitRequest();
    if (const std::optional<Failure> outage = call.services.store.outage())
        throw Failure(*outage);
    if (const std::string_view encoding = call.request->header("content-encoding");
        !encoding.empty() && !equalsIgnoringCase(encoding, "identity"))
        throw Failure(Status::Unsupported, FailureCode::UnknownEncoding,
                      "An upload takes no Content-Encoding. Compress the file itself, with gzip, zstd or xz.");
    jobs::Job job = newJob(call, protocol::JobKind::ParseAndIngest);
    if (span)
        job.traceparent = QString::fromLatin1(span->context.header());
    job.dataset = requireSlug("dataset_id", call.parameters[0]);
    job.request = protocol::encodeObject(protocol::UploadSummary{job.actor, job.dataset});

    ReceivedForm form;
    receiveForm(call, form);
    const protocol::CallbackTarget requested =
        targetOf(protocol::decodeQuery<UploadForm>(form.fields), fieldsInHeaders(*call.request));
    const std::optional<callbacks::CallbackTarget> callback = chooseCallback(call, requested);
    form.file->writer().finish();
    job.fileId = form.file->id();

    const QByteArray content =
        form.file->writer().checksum() + toJsonText(QJsonArray{requested.url, requested.secret, requested.headers});
    const auto insertFile = [&](Database& database, const jobs::Job& created) {
        form.file->insertRow(database, created, form.fileName);
    };
    return createJob(call, job, {callback, idempotencyOf(call, content), insertFile, receiptOf}, 202);
}

} // namespace

http::Response uploadFile(const Call& call)
{
    const std::optional<Span> span = call.services.tracer.begin(call.request->header("traceparent"));
    int status = int(Status::Internal);
    const auto endSpan = qScopeGuard([&] { call.endIngestSpan(span, status, status != 202, std::nullopt); });
    try {
        http::Response response = storeUpload(call, span);
        status = response.status;
        call.services.counters.sources.countAnswer(call.request->source, {});
        return response;
    } catch (const Failure& failure) {
        status = int(failure.status());
        throw;
    }
}

} // namespace forebay::api
