#include "base/files.h"

#include "base/failure.h"

#include <QDir>
#include <QSaveFile>
#include <QTextStream>

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace forebay {
namespace {

constexpr QFile::Permissions ownerOnly = QFile::ReadOwner | QFile::WriteOwner;

} // namespace

QByteArray readFile(const QString& path)
{
    QFile file(path);
    if (!file.open(QFile::ReadOnly))
        throw Failure::storage("Cannot read " + path + ": " + file.errorString() + ".");
    return file.readAll();
}

QString readTextFile(const QString& path)
{
    return QTextStream(readFile(path)).readAll();
}

void replacePrivateFile(const QString& path, const QByteArray& content)
{
    QSaveFile file(path);
    if (!file.open(QFile::WriteOnly) || !file.setPermissions(ownerOnly) || file.write(content) != content.size() ||
        !file.commit())
        throw Failure::storage("Cannot write " + path + ": " + file.errorString() + ".");
    syncToDisk(QFileInfo(path).absolutePath());
}

void createPrivateFile(const QString& path, const QByteArray& content)
{
    // Written aside and then moved, so that a crash leaves no half of it and a race replaces nothing.
    const QString draft = path + '.' + QString::number(::getpid());
    replacePrivateFile(draft, content);
    if (!QFile::rename(draft, path)) {
        QFile::remove(draft);
        throw Failure(Status::Conflict, FailureCode::FileExists, path + " exists already, and was left as it is.");
    }
    syncToDisk(QFileInfo(path).absolutePath());
}

void makePrivateDirectory(const QString& path)
{
    const QFileInfo directory(QDir::cleanPath(path));
    if (directory.isDir())
        return;
    if (!QDir().mkpath(directory.absolutePath()) || !QDir().mkdir(path, ownerOnly | QFile::ExeOwner))
        throw Failure::storage("Cannot make the directory " + path + ": " + qt_error_string(errno) + ".");
    syncToDisk(directory.absolutePath());
}

void syncToDisk(const QString& path)
{
    const int descriptor = ::open(QFile::encodeName(path).constData(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return; // A directory that we may enter but not list.
    const int error = ::fsync(descriptor) == 0 ? 0 : errno;
    ::close(descriptor);
    if (error != 0 && error != EINVAL)
        throw Failure::storage("Cannot sync " + path + ": " + qt_error_string(error) + ".");
}

qint64 freeDiskBytes(const QString& path)
{
    // QStorageInfo would read the whole mount table first, and this runs several times a second.
    struct statvfs volume = {};
    if (::statvfs(QFile::encodeName(path).constData(), &volume) != 0)
        return 0;
    return qint64(volume.f_bavail * volume.f_frsize);
}

} // namespace forebay
