// Small files. Each function throws a Failure that names the path.
#pragma once

#include <QByteArray>
#include <QString>

namespace forebay {

QByteArray readFile(const QString& path);
// For files that people write: UTF-8, or what a byte order mark says.
QString readTextFile(const QString& path);

// These are whole and synced when they return, and readable by their owner only.
void replacePrivateFile(const QString& path, const QByteArray& content);
void createPrivateFile(const QString& path, const QByteArray& content);

void makePrivateDirectory(const QString& path);
// A file or a directory.
void syncToDisk(const QString& path);
qint64 freeDiskBytes(const QString& path);

} // namespace forebay
