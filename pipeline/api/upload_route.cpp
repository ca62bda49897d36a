#include "api/upload_route.h"

#include "api/job_requests.h"
#include "base/bytes.h"
#include "crypto/ids.h"
#include "http/multipart.h"
#include "jobs/uploads.h"
#include "scan/decoding.h"
#include "telemetry/tracer.h"

namespace forebay::api {
namespace {

constexpr qsizetype fieldBytes = 16 * KiB;

using CallbackFields = QMap<QString, QByteArray>;

class PartSource : public ByteSource
{
public:
    explicit PartSource(http::MultipartReader& form) : m_form(form) {}

    std::string_view next() override { return m_form.nextPiece(); }

private:
    http::MultipartReader& m_form;
};

CallbackFields fieldsInHeaders(const http::Request& request)
{
    CallbackFields fields;
    for (const QString name : {"url", "secret", "headers"})
        fields["callback_" + name] = copyOf(request.header(view("x-flyquery-callback-" + name.toLatin1())));
    return fields;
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

callbacks::CallbackTarget targetOf(CallbackFields form, const CallbackFields& headers)
{
    // If the headers name a receiver of their own, their secret and headers are for that one.
    const bool twoReceivers = !form["callback_url"].isEmpty() && !headers["callback_url"].isEmpty() &&
                              form["callback_url"] != headers["callback_url"];
    for (auto header = headers.cbegin(); header != headers.cend() && !twoReceivers; ++header) {
        if (form[header.key()].isEmpty())
            form[header.key()] = *header;
    }
    return {QString::fromUtf8(form["callback_url"]).trimmed(), QString::fromUtf8(form["callback_secret"]),
            form["callback_headers"].isEmpty()
                ? QJsonObject()
                : parseJsonObject(form["callback_headers"], "callback_headers", "callback_headers")};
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

http::Response storeUpload(const Call& call, const std::optional<Span>& span)
{
    Services& services = call.services;
    const std::shared_ptr<void> countedForDrain = admitRequest(services.lifecycle);
    if (const std::optional<Failure> outage = services.store.outage())
        throw Failure(*outage);
    if (const std::string_view encoding = call.request->header("content-encoding");
        !encoding.empty() && !equalsIgnoringCase(encoding, "identity"))
        throw Failure(Status::Unsupported, FailureCode::UnknownEncoding,
                      "An upload takes no Content-Encoding. Compress the file itself, with gzip or zstd.");
    jobs::Job job = newJob(call, jobs::Kind::ParseAndIngest);
    if (span)
        job.traceparent = QString::fromLatin1(span->context.header());
    job.dataset = requireSlug("dataset_id", call.parameters[0]);
    job.request = {{"actor", job.actor}, {"dataset_name", job.dataset}};

    http::MultipartReader form(call.request->header("content-type"), *call.request->stream);
    std::optional<jobs::Uploads::Incoming> file;
    QString fileName;
    CallbackFields fields;
    while (const std::optional<http::MultipartReader::Part> part = form.nextPart()) {
        if (part->name == "file" && file)
            throw Failure::invalid("file", "An upload holds one file. Send each on its own.");
        if (part->name == "file") {
            fileName = part->fileName;
            receiveFile(form, file.emplace(services.uploads).writer());
        } else if (part->name == "callback_url" || part->name == "callback_secret" ||
                   part->name == "callback_headers") {
            fields[part->name] = readField(form, part->name);
        }
    }
    while (!call.request->stream->next().empty()) { // whatever follows the closing boundary
    }
    if (!file)
        throw Failure::invalid("file", "The form has no field named file: curl -F file=@plans.ndjson");
    const callbacks::CallbackTarget requested = targetOf(fields, fieldsInHeaders(*call.request));
    const std::optional<callbacks::CallbackTarget> callback = chooseCallback(call, requested);

    file->writer().finish();
    job.fileId = file->id();
    const QByteArray content =
        file->writer().checksum() + toJsonText(QJsonArray{requested.url, requested.secret, requested.headers});
    return createdResponse(
        call,
        services.jobTable.create(
            job, callback, idempotencyOf(call, content),
            [&](Database& database, const jobs::Job& created) { file->list(database, created, fileName); },
            [](const QJsonObject& stored) {
                return QJsonObject{{"job_id", stored["id"]},
                                   {"file_id", stored["file_id"]},
                                   {"dataset_id", stored["dataset_id"]},
                                   {"status", stored["status"]}};
            }),
        202);
}

} // namespace

http::Response uploadFile(const Call& call)
{
    const std::optional<Span> span = call.services.tracer.begin(call.request->header("traceparent"));
    int status = int(Status::Internal);
    const auto endSpan = qScopeGuard([&] {
        call.services.tracer.end(span, "ingest_request", Span::Kind::Server, status != 202,
                                 {{"http.response.status_code", status}, {"forebay.tenant", call.tenant()}});
    });
    try {
        http::Response response = storeUpload(call, span);
        status = response.status;
        return response;
    } catch (const Failure& failure) {
        status = int(failure.status());
        throw;
    }
}

} // namespace forebay::api
