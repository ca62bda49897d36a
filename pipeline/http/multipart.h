#pragma once

#include "base/byte_source.h"

#include <optional>

namespace forebay::http {

// Reads multipart/form-data as it arrives. Each call throws a Failure if the form is broken or cut off.
class MultipartReader
{
public:
    struct Part
    {
        QString name;
        QString fileName;
    };

    MultipartReader(std::string_view contentType, ByteSource& body);

    // Skips what is left of the part before.
    std::optional<Part> nextPart();
    // More of the current part, valid until the next call; empty at its end.
    std::string_view nextPiece();

private:
    void readMore();

    ByteSource& m_body;
    QByteArray m_delimiter;
    QByteArray m_buffer;
    std::string_view m_rest;
    bool m_atDelimiter = false;
};

} // namespace forebay::http
