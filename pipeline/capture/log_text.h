#pragma once

#include "base/byte_source.h"

namespace forebay::capture {

// The text of a log file by offset, whether the file is plain, compressed or in another encoding.
class LogText
{
public:
    explicit LogText(QString path) : m_path(std::move(path)) {}

    bool isPlain() const;
    // To tell the file by. It is not verified, so it must not be sent.
    QByteArray head(qint64 bytes) const;
    // Up to `bytes` of it. A file that has to be decoded is first verified, and then read once, as long as `offset`
    // does not go back.
    QByteArray read(qint64 offset, qint64 bytes);

private:
    QByteArray decode(qint64 offset, qint64 bytes, bool verifies);

    QString m_path;
    ByteSourcePtr m_decoder;
    QByteArray m_decoded;
    qint64 m_decodedFrom = 0;
};

} // namespace forebay::capture
