#include "commands/send_report.h"

#include "base/format.h"
#include "commands/terminal.h"

namespace forebay::commands {
namespace {

using capture::HashSource;

constexpr qsizetype toldRejections = 20;
constexpr qsizetype listedInJson = 1000;

} // namespace

void SendReport::found(const capture::Item& item, const QString& file)
{
    m_figures.change([&](Counts& figures) {
        ++figures.found;
        if (item.problem.isEmpty()) {
            // Said at once, since a follower has no end at which to say it.
            if (++figures.hashSources[item.hashSource] == 1 &&
                (item.hashSource == HashSource::QueryText || item.hashSource == HashSource::Plan))
                tell(QString(
                         "%1:%2: note: no query id, so the fingerprint falls back to the %3, with its literals "
                         "masked (the plan is sent as it is). --query-hash sets one. PostgreSQL puts its own in the "
                         "plan with compute_query_id = on and VERBOSE, but auto_explain does so only from version 16.")
                         .arg(file, QString::number(item.line),
                              item.hashSource == HashSource::Plan ? "plan" : "query text"));
            return;
        }
        ++figures.unreadable;
        tell(file + ':' + QString::number(item.line) + ": " + item.problem);
        if (figures.problems.size() < listedInJson)
            figures.problems.append(QJsonObject{{"file", file}, {"line", item.line}, {"message", item.problem}});
    });
}

void SendReport::failed(const QString& file, const QString& why)
{
    tell(file + ": " + why);
    m_figures.change([&](Counts& figures) {
        ++figures.failures;
        figures.problems.append(QJsonObject{{"file", file}, {"line", QJsonValue()}, {"message", why}});
    });
}

void SendReport::answered(const Batch& batch, const QJsonObject& reply)
{
    m_figures.change([&](Counts& figures) {
        figures.accepted += reply["accepted"].toInteger();
        figures.rejected += reply["rejected"].toInteger();
        for (const QJsonValue rejection : reply["rejections"].toArray()) {
            const Batch::SourcePosition& place = batch.placeOf(rejection["line"].toInteger());
            if (figures.rejections.size() < toldRejections)
                tell(place.file + ':' + QString::number(place.line) + ": rejected, " + rejection["reason"].toString() +
                     ": " + escapeControls(rejection["detail"].toString()));
            if (figures.rejections.size() < listedInJson)
                figures.rejections.append(QJsonObject{{"file", place.file},
                                                      {"line", place.line},
                                                      {"reason", rejection["reason"]},
                                                      {"detail", rejection["detail"]},
                                                      {"dead_letter_id", rejection["dead_letter_id"]}});
        }
    });
}

qint64 SendReport::plans() const
{
    return m_figures.with([](const Counts& figures) { return figures.found; });
}

QString SendReport::brief() const
{
    return m_figures.with([](const Counts& figures) {
        return formatCount(figures.found, "plan") + " found: " + formatCount(figures.accepted) + " accepted, " +
               formatCount(figures.rejected) + " rejected" +
               (figures.unreadable > 0 ? ", " + formatCount(figures.unreadable) + " unreadable." : ".");
    });
}

Exit SendReport::close(const Invocation& invocation, bool wasDryRun) const
{
    Counts figures = m_figures.get();
    const QJsonObject fingerprints = {{"query_id", figures.hashSources[HashSource::QueryId]},
                                      {"query_text", figures.hashSources[HashSource::QueryText]},
                                      {"plan", figures.hashSources[HashSource::Plan]}};
    if (wasDryRun) // standard output is the envelopes'
        tell(formatCount(figures.found, "plan") + " found, " + formatCount(figures.unreadable) +
             " unreadable. Nothing was sent.");
    else
        invocation.show(
            {{"found", figures.found},
             {"accepted", figures.accepted},
             {"rejected", figures.rejected},
             {"unreadable", figures.unreadable},
             {"fingerprints", fingerprints},
             {"problems", figures.problems},
             {"rejections", figures.rejections}},
            [&] { print(brief() + (figures.rejected > 0 ? " What was rejected is kept: forebay dlq list" : "")); });

    if (figures.failures > 0 || (figures.unreadable > 0 && figures.unreadable == figures.found))
        return Exit::Failed;
    return figures.rejected + figures.unreadable > 0 ? Exit::SomeRejected : Exit::Done;
}

} // namespace forebay::commands
