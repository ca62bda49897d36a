#pragma once

#include "base/bytes.h"
#include "http/asio.h"
#include "http/message.h"

#include <boost/beast/http/basic_parser.hpp>

namespace forebay::http {

// Beast's parser, writing straight into a Request.
class RequestParser : public boost::beast::http::basic_parser<true>
{
public:
    explicit RequestParser(Request& request) : m_request(request)
    {
        header_limit(limits::headerBytes);
        body_limit(std::numeric_limits<std::uint64_t>::max()); // each route has its own
    }

    // A body of known length is read past the parser, to save a copy, so its end is counted here.
    bool bodyIsComplete() const
    {
        return chunked() ? is_done() : std::uint64_t(bodyBytes) == content_length().value_or(0);
    }

    // What RFC 9112 has a server refuse, and Beast lets through. Null if the head is sound.
    const char* faultOfHead() const
    {
        if (m_hasOtherCoding)
            return "its Transfer-Encoding is not just chunked; name a compression in Content-Encoding";
        return m_hosts > 1 || (m_needsHost && m_hosts == 0) ? "it must have one Host header" : nullptr;
    }

    qint64 bodyBytes = 0;
    qint64 maxBodyBytes = 0;

private:
    using Text = boost::beast::string_view;

    // NOLINTBEGIN(readability-identifier-naming, readability-named-parameter): Beast's interface
    void on_request_impl(boost::beast::http::verb, Text method, Text target, int version, ErrorCode&) override
    {
        m_request.method = method;
        m_request.target = target;
        m_needsHost = version >= 11;
        // The absolute form, which RFC 9112 has every server take.
        if (const size_t scheme = target.find("://"); !target.starts_with('/') && scheme != Text::npos)
            m_request.target.erase(0, target.find_first_of("/?", scheme + 3));
    }
    void on_field_impl(boost::beast::http::field field, Text name, Text value, ErrorCode&) override
    {
        m_hosts += field == boost::beast::http::field::host ? 1 : 0;
        if (field == boost::beast::http::field::transfer_encoding)
            m_hasOtherCoding = m_hasOtherCoding || !equalsIgnoringCase(value, "chunked");
        // Not trailers: by then the headers have been checked, and views of them handed out.
        if (!is_header_done())
            m_request.addHeader(name, value);
    }
    size_t on_chunk_body_impl(std::uint64_t, Text piece, ErrorCode&) override
    {
        m_request.body.append(piece.data(), qsizetype(piece.size()));
        return piece.size();
    }
    size_t on_body_impl(Text piece, ErrorCode&) override { return piece.size(); }
    void on_response_impl(int, Text, int, ErrorCode&) override {}
    void on_header_impl(ErrorCode&) override {}
    void on_body_init_impl(const boost::optional<std::uint64_t>&, ErrorCode&) override {}
    void on_chunk_header_impl(std::uint64_t, Text, ErrorCode&) override {}
    void on_finish_impl(ErrorCode&) override {}
    // NOLINTEND(readability-identifier-naming, readability-named-parameter)

    Request& m_request;
    int m_hosts = 0;
    bool m_needsHost = false;
    bool m_hasOtherCoding = false;
};

} // namespace forebay::http
