#include "jobs/file_records.h"

#include "scan/decoding.h"

namespace forebay::jobs {
namespace {

// Counted here rather than by records, so that gigabytes of blank lines meet the limit too.
class LimitedSource : public ByteSource
{
public:
    explicit LimitedSource(ByteSourcePtr source) : m_source(std::move(source)) {}

    std::string_view next() override
    {
        const std::string_view piece = m_source->next();
        if ((m_bytes += std::ssize(piece)) > limits::uploadBytes)
            throw Failure(Status::TooLarge, FailureCode::FileTooLarge,
                          "The file is over 4 GiB once it is decompressed. Split it.");
        return piece;
    }

private:
    ByteSourcePtr m_source;
    qint64 m_bytes = 0;
};

} // namespace

FileVerifier::FileVerifier(JobContext& context, const QString& fileId)
{
    auto file =
        std::make_unique<PeekedSource>(context.uploads.open(fileId, [this](qint64 bytes) { m_bytesRead += bytes; }), 8);
    if (canFailToDecode(file->head()))
        m_text = std::make_unique<LimitedSource>(decodedText(std::move(file)));
}

bool FileVerifier::advance(qint64 bytes)
{
    for (std::string_view piece; m_text && bytes > 0; bytes -= std::ssize(piece)) {
        piece = m_text->next();
        if (piece.empty())
            m_text.reset();
    }
    return !m_text;
}

FileRecords::FileRecords(JobContext& context, const QString& fileId)
    : m_gate(context.registry.current()),
      m_reader(m_gate.scanner(), std::make_unique<LimitedSource>(decodedText(
                                     context.uploads.open(fileId, [this](qint64 bytes) { m_bytesRead += bytes; }))))
{
}

std::optional<ScannedRecord> FileRecords::next()
{
    std::optional<ScannedRecord> scanned = m_reader.next();
    m_count += scanned ? 1 : 0;
    return scanned;
}

} // namespace forebay::jobs
