#include "scan/decoding.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/limits.h"

#include <QStringDecoder>

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

namespace forebay {
namespace {

using namespace std::string_view_literals;

constexpr qsizetype magicBytes = 8;
// Enough for the strongest presets of xz and, short of --ultra, of zstd.
constexpr int windowLog = 26;

class Decompressor : public ByteSource
{
public:
    Decompressor(ByteSourcePtr source, QString format)
        : m_source(std::move(source)), m_format(std::move(format)), m_output(256 * KiB, Qt::Uninitialized)
    {
    }

    std::string_view next() final
    {
        while (true) {
            if (m_input.empty() && !m_outputWasFull) {
                m_input = m_source->next();
                if (m_input.empty() && m_atMemberEnd)
                    return {};
                if (m_input.empty())
                    throw broken("it is cut off");
            }
            // Skips white space and NUL padding between members; no member starts with those bytes.
            if (m_atMemberEnd)
                m_input.remove_prefix(std::min(m_input.find_first_not_of(" \t\r\n\0"sv), m_input.size()));
            if (m_atMemberEnd && m_input.empty())
                continue;
            const Step step = advance(m_input, m_output, m_atMemberEnd);
            m_input.remove_prefix(step.consumed);
            m_atMemberEnd = step.memberEnded;
            m_outputWasFull = step.produced == size_t(m_output.size()) && !step.memberEnded;
            if (step.produced > 0)
                return view(m_output).substr(0, step.produced);
        }
    }

protected:
    struct Step
    {
        size_t consumed;
        size_t produced;
        bool memberEnded;
    };

    virtual Step advance(std::string_view input, QByteArray& output, bool newMember) = 0;

    Failure broken(const QString& why) const
    {
        return {Status::BadRequest, FailureCode::BrokenCompression,
                "The " + m_format + " data is broken: " + why + "."};
    }

private:
    ByteSourcePtr m_source;
    QString m_format;
    QByteArray m_output;
    std::string_view m_input;
    bool m_atMemberEnd = true;
    bool m_outputWasFull = false;
};

class GzipSource final : public Decompressor
{
public:
    explicit GzipSource(ByteSourcePtr source) : Decompressor(std::move(source), "gzip")
    {
        constexpr int gzipWrapper = 16;
        if (inflateInit2(&m_stream, MAX_WBITS + gzipWrapper) != Z_OK)
            throw std::bad_alloc();
    }
    ~GzipSource() override { inflateEnd(&m_stream); }

private:
    Step advance(std::string_view input, QByteArray& output, bool newMember) override
    {
        if (newMember)
            inflateReset(&m_stream);
        m_stream.next_in = unsignedData(input);
        m_stream.avail_in = uInt(input.size());
        m_stream.next_out = unsignedData(output);
        m_stream.avail_out = uInt(output.size());
        const int result = inflate(&m_stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            throw broken(m_stream.msg ? m_stream.msg : "it cannot be read");
        return {input.size() - m_stream.avail_in, size_t(output.size()) - m_stream.avail_out, result == Z_STREAM_END};
    }

    z_stream m_stream{};
};

class ZstdSource final : public Decompressor
{
public:
    explicit ZstdSource(ByteSourcePtr source) : Decompressor(std::move(source), "zstd")
    {
        ZSTD_DCtx_setParameter(m_stream.get(), ZSTD_d_windowLogMax, windowLog);
    }

private:
    Step advance(std::string_view input, QByteArray& output, bool /*newMember*/) override
    {
        ZSTD_inBuffer in{input.data(), input.size(), 0};
        ZSTD_outBuffer out{output.data(), size_t(output.size()), 0};
        const size_t result = ZSTD_decompressStream(m_stream.get(), &out, &in);
        if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
            throw Failure(Status::BadRequest, FailureCode::BrokenCompression,
                          "The zstd data needs a window of over 64 MiB, which is the limit. Compress it without --long "
                          "and --ultra, or with --long=26.");
        if (ZSTD_isError(result) != 0)
            throw broken(QString(ZSTD_getErrorName(result)).toLower());
        return {in.pos, out.pos, result == 0};
    }

    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> m_stream{ZSTD_createDCtx(), &ZSTD_freeDCtx};
};

class XzSource final : public Decompressor
{
public:
    explicit XzSource(ByteSourcePtr source) : Decompressor(std::move(source), "xz") {}
    ~XzSource() override { lzma_end(&m_stream); }

private:
    Step advance(std::string_view input, QByteArray& output, bool newMember) override
    {
        if (newMember && lzma_stream_decoder(&m_stream, (1 << windowLog) + 2 * MiB, 0) != LZMA_OK)
            throw std::bad_alloc();
        m_stream.next_in = unsignedData(input);
        m_stream.avail_in = input.size();
        m_stream.next_out = unsignedData(output);
        m_stream.avail_out = size_t(output.size());
        const lzma_ret result = lzma_code(&m_stream, LZMA_RUN);
        if (result != LZMA_OK && result != LZMA_STREAM_END)
            throw broken(result == LZMA_MEMLIMIT_ERROR ? "its dictionary is over 64 MiB" : "it is corrupt");
        return {input.size() - m_stream.avail_in, size_t(output.size()) - m_stream.avail_out,
                result == LZMA_STREAM_END};
    }

