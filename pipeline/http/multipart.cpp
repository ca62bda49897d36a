#include "http/multipart.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/limits.h"

#include <QRegularExpression>

#include <cstring>

namespace forebay::http {
namespace {

Failure brokenForm(const QString& why)
{
    return {Status::BadRequest, FailureCode::BrokenForm,
            "The multipart form is broken: " + why + ". Nothing was stored."};
}

// The value of `name` in a header such as: form-data; name="file"; filename="plans.ndjson"
QString parameterOf(const QString& header, QStringView name)
{
    static const QRegularExpression parameter(R"re(;\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^;\s]*)))re");
    for (const QRegularExpressionMatch& match : parameter.globalMatch(header)) {
        if (match.capturedView(1).compare(name, Qt::CaseInsensitive) == 0)
            return match.captured(2).replace("\\\"", "\"") + match.captured(3);
    }
    return {};
}

} // namespace

MultipartReader::MultipartReader(std::string_view contentType, ByteSource& body)
    : m_body(body), m_buffer("\r\n"), m_rest(view(m_buffer))
{
    const QString type = textOf(contentType);
    const QString boundary = parameterOf(type, u"boundary");
    if (!type.startsWith("multipart/form-data", Qt::CaseInsensitive) || boundary.isEmpty())
        throw Failure(Status::Unsupported, FailureCode::NotMultipart,
                      "Send the file as multipart/form-data, in the field `file`: curl -F file=@plans.ndjson");
    m_delimiter = "\r\n--" + boundary.toUtf8();
}

void MultipartReader::readMore()
{
    const std::string_view piece = m_body.next();
    if (piece.empty())
        throw brokenForm("it is cut off before its closing boundary");
    m_buffer = copyOf(m_rest).append(piece.data(), qsizetype(piece.size()));
    m_rest = view(m_buffer);
}

std::string_view MultipartReader::nextPiece()
{
    const auto delimiterSize = size_t(m_delimiter.size());
    while (!m_atDelimiter) {
        const auto* found =
            static_cast<const char*>(::memmem(m_rest.data(), m_rest.size(), m_delimiter.constData(), delimiterSize));
        // The last bytes are held back: they may be the start of a delimiter.
        const size_t length =
            found ? size_t(found - m_rest.data()) : m_rest.size() - std::min(m_rest.size(), delimiterSize - 1);
        const std::string_view piece = m_rest.substr(0, length);
        m_atDelimiter = found != nullptr;
        m_rest.remove_prefix(length + (found ? delimiterSize : 0));
        if (!piece.empty())
            return piece;
        if (!found)
            readMore();
    }
    return {};
}

std::optional<MultipartReader::Part> MultipartReader::nextPart()
{
    while (!nextPiece().empty()) {
    }
    size_t headersEnd = 0;
    while (!m_rest.starts_with("--") &&
           (headersEnd = m_rest.substr(0, limits::headerBytes).find("\r\n\r\n")) == std::string_view::npos) {
        if (m_rest.size() >= limits::headerBytes)
            throw brokenForm("a part's headers are over 16 KiB");
        readMore();
    }
    if (m_rest.starts_with("--"))
        return std::nullopt;

    const QStringList headers = textOf(m_rest.substr(0, headersEnd)).split("\r\n");
    m_rest.remove_prefix(headersEnd + 4);
    m_atDelimiter = false;
    for (const QString& header : headers) {
        if (header.startsWith("content-disposition:", Qt::CaseInsensitive))
            return Part{parameterOf(header, u"name"), parameterOf(header, u"filename")};
    }
    throw brokenForm("a part has no Content-Disposition");
}

} // namespace forebay::http
