#include "jobs/sealed_file.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/limits.h"
#include "crypto/crypto.h"

#include <QFileInfo>
#include <QtEndian>

#include <fcntl.h>
#include <unistd.h>

namespace forebay::jobs {
namespace {

constexpr qint64 frameBytes = MiB;
constexpr qint64 lengthBytes = sizeof(quint32);

std::string frameContext(const QString& id, qint64 frame)
{
    return "upload/" + id.toStdString() + '/' + std::to_string(frame);
}

Failure unwritable(const QString& why)
{
    return Failure::storage("The upload cannot be written, and nothing was stored: " + why + ".");
}

class SealedFileSource : public ByteSource
{
public:
    SealedFileSource(const QString& path, QString id, const Sealer& sealer, std::function<void(qint64)> onRead)
        : m_file(path), m_id(std::move(id)), m_sealer(sealer), m_onRead(std::move(onRead))
    {
        if (!m_file.open(QFile::ReadOnly | QFile::Unbuffered))
            throw Failure(Status::NotFound, FailureCode::FileMissing,
                          "The uploaded file cannot be read: " + m_file.errorString() + ".");
    }

    std::string_view next() override
    {
        if (m_frames > 0 && m_frame.isEmpty())
            return {};
        const QByteArray length = m_file.read(lengthBytes);
        const qint64 size = length.size() == lengthBytes ? qFromLittleEndian<quint32>(length.constData()) : 0;
        std::optional<QByteArray> frame =
            m_sealer.open(view(m_file.read(std::min(size, 2 * frameBytes))), frameContext(m_id, m_frames++));
        if (!frame)
            throw Failure(Status::Invalid, FailureCode::FileDamaged,
                          "The uploaded file is damaged on disk. Upload it again.");
        m_frame = std::move(*frame);
        m_onRead(m_frame.size());
        return view(m_frame);
    }

private:
    QFile m_file;
    QString m_id;
    const Sealer& m_sealer;
    std::function<void(qint64)> m_onRead;
    QByteArray m_frame;
    qint64 m_frames = 0;
};

} // namespace

SealedFileWriter::SealedFileWriter(const QString& path, QString id, const Sealer& sealer,
                                   std::function<void(qint64)> reserve)
    : m_file(path), m_id(std::move(id)), m_sealer(sealer), m_reserve(std::move(reserve))
{
    if (!m_file.open(QFile::WriteOnly | QFile::NewOnly | QFile::Unbuffered, QFile::ReadOwner | QFile::WriteOwner))
        throw unwritable(m_file.errorString());
}

void SealedFileWriter::write(std::string_view bytes)
{
    m_size += std::ssize(bytes);
    while (!bytes.empty()) {
        const std::string_view taken = bytes.substr(0, size_t(frameBytes - m_pending.size()));
        m_pending.append(taken.data(), std::ssize(taken));
        bytes.remove_prefix(taken.size());
        if (m_pending.size() == frameBytes) {
            writeFrame(view(m_pending));
            m_pending.resize(0);
        }
    }
}

void SealedFileWriter::writeFrame(std::string_view plain)
{
    const QByteArray sealed = m_sealer.seal(plain, frameContext(m_id, m_frames++));
    m_checksum = forebay::checksum(view(m_checksum + forebay::checksum(plain)));
    m_reserve(lengthBytes + sealed.size());
    const quint32_le length(quint32(sealed.size()));
    const qint64 at = m_file.pos();
    if (m_file.write(reinterpret_cast<const char*>(&length), lengthBytes) != lengthBytes ||
        m_file.write(sealed) != sealed.size())
        throw unwritable(m_file.errorString());
    // Writing back starts now, so that gigabytes do not pile up ahead of the spool's syncs.
    ::sync_file_range(m_file.handle(), at, m_file.pos() - at, SYNC_FILE_RANGE_WRITE);
}

void SealedFileWriter::finish()
{
    if (!m_pending.isEmpty())
        writeFrame(view(m_pending));
    writeFrame("");
    if (::fdatasync(m_file.handle()) != 0)
        throw unwritable(qt_error_string(errno));
    syncToDisk(QFileInfo(m_file).absolutePath());
}

ByteSourcePtr sealedFileSource(const QString& path, const QString& id, const Sealer& sealer,
                               std::function<void(qint64)> onRead)
{
    return std::make_unique<SealedFileSource>(path, id, sealer, std::move(onRead));
}

} // namespace forebay::jobs
