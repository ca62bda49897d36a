#include "capture/log_tailer.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/failure.h"
#include "base/json.h"
#include "capture/log_text.h"
#include "crypto/crypto.h"

#include <QDir>
#include <QRegularExpression>

#include <sys/stat.h>

namespace forebay::capture {
namespace {

constexpr qint64 knownHeadBytes = 1024;
// A file that has vanished may come back compressed.
constexpr qint64 rememberedAbsent = 32;
// Its writer may go on with a file for a moment after the rotation.
constexpr auto heldAfterRotation = 30s;

// A server with several destinations writes each plan to files that differ only in their suffix.
QStringList oneFormatOfEach(QStringList names)
{
    static const QRegularExpression suffix(R"((\.(log|csv|json))?(\.\d+)?(\.(gz|zst|xz))?$)");
    const auto stemAndRank = [](const QString& name) {
        const QRegularExpressionMatch match = suffix.match(name);
        return std::pair(name.left(match.capturedStart()), QStringList{"csv", "json"}.indexOf(match.captured(2)));
    };
    QHash<QString, qsizetype> richest;
    for (const QString& name : std::as_const(names)) {
        const auto [stem, rank] = stemAndRank(name);
        richest[stem] = std::max(richest.value(stem, rank), rank);
    }
    names.removeIf([&](const QString& name) {
        const auto [stem, rank] = stemAndRank(name);
        return rank < richest[stem];
    });
    return names;
}

QString hashOfHead(const QByteArray& head)
{
    return QString::fromLatin1(sha256(view(head)).left(16).toHex());
}

} // namespace

// Read through the descriptor, since the name may pass to another file at any moment.
struct LogTailer::OpenFile
{
    explicit OpenFile(const QString& name) : file(name) {}

    QString path() const { return "/proc/self/fd/" + QString::number(file.handle()); }

    QFile file;
    bool isOpen = file.open(QFile::ReadOnly);
    LogText text{path()};
};

struct LogTailer::Candidate
{
    QString path;
    qint64 inode = 0;
    qint64 size = 0;
    qint64 modified = 0;
    QString signature;
    std::optional<QByteArray> readHead;
    bool isPlain = true;
    Log* log = nullptr;

    static std::optional<Candidate> at(const QString& path)
    {
        struct stat status = {};
        if (::stat(QFile::encodeName(path).constData(), &status) != 0 || !S_ISREG(status.st_mode))
            return std::nullopt;
        const qint64 nanoseconds = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
        return Candidate{path, qint64(status.st_ino), status.st_size, nanoseconds,
                         QString("%1/%2/%3").arg(status.st_ino).arg(status.st_size).arg(nanoseconds)};
    }

    const QByteArray& head()
    {
        try {
            if (!readHead) {
                LogText text(path);
                isPlain = text.isPlain();
                readHead = text.head(knownHeadBytes);
            }
        } catch (const Failure& failure) {
            if (failure.code() == FailureCode::UnreadableFile && QFile::exists(path))
                throw failure.at(path);
            readHead.emplace(); // it is being compressed, or has just gone
        }
        return *readHead;
    }

    bool startsLike(const Log& known)
    {
        return known.headBytes > 0 && hashOfHead(head().left(known.headBytes)) == known.headHash;
    }

    void update(Log& known)
    {
        if (known.headBytes < knownHeadBytes && known.signature != signature && head().size() > known.headBytes) {
            known.headHash = hashOfHead(head());
            known.headBytes = head().size();
        }
        if (std::exchange(known.inode, inode) != inode)
            known.held.reset();
        known.signature = signature;
        known.modified = modified;
        if (!path.startsWith("/proc/self/"))
            known.shownName = path;
    }

    // False if the name has passed to another file meanwhile.
    bool holdOpen(Log& known) const
    {
        if (!known.held)
            known.held = std::make_shared<OpenFile>(path);
        if (!known.held->isOpen || at(known.held->path()).value_or(Candidate()).inode != inode)
            known.held.reset();
        return known.held != nullptr;
    }

