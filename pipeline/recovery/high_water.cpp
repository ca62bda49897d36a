#include "recovery/high_water.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/files.h"
#include "crypto/crypto.h"

#include <QtEndian>

#include <sys/stat.h>
#include <unistd.h>

namespace forebay {
namespace {

constexpr char markFormat = 1;
constexpr qsizetype markAt = 5;
constexpr qsizetype markChecksumBytes = 16;

} // namespace

std::optional<QByteArray> HighWaterFile::read() const
{
    const QByteArray bytes = m_file.exists() ? readFile(m_file.fileName()) : QByteArray();
    if (bytes.size() < markAt)
        return std::nullopt;
    const qsizetype end = markAt + qFromLittleEndian<quint32>(bytes.constData() + 1);
    if (bytes.mid(end, markChecksumBytes) != checksum(view(bytes.left(end))))
        return std::nullopt;
    if (bytes[0] != markFormat)
        throw Failure(Status::Unavailable, FailureCode::NewerFormat,
                      m_file.fileName() + " has a format that a newer Forebay wrote. Upgrade this Forebay.");
    return bytes.mid(markAt, end - markAt);
}

void HighWaterFile::write(const QByteArray& mark)
{
    if (!m_file.isOpen() && !m_file.open(QFile::ReadWrite | QFile::Unbuffered, QFile::ReadOwner | QFile::WriteOwner))
        return;
    QByteArray bytes(markAt, markFormat);
    qToLittleEndian(quint32(mark.size()), bytes.data() + 1);
    bytes += mark;
    bytes += checksum(view(bytes));
    // In place and in one call, so that it needs no new block on a full disk, and a crash leaves no half of it.
    std::ignore = ::pwrite(m_file.handle(), bytes.constData(), size_t(bytes.size()), 0);
}

void HighWaterFile::restoreIfRemoved(const QByteArray& mark)
{
    struct stat status = {};
    if (::fstat(m_file.handle(), &status) == 0 && status.st_nlink > 0 && m_file.exists())
        return;
    m_file.close();
    write(mark);
}

} // namespace forebay
