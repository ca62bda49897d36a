#pragma once

#include "kit/controls.h"
#include "session/latest_request.h"

namespace forebay::ui {

// Starts a replay or a dry run, and shows its progress and result, with a way to cancel it.
class ReplayWatch : public QWidget
{
    Q_OBJECT

public:
    explicit ReplayWatch(Session& session);

    void start(const protocol::ReplayRequest& request);
    void clear();
    bool isBusy() const { return m_isBusy; }
    bool hasReplayedAll() const { return m_hasReplayedAll; }

Q_SIGNALS:
    void busyChanged();

private:
    void showReply(const client::Reply<protocol::Job>& reply);
    void cancel();
    void setBusy(bool busy);

    Session& m_session;
    LatestRequest m_request;
    QTimer m_timer;
    QProgressBar* m_bar;
    Label* m_headline;
    Label* m_failures;
    Label* m_cancelFailure;
    QPushButton* m_cancel;
    QString m_jobId;
    bool m_isBusy = false;
    bool m_hasReplayedAll = false;
};

} // namespace forebay::ui
