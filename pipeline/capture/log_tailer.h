// Which files a followed log consists of, and how far each has been read. A file is known by its inode and its first
// bytes together, so that it is found again when it has been renamed, copied and truncated, or compressed.
#pragma once

#include "protocol/fields.h"

#include <list>
#include <memory>
#include <optional>

namespace forebay::capture {

// How far one file has been sent, as the state file keeps it.
struct LogPosition
{
    qint64 inode = 0;
    QString headHash;
    qint64 headBytes = 0;
    qint64 offset = 0;
    qint64 line = 1;
    // A request for the text from `offset` that may have been sent, and so must be sent again just as it was.
    QString pendingKey;
    qint64 pendingBytes = 0;
    qint64 pendingTime = 0;
    // It was rotated away before the first start.
    bool skipped = false;

    bool operator==(const LogPosition&) const = default;
};
BOOST_DESCRIBE_STRUCT(LogPosition, (),
                      (inode, headHash, headBytes, offset, line, pendingKey, pendingBytes, pendingTime, skipped))

class LogTailer
{
public:
    struct OpenFile;

    struct Log : LogPosition
    {
        QString path; // empty while it is not to be found
        QString shownName;
        QString signature;
        QString exhaustedAt; // the signature at which there was nothing more to read
        qint64 modified = 0;
        bool isNewest = false;
        std::shared_ptr<OpenFile> held; // so that its end can be read after it has been removed
    };

    // `target` is a log, whose rotated copies lie beside it, a directory of logs, or a pattern such as log/*.csv.
    // With no `saved` state, the copies that are there now count as old, and are left out.
    LogTailer(QString target, const std::optional<std::vector<LogPosition>>& saved);

    // Looks at the files anew. Returns those that may have more, oldest first.
    std::vector<Log*> poll();

    // Up to `bytes` of text from the log's offset.
    static QByteArray read(const Log& log, qint64 bytes);
    static QByteArray head(const Log& log, qint64 bytes);
    // Since poll().
    static bool isUnchanged(const Log& log);
    static void advance(Log& log, qint64 bytes, qint64 lines);

    std::vector<LogPosition> positions() const;

private:
    struct Candidate;

    QStringList candidates() const;
    std::vector<Candidate> listFiles();
    void identify(std::vector<Candidate>& files);
    void forgetAbsentLogs();

    const QString m_target;
    std::list<Log> m_logs;
    bool m_skipsOldCopies;
};

} // namespace forebay::capture
