#include "commands/follower.h"

#include "base/bytes.h"
#include "base/files.h"
#include "base/json.h"
#include "base/limits.h"
#include "capture/log_tailer.h"
#include "commands/batch_sender.h"
#include "commands/send_options.h"
#include "commands/stop_signals.h"
#include "commands/terminal.h"
#include "crypto/crypto.h"
#include "crypto/ids.h"

#include <QDir>

#include <sys/file.h>

namespace forebay::commands {
namespace {

using capture::LogTailer;
using Form = capture::EnvelopeReader::Form;

constexpr auto followInterval = 200ms;
constexpr qint64 followedBytes = 4 * MiB;
// After this long, the unfinished end of a file that has been rotated will never be finished.
constexpr auto abandonedAfter = 10s;
constexpr int stateFormat = 1;

Millis sinceLastWrite(const LogTailer::Log& log)
{
    return wallClock() - fromEpochMillis(log.modified / 1'000'000);
}

bool isSettled(const LogTailer::Log& log)
{
    return sinceLastWrite(log) > abandonedAfter;
}

QString statePathOf(const Invocation& invocation, const QString& target)
{
    if (invocation.has("state-file"))
        return QDir().absoluteFilePath(invocation.value("state-file"));
    const QString home = invocation.environment().value("XDG_STATE_HOME", QDir::homePath() + "/.local/state");
    return home + "/forebay/follow-" + QString::fromLatin1(sha256(view(target.toUtf8())).left(8).toHex()) + ".json";
}

using LogPositions = std::vector<capture::LogPosition>;

struct StateFile
{
    int format = 0;
    QString target;
    LogPositions logs;
};
BOOST_DESCRIBE_STRUCT(StateFile, (), (format, target, logs))

std::optional<LogPositions> savedPositions(const QString& path)
{
    if (!QFile::exists(path))
        return std::nullopt;
    const auto state = protocol::decode<StateFile>(parseJsonObject(readFile(path), path));
    if (state.format != stateFormat)
        throw Failure::cannotStart(
            path + " is not a follower's state of a format that this Forebay knows. It was left untouched.");
    return state.logs;
}

class Follower
{
public:
    Follower(const Invocation& invocation, const QString& target, QString statePath)
        : m_options(wrapOptionsOf(invocation)),
          m_form(formNamedBy(invocation)),
          m_target(target),
          m_statePath(std::move(statePath)),
          m_tailer(target, savedPositions(m_statePath)),
          m_sender(invocation, m_report, std::nullopt)
    {
    }

    const SendReport& report() const { return m_report; }

    void run()
    {
        Progress progress;
        while (!StopSignals::received()) {
            // One step for each poll, so that an older file is always finished before a newer one.
            const bool advanced =
                std::ranges::any_of(m_tailer.poll(), [this](LogTailer::Log* log) { return step(*log); });
            save();
            if (advanced)
                progress.update(0, 0, [this] { return m_report.brief(); });
            else
                StopSignals::sleep(followInterval);
        }
    }

private:
    struct NewItems
    {
        std::vector<capture::Item> items;
        qint64 bytes = 0;
        qint64 lines = 0;
    };

    Form formOfLog(const LogTailer::Log& log) const
    {
        if (m_form != Form::Detect)
            return m_form;
        // A text is taken up again between any two records, which the reader of envelopes cannot do within an array.
        const QByteArray head = LogTailer::head(log, 16 * KiB);
        return trimmed(view(head)).starts_with('[') ? Form::Raw : capture::EnvelopeReader::formOf(view(head), true);
    }

    NewItems itemsIn(const LogTailer::Log& log, TextWindow text) const
    {
        capture::WrapOptions options = m_options;
        options.now = fromEpochMillis(log.pendingTime);
        capture::EnvelopeReader reader(std::move(text), options, formOfLog(log));
        NewItems found;
        try {
            while (std::optional<capture::Item> item = reader.next()) {
                item->envelope.detach();
                found.items.push_back(std::move(*item));
            }
        } catch (const Failure& failure) {
            throw failure.at(log.shownName);
        }
        found.bytes = reader.text().offset();
        found.lines = reader.text().line() - log.line;
        return found;
    }

