#pragma once

#include "session/latest_request.h"

namespace forebay::ui {

// Finds a request's records on the topic, by the trace id that it was sent with.
class ArrivalWatch
{
public:
    explicit ArrivalWatch(Session& session);

    // Notes where each partition ends, and then calls `send` with the traceparent to use.
    void prepare(const std::function<void(const QByteArray& traceparent)>& send);
    // `onArrival` is called for each record, in order within its partition.
    void follow(const QMap<int, qint64>& expectedByPartition,
                std::function<void(int partition, qint64 offset)> onArrival);
    void stop();

private:
    void poll();

    Session& m_session;
    LatestRequest m_request;
    QTimer m_timer;
    QString m_traceId;
    QMap<int, qint64> m_offsets;
    QMap<int, qint64> m_expected;
    int m_lastPolled = -1;
    std::function<void(int, qint64)> m_onArrival;
};

} // namespace forebay::ui
