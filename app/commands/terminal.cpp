#include "commands/terminal.h"

#include "base/failure.h"
#include "base/format.h"

#include <QTextStream>

#include <atomic>
#include <sys/ioctl.h>
#include <unistd.h>

namespace forebay::commands {
namespace {

std::atomic<bool>& progressIsShown()
{
    static std::atomic<bool> shown = false;
    return shown;
}

bool isTerminal(FILE* stream)
{
    return ::isatty(::fileno(stream)) == 1;
}

void put(FILE* stream, const QByteArray& bytes)
{
    std::ignore = std::fwrite(bytes.constData(), 1, size_t(bytes.size()), stream);
}

} // namespace

void print(const QString& line)
{
    Progress::clear();
    put(stdout, escapeControls(line, LineBreaks::Keep).toUtf8() + '\n');
}

void printBytes(const QByteArray& bytes)
{
    static const bool toTerminal = isTerminal(stdout);
    if (toTerminal)
        Progress::clear();
    put(stdout, toTerminal ? escapeControls(bytes, LineBreaks::Keep).toUtf8() : bytes);
}

void flushOutput()
{
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
        throw Failure::storage("The output could not be written: " + qt_error_string(errno) + ".");
}

void tell(const QString& line)
{
    Progress::clear();
    put(stderr, escapeControls(line, LineBreaks::Keep).toUtf8() + '\n');
}

void printTable(const QStringList& headings, const QList<QStringList>& rows)
{
    QList<QStringList> lines = {QStringList(headings).replaceInStrings(">", "")};
    lines += rows;
    std::vector<qsizetype> widths(size_t(headings.size()));
    for (QStringList& line : lines) {
        for (size_t column = 0; QString & text : line) {
            text = escapeControls(text);
            widths[column] = std::max(widths[column], text.size());
            ++column;
        }
    }
    for (QStringList& line : lines) {
        for (qsizetype column = 0; column < line.size(); ++column) {
            const qsizetype width = widths[size_t(column)];
            line[column] = headings[column].endsWith('>')
                               ? line[column].rightJustified(width)
                               : line[column].leftJustified(column + 1 < line.size() ? width : 0);
        }
        if (!line.join("").trimmed().isEmpty())
            print(line.join("  "));
    }
}

void printRows(const QList<QStringList>& rows, qint64 total, const QString& whenEmpty, const QStringList& headings)
{
    if (rows.isEmpty()) {
        print(whenEmpty);
        return;
    }
    printTable(headings, rows);
    if (total > rows.size())
        print(formatCount(rows.size()) + " of " + formatCount(total) + " shown; see --limit and --offset.");
}

void printFields(const QList<std::pair<QString, QString>>& fields)
{
    QList<QStringList> rows;
    for (const auto& [name, value] : fields)
        rows += {name, value};
    printTable({"", ""}, rows);
}

QString cell(qint64 count)
{
    return formatCount(count);
}

QString cell(Timestamp time)
{
    return toDateTime(time).toString(Qt::ISODate);
}

void confirm(const QString& question)
{
    Progress::clear();
    put(stderr, escapeControls(question).toUtf8() + " [y/N] ");
    const QString answer = QTextStream(stdin).readLine().trimmed().toLower();
    if (!isTerminal(stdin))
        tell({});
    if (answer != "y" && answer != "yes")
        throw Failure(Status::Conflict, FailureCode::NotConfirmed,
                      "Nothing was changed. To go ahead without being asked, add --yes.");
}

void Progress::update(qint64 done, qint64 total, const std::function<QString()>& text)
{
    static const bool toTerminal = isTerminal(stderr);
    if (Steady::now() - m_shownAt < (toTerminal ? 100ms : 5000ms))
        return;
    m_shownAt = Steady::now();
    const double share = total > 0 ? std::clamp(double(done) / double(total), 0.0, 1.0) : 0;
    QString line = escapeControls(text());
    if (total > 0)
        line.prepend(QString("%1%  ").arg(int(share * 100), 3));
    if (!toTerminal) {
        tell(line);
        return;
    }
    constexpr int barWidth = 24;
    if (total > 0)
        line.prepend('[' + QString(int(share * barWidth), '#').leftJustified(barWidth, '.') + "] ");
    winsize size{};
    const int columns = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 10 ? size.ws_col : 80;
    put(stderr, "\r\x1B[K" + elided(line, columns - 1).toUtf8());
    progressIsShown() = true;
}

void Progress::clear()
{
    if (progressIsShown().exchange(false))
        put(stderr, "\r\x1B[K");
}

} // namespace forebay::commands