    bool isStill(const Log& known)
    {
        return inode == known.inode &&
               (signature == known.signature || (startsLike(known) && (!isPlain || size >= known.offset)));
    }
};

LogTailer::LogTailer(QString target, const std::optional<std::vector<LogPosition>>& saved)
    : m_target(std::move(target)), m_skipsOldCopies(!saved)
{
    for (const LogPosition& position : saved.value_or(std::vector<LogPosition>()))
        m_logs.push_back({position});
}

std::vector<LogPosition> LogTailer::positions() const
{
    std::vector<LogPosition> all(m_logs.begin(), m_logs.end());
    for (LogPosition& position : all) {
        if (position.pendingKey.isEmpty())
            position.pendingTime = 0; // or the file would be rewritten at each poll
    }
    return all;
}

QStringList LogTailer::candidates() const
{
    const QFileInfo target(m_target);
    const QDir directory = target.isDir() ? QDir(m_target) : target.absoluteDir();
    QStringList names = directory.entryList(QDir::Files, QDir::Name);
    if (target.isDir()) {
        names = oneFormatOfEach(names);
    } else if (target.fileName().contains('*')) {
        names = names.filter(QRegularExpression::fromWildcard(target.fileName(), Qt::CaseSensitive));
    } else {
        // As logrotate names them: LOG.1, LOG.2.gz, LOG-20260131.
        names = names.filter(QRegularExpression("^" + QRegularExpression::escape(target.fileName()) +
                                                R"(([._-](\d[\d._T-]*|old|bak))?(\.(gz|zst|xz))?$)"));
    }
    for (QString& name : names)
        name = directory.filePath(name);
    return names;
}

void LogTailer::identify(std::vector<Candidate>& files)
{
    const auto claim = [&](Candidate& file, const std::function<bool(const Log&)>& fits) {
        const auto log =
            std::ranges::find_if(m_logs, [&](const Log& each) { return each.path.isEmpty() && fits(each); });
        if (file.log || log == m_logs.end())
            return;
        file.log = &*log;
        log->path = file.path;
    };
    for (Candidate& file : files)
        claim(file, [&](const Log& log) { return file.isStill(log); });

    const QString live = QFileInfo(m_target).absoluteFilePath();
    const bool hasCopies = !QFileInfo(m_target).isDir() && !m_target.contains('*');
    for (Candidate& file : files) {
        if (file.log || file.head().isEmpty())
            continue;
        const bool mayBeCopy = hasCopies ? file.path != live : !file.isPlain;
        if (mayBeCopy)
            claim(file, [&](const Log& log) { return file.startsLike(log); });
        // A copy whose original is still there waits until that is truncated or removed.
        const auto isOriginal = [&](const Log& log) {
            return file.startsLike(log) ||
                   (log.path == live && LogText(live).head(knownHeadBytes).startsWith(file.head()));
        };
        if (file.log || (mayBeCopy && std::ranges::any_of(m_logs, isOriginal)))
            continue;
        file.log = &m_logs.emplace_back(Log{{.skipped = hasCopies && mayBeCopy && m_skipsOldCopies}, file.path});
    }
}

// Oldest first, with the files that have been removed but are still held open.
std::vector<LogTailer::Candidate> LogTailer::listFiles()
{
    QStringList paths = candidates();
    for (Log& log : m_logs) {
        const bool isFinished = !log.isNewest && log.exhaustedAt == log.signature;
        if (isFinished && wallClock() - fromEpochMillis(log.modified / 1'000'000) > heldAfterRotation)
            log.held.reset();
        if (log.held)
            paths += log.held->path();
        log.path.clear();
    }
    std::vector<Candidate> files;
    for (const QString& path : std::as_const(paths)) {
        std::optional<Candidate> file = Candidate::at(path);
        if (file && std::ranges::find(files, file->inode, &Candidate::inode) == files.end())
            files.push_back(std::move(*file));
    }
    std::ranges::stable_sort(files, {}, &Candidate::modified);
    return files;
}

void LogTailer::forgetAbsentLogs()
{
    qint64 absent = std::ranges::count(m_logs, QString(), &Log::path);
    std::erase_if(m_logs, [&](Log& log) {
        if (log.path.isEmpty())
            log.held.reset();
        return log.path.isEmpty() && absent-- > rememberedAbsent;
    });
}

std::vector<LogTailer::Log*> LogTailer::poll()
{
    std::vector<Candidate> files = listFiles();
    identify(files);
    m_skipsOldCopies = false;

    std::vector<Log*> unread;
    for (Candidate& file : files) {
        if (!file.log)
            continue;
        Log& log = *file.log;
        file.update(log);
        log.isNewest = &file == &files.back();
        if (!log.skipped && log.exhaustedAt != log.signature && file.holdOpen(log))
            unread.push_back(&log);
    }
    forgetAbsentLogs();
    return unread;
}

QByteArray LogTailer::read(const Log& log, qint64 bytes)
{
    QByteArray text = log.held->text.read(log.offset, bytes);
    // If it was truncated and written anew since poll(), this is another file's text.
    return hashOfHead(head(log, log.headBytes)) == log.headHash ? text : QByteArray();
}

QByteArray LogTailer::head(const Log& log, qint64 bytes)
{
    return LogText(log.held->path()).head(bytes);
}

bool LogTailer::isUnchanged(const Log& log)
{
    return Candidate::at(log.held->path()).value_or(Candidate()).signature == log.signature;
}

void LogTailer::advance(Log& log, qint64 bytes, qint64 lines)
{
    log.offset += bytes;
    log.line += lines;
    log.pendingKey.clear();
    log.pendingBytes = 0;
}

} // namespace forebay::capture
