// How far a database had come, kept outside its files so that what they lose can be counted.
//
//   file = format (1) | length (4, little-endian) | mark | checksum of all that (16)
//
// It is written after the commit that it describes, and is not synced. So it can be behind its database, after a power
// cut, and never ahead.
#pragma once

#include <QDataStream>
#include <QFile>

#include <optional>

namespace forebay {

class HighWaterFile
{
public:
    explicit HighWaterFile(const QString& path) : m_file(path) {}

    // Nothing if it is missing or damaged. Throws a Failure if a newer Forebay wrote it.
    std::optional<QByteArray> read() const;
    // A failure is passed over: the commit stands, and the mark falls behind.
    void write(const QByteArray& mark);
    // Writes would otherwise go on to a file that no start can find.
    void restoreIfRemoved(const QByteArray& mark);

private:
    QFile m_file;
};

// A mark's fields, as bytes and back.
template <typename... Fields>
QByteArray packFields(const Fields&... fields)
{
    QByteArray bytes;
    QDataStream stream(&bytes, QIODevice::WriteOnly);
    stream.setVersion(QDataStream::Qt_6_0);
    (stream << ... << fields);
    return bytes;
}

template <typename... Fields>
void unpackFields(const QByteArray& bytes, Fields&... fields)
{
    QDataStream stream(bytes);
    stream.setVersion(QDataStream::Qt_6_0);
    (stream >> ... >> fields);
}

} // namespace forebay
