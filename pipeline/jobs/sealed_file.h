// An upload on disk, as it was sent, in sealed frames:
//
//   file  = frame... | an empty frame, which shows that nothing is cut off
//   frame = length (4, little-endian) | up to 1 MiB, sealed with the file's id and the frame's number
#pragma once

#include "base/byte_source.h"
#include "crypto/sealer.h"

namespace forebay::jobs {

class SealedFileWriter
{
public:
    // `reserve` is asked before each write, and throws if there is no room.
    SealedFileWriter(const QString& path, QString id, const Sealer& sealer, std::function<void(qint64)> reserve);

    void write(std::string_view bytes);
    // When this returns, the file and its name are synced.
    void finish();

    qint64 size() const { return m_size; }
    qint64 storedBytes() const { return m_file.pos(); }
    // Of what was written, once it is finished.
    QByteArray checksum() const { return m_checksum; }

private:
    void writeFrame(std::string_view plain);

    QFile m_file;
    QString m_id;
    const Sealer& m_sealer;
    std::function<void(qint64)> m_reserve;
    QByteArray m_pending;
    QByteArray m_checksum;
    qint64 m_frames = 0;
    qint64 m_size = 0;
};

// `onRead` is told the size of each piece. Throws a Failure, now or when reading, if the file is missing or damaged.
ByteSourcePtr sealedFileSource(const QString& path, const QString& id, const Sealer& sealer,
                               std::function<void(qint64)> onRead);

} // namespace forebay::jobs
