#include "pages/replay_watch.h"

#include "base/format.h"
#include "client/job_summary.h"

namespace forebay::ui {
namespace {

using protocol::JobStatus;

Tone toneOfReplay(const protocol::Job& job, bool someFailed)
{
    if (job.status == JobStatus::Succeeded)
        return someFailed ? Tone::Warning : Tone::Good;
    return job.status == JobStatus::Failed ? Tone::Danger : Tone::Plain;
}

} // namespace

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
    connect(&m_timer, &QTimer::timeout, this,
            [this] { m_request.poll(client::readJob(m_jobId), std::bind_front(&ReplayWatch::showReply, this)); });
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

void ReplayWatch::start(const protocol::ReplayRequest& request)
{
    clear();
    m_headline->show("Starting…", Tone::Plain);
    setBusy(true);
    m_request.send(client::replayDeadLetters(request), std::bind_front(&ReplayWatch::showReply, this));
}

void ReplayWatch::cancel()
{
    m_cancelFailure->hide();
    m_session.api().send(client::cancelJob(m_jobId), this, [this, id = m_jobId](const client::RawReply& reply) {
        if (!reply.failure || !m_isBusy || id != m_jobId)
            return;
        m_cancelFailure->show("It could not be cancelled. " + reply.failure->message(), Tone::Danger);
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

void ReplayWatch::showReply(const client::Reply<protocol::Job>& reply)
{
    if (reply.failure) {
        m_headline->show(reply.failure->message(), Tone::Danger);
        setBusy(!m_jobId.isEmpty() && reply.failure->worthRetrying()); // the job outlives an outage
        return;
    }
    const protocol::Job& job = reply.value;
    m_jobId = job.id;
    m_hasReplayedAll = job.status == JobStatus::Succeeded && job.resultJson.failed == 0; // a dry run has no such count
    m_timer.start();

    QStringList failures;
    for (const protocol::ReplayFailure& failure :
         job.resultJson.failures.value_or(std::vector<protocol::ReplayFailure>()))
        failures += formatCount(failure.count) + " × " + escapeControls(failure.detail);
    m_failures->show(failures.mid(0, 4).join('\n'), Tone::Muted);
    showProgress(m_bar, job.progress.done.value_or(0), job.progress.total.value_or(0));
    QString headline = (job.status == JobStatus::Cancelled ? "Cancelled. " : "") + client::describeJob(job);
    headline.replace(0, 1, headline.left(1).toUpper());
    m_headline->show(headline, toneOfReplay(job, !failures.isEmpty()));
    setBusy(!job.hasEnded());
}

} // namespace forebay::ui