    lzma_stream m_stream = LZMA_STREAM_INIT;
};

class TranscodedSource final : public ByteSource
{
public:
    TranscodedSource(ByteSourcePtr source, QStringConverter::Encoding encoding)
        : m_source(std::move(source)), m_decoder(encoding), m_space(QStringEncoder(encoding)(u" "))
    {
    }

    std::string_view next() override
    {
        for (std::string_view piece; !(piece = m_source->next()).empty();) {
            m_output = transcode(piece);
            if (!m_output.isEmpty())
                return view(m_output);
        }
        // Qt silently buffers an incomplete last character; decoding one more space reveals it.
        if (transcode(view(m_space)) != " ")
            throw broken();
        return {};
    }

private:
    QByteArray transcode(std::string_view piece)
    {
        QByteArray output = m_encoder(QString(m_decoder(borrowed(piece))));
        // Passed on, it would arrive with other characters than the sender's.
        if (m_decoder.hasError() || m_encoder.hasError())
            throw broken();
        return output;
    }

    Failure broken() const
    {
        return {Status::BadRequest, FailureCode::BrokenEncoding,
                QString("The text starts as %1, but does not go on as that, or ends within a character.")
                    .arg(m_decoder.name())};
    }

    ByteSourcePtr m_source;
    QStringDecoder m_decoder;
    QStringEncoder m_encoder{QStringConverter::Utf8};
    const QByteArray m_space;
    QByteArray m_output;
};

const char* binaryKindOf(std::string_view head)
{
    static constexpr std::array kinds = {std::pair{"PK\x03\x04"sv, "a spreadsheet or a zip archive"},
                                         std::pair{"\xD0\xCF\x11\xE0"sv, "a spreadsheet or another Office document"},
                                         std::pair{"PAR1"sv, "a Parquet file"},
                                         std::pair{"%PDF-"sv, "a PDF document"},
                                         std::pair{"BZh9"sv, "bzip2 data"},
                                         std::pair{"\x04\x22\x4D\x18"sv, "LZ4 data"}};
    const auto* kind = std::ranges::find_if(kinds, [&](const auto& known) { return head.starts_with(known.first); });
    return kind == kinds.end() ? nullptr : kind->second;
}

ByteSourcePtr decompressed(std::unique_ptr<PeekedSource> source)
{
    switch (compressionOf(source->head())) {
    case Compression::Gzip:
        return std::make_unique<GzipSource>(std::move(source));
    case Compression::Zstd:
        return std::make_unique<ZstdSource>(std::move(source));
    case Compression::Xz:
        return std::make_unique<XzSource>(std::move(source));
    case Compression::None:
        break;
    }
    return source;
}

} // namespace

Compression compressionOf(std::string_view head)
{
    const bool skippableZstdFrame = head.size() >= 4 && (head[0] & 0xF0) == 0x50 && head.substr(1, 3) == "\x2A\x4D\x18";
    if (head.starts_with("\x1F\x8B"))
        return Compression::Gzip;
    if (head.starts_with("\x28\xB5\x2F\xFD") || skippableZstdFrame)
        return Compression::Zstd;
    return head.starts_with("\xFD\x37zXZ") ? Compression::Xz : Compression::None;
}

bool isPlainText(std::string_view head)
{
    return compressionOf(head) == Compression::None && !binaryKindOf(head) &&
           !QStringConverter::encodingForData(borrowed(head.substr(0, magicBytes)));
}

bool canFailToDecode(std::string_view head)
{
    return !isPlainText(head) && !head.starts_with("\xEF\xBB\xBF");
}

void requireText(std::string_view head)
{
    if (const char* kind = binaryKindOf(head))
        throw Failure(
            Status::Unsupported, FailureCode::UnsupportedFormat,
            QString("This is %1. Forebay reads JSON text, plain or compressed with gzip, zstd or xz.").arg(kind));
}

ByteSourcePtr decodedText(ByteSourcePtr source)
{
    auto text = std::make_unique<PeekedSource>(
        decompressed(std::make_unique<PeekedSource>(std::move(source), magicBytes)), magicBytes);
    requireText(text->head());
    const auto encoding = QStringConverter::encodingForData(borrowed(text->head()));
    if (encoding == QStringConverter::Utf8)
        text->skip(3); // Only the mark goes: bytes that are not UTF-8 must reach the gate as they are.
    else if (encoding)
        return std::make_unique<TranscodedSource>(std::move(text), *encoding);
    return text;
}

void verifyDecoding(ByteSourcePtr source)
{
    auto start = std::make_unique<PeekedSource>(std::move(source), magicBytes);
    if (!canFailToDecode(start->head()))
        return;
    for (const ByteSourcePtr text = decodedText(std::move(start)); !text->next().empty();) {
    }
}

} // namespace forebay
