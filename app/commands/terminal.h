// Results go to standard output; progress, warnings and questions to standard error. Text is made harmless on its way.
#pragma once

#include "base/clock.h"

#include <QJsonObject>

namespace forebay::commands {

void print(const QString& line = {});
void printJson(const QJsonObject& object);
// Exactly, unless standard output is a terminal.
void printBytes(const QByteArray& bytes);
// Throws a Failure if the output could not be written.
void flushOutput();
void tell(const QString& line);

// Columns are as wide as their widest cell. Those whose heading ends in '>' are numbers, and stand to the right.
void printTable(const QStringList& headings, const QList<QStringList>& rows);
// The items of a list that the API gave, and how many more there are.
void printList(const QJsonObject& list, const QString& whenEmpty, const QStringList& headings,
               const std::function<QStringList(const QJsonObject&)>& toRow);
void printFields(const QList<std::pair<QString, QString>>& fields);

// "-" for null.
QString cell(const QJsonValue& value);
QString timeCell(const QJsonValue& time);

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
