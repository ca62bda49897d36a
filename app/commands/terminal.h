// Results go to standard output; progress, warnings and questions to standard error. Control characters are escaped.
#pragma once

#include "base/clock.h"
#include "protocol/list.h"

namespace forebay::commands {

void print(const QString& line = {});

// Exactly, unless standard output is a terminal.
void printBytes(const QByteArray& bytes);
// Throws a Failure if the output could not be written.
void flushOutput();
void tell(const QString& line);

// Columns are as wide as their widest cell. Those whose heading ends in '>' are numbers, and stand to the right.
void printTable(const QStringList& headings, const QList<QStringList>& rows);
// Also says how many more there are, if `total` is more than the rows.
void printRows(const QList<QStringList>& rows, qint64 total, const QString& whenEmpty, const QStringList& headings);
void printFields(const QList<std::pair<QString, QString>>& fields);

template <typename Item, typename ToRow>
void printList(const protocol::List<Item>& list, const QString& whenEmpty, const QStringList& headings, ToRow toRow)
{
    QList<QStringList> rows;
    for (const Item& item : list.items)
        rows += toRow(item);
    printRows(rows, list.total, whenEmpty, headings);
}

inline QString cell(const QString& text)
{
    return text;
}
QString cell(qint64 count);
QString cell(Timestamp time);

template <NamedEnum Enum>
QString cell(Enum value)
{
    return nameOf(value);
}

template <typename T>
QString cell(const std::optional<T>& value)
{
    return value ? cell(*value) : "-";
}

template <typename... Values>
QStringList cells(const Values&... values)
{
    return {cell(values)...};
}

// Throws a Failure unless the user agrees.
void confirm(const QString& question);

// One line that rewrites itself on a terminal, and elsewhere is printed now and then.
class Progress
{
public:
    Progress() = default;
    ~Progress() { clear(); }
    Q_DISABLE_COPY_MOVE(Progress)

    // `text` is asked for only when it is time to show it. With a `total`, there is a bar.
    void update(qint64 done, qint64 total, const std::function<QString()>& text);
    static void clear();

private:
    Steady::time_point m_shownAt = Steady::now();
};

} // namespace forebay::commands
