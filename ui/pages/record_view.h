#pragma once

#include "kit/plan_view.h"
#include "session/latest_request.h"

namespace forebay::ui {

// Fetches a record from a topic, and shows it.
class RecordView : public QWidget
{
public:
    explicit RecordView(Session& session);

    void fetch(const QString& topic, int partition, qint64 offset);
    void showMessage(const QString& message);

private:
    LatestRequest m_request;
    PlanView* m_plan;
    Label* m_headers;
    QPushButton* m_showHeaders;
};

} // namespace forebay::ui
