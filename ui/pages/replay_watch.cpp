#include "pages/replay_watch.h"

#include "base/format.h"

namespace forebay::ui {

ReplayWatch::ReplayWatch(Session& session)
    : m_session(session),
      m_request(session),
      m_bar(progressBar("Replay progress")),
      m_headline(new Label({}, TextStyle::Heading, Tone::Plain, Label::Overflow::Wrap)),
      m_failures(new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap)),
      m_cancelFailure(new Label({}, TextStyle::Body, Tone::Danger, Label::Overflow::Wrap)),
      m_cancel(button({.text = "Cancel", .name = "Cancel the replay"}, [this] { cancel(); }))
{
    m_headline->setAccessibleName("Replay outcome");
    setLayout(column({row({Grow{m_headline}, m_cancel}), m_bar, m_cancelFailure, m_failures}));
    m_timer.setInterval(150ms);
    connect(&m_timer, &QTimer::timeout, this, [this] {
        m_request.askAgain(client::Request::get("ingest-jobs/" + m_jobId),
                           [this](const client::Reply& reply) { showReply(reply); });
    });
    clear();
}

void ReplayWatch::clear()
{
    m_request.abandon();
    m_jobId.clear();
    m_hasReplayedAll = false;
    m_headline->clear();
    m_failures->clear();
    m_bar->setValue(0);
    setBusy(false);
}

void ReplayWatch::start(const QJsonObject& request)
{
    clear();
    m_headline->show("Starting…", Tone::Plain);
    setBusy(true);
    m_request.ask(client::Request::post("dead-letters:replay", request),
                  [this](const client::Reply& reply) { showReply(reply); });
}

void ReplayWatch::cancel()
{
    m_cancelFailure->hide();
    m_session.api().send(client::Request::post("ingest-jobs/" + m_jobId + ":cancel"), this,
                         [this, id = m_jobId](const client::Reply& reply) {
                             if (!reply.failure || !m_isBusy || id != m_jobId)
                                 return;
                             m_cancelFailure->show("It could not be cancelled. " + reply.failure->message(),
                                                   Tone::Danger);
                             m_cancelFailure->show();
                         });
}

void ReplayWatch::setBusy(bool busy)
{
    m_bar->setVisible(busy);
    m_cancel->setVisible(busy && !m_jobId.isEmpty());
    if (!busy) {
        m_timer.stop();
        m_cancelFailure->hide();
    }
    if (std::exchange(m_isBusy, busy) != busy)
        Q_EMIT busyChanged();
}

void ReplayWatch::showReply(const client::Reply& reply)
{
    if (reply.failure) {
        m_headline->show(reply.failure->message(), Tone::Danger);
        setBusy(!m_jobId.isEmpty() && reply.failure->worthRetrying()); // the job outlives an outage
        return;
    }
    const QJsonObject job = reply.json();
    const QJsonValue result = job["result_json"];
    const bool ended = client::hasEnded(job);
    m_jobId = job["id"].toString();
    m_hasReplayedAll = job["status"] == "SUCCEEDED" && result["failed"] == 0; // a dry run has no such count
    m_timer.start();

    QStringList failures;
    for (const QJsonValue failure : result["failures"].toArray())
        failures += formatCount(failure["count"].toInteger()) + " × " + escapeControls(failure["detail"].toString());
    m_failures->show(failures.mid(0, 4).join('\n'), Tone::Muted);
    showProgress(m_bar, job["progress"]["done"].toInteger(), job["progress"]["total"].toInteger());
    QString headline = ended ? (job["status"] == "CANCELLED" ? "Cancelled. " : "") + client::describeResult(job)
                             : client::describeProgress(job);
    headline.replace(0, 1, headline.left(1).toUpper());
    m_headline->show(headline, !ended || job["status"] == "CANCELLED" ? Tone::Plain
                               : job["status"] == "FAILED"            ? Tone::Danger
                               : failures.isEmpty()                   ? Tone::Good
                                                                      : Tone::Warning);
    setBusy(!ended);
}

} // namespace forebay::ui