    NewItems readNewItems(LogTailer::Log& log) const
    {
        log.pendingTime = epochMillis(wallClock());
        for (qint64 wanted = followedBytes;; wanted *= 2) {
            const QByteArray text = LogTailer::read(log, wanted);
            const bool isAll = text.size() < wanted;
            const bool isOver = isAll ? !log.isNewest && isSettled(log) : wanted >= limits::requestBytes / 2;
            TextWindow window(view(text), !isOver, log.line);
            window.setPaused(isAll && sinceLastWrite(log) > limits::pauseEndingAPlan && LogTailer::isUnchanged(log));
            NewItems found = itemsIn(log, std::move(window));
            if (text.isEmpty())
                log.exhaustedAt = log.signature;
            if (found.bytes > 0 || isAll)
                return found;
        }
    }

    bool step(LogTailer::Log& log)
    {
        const bool isRepeat = !log.pendingKey.isEmpty();
        NewItems found;
        try {
            found = isRepeat ? itemsIn(log, TextWindow(view(LogTailer::read(log, log.pendingBytes)), false, log.line))
                             : readNewItems(log);
        } catch (const Failure& failure) {
            if (failure.code() != FailureCode::BrokenCompression)
                throw;
            // Until it has settled, it may still be being written.
            if (isSettled(log)) {
                m_report.failed(log.shownName, failure.message() + " Nothing more is sent from it.");
                log.exhaustedAt = log.signature;
            }
            if (!isSettled(log)) // so that no newer file overtakes it
                StopSignals::sleep(followInterval);
            return true;
        }
        Batch batch;
        for (const capture::Item& item : found.items) {
            m_report.found(item, log.shownName);
            if (item.problem.isEmpty())
                batch.add(item, log.shownName);
        }
        if (!batch.isEmpty()) {
            log.pendingKey = isRepeat ? log.pendingKey : newUuid();
            log.pendingBytes = found.bytes;
            save();
            deliver(batch, log);
        }
        LogTailer::advance(log, found.bytes, found.lines);
        return found.bytes > 0 || isRepeat;
    }

    void deliver(const Batch& batch, const LogTailer::Log& log)
    {
        try {
            m_sender.send(batch, log.pendingKey);
            m_sender.wait();
        } catch (const Failure& failure) {
            if (failure.code() != FailureCode::IdempotencyKeyReused)
                throw;
            // The gateway knows the key, so it has stored these lines, as other options or another release wrapped
            // them.
            tell(log.shownName + ": note: the last batch was stored before the restart, and is not sent again.");
        }
    }

    void save()
    {
        if (const LogPositions logs = m_tailer.positions(); std::exchange(m_saved, logs) != logs)
            replacePrivateFile(m_statePath, protocol::encode(StateFile{stateFormat, m_target, logs}));
    }

    const capture::WrapOptions m_options;
    const Form m_form;
    const QString m_target;
    const QString m_statePath;
    LogTailer m_tailer;
    std::optional<LogPositions> m_saved;
    SendReport m_report;
    BatchSender m_sender;
};

} // namespace

Exit followLog(Invocation& invocation)
{
    if (invocation.arguments().size() != 1 || invocation.arguments()[0] == "-")
        throw Failure::usage("--follow takes one log, a directory of logs or a quoted pattern.");
    invocation.refuse({"dry-run", "retry-for"}, "--follow");
    const QString target = QDir::cleanPath(QDir().absoluteFilePath(invocation.arguments()[0]));
    const QString statePath = statePathOf(invocation, target);
    makePrivateDirectory(QFileInfo(statePath).absolutePath());
    // The kernel's lock ends with the process. QLockFile's outlasts one that is killed while it writes the file.
    QFile lock(statePath + ".lock");
    if (!lock.open(QFile::Append) || ::flock(lock.handle(), LOCK_EX | LOCK_NB) != 0)
        throw Failure::cannotStart("Another follower is using " + statePath + ", or its directory cannot be written.");
    tell("Following " + target + (QFile::exists(target) || target.contains('*') ? "" : ", which is not there yet") +
         ". Its position is kept in " + statePath + ".");

    const StopSignals stopSignals(StopSignals::Effect::OnlyNote);
    Follower follower(invocation, target, statePath);
    try {
        follower.run();
    } catch (const Failure& failure) {
        if (!StopSignals::received() || !failure.worthRetrying())
            throw;
    }
    return follower.report().close(invocation, false);
}

} // namespace forebay::commands
