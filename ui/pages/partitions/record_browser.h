#pragma once

#include "kit/choice.h"
#include "kit/table_failure.h"
#include "pages/record_view.h"
#include "session/latest_request.h"

class QCheckBox;

namespace forebay::ui {

// One partition's records, newest first: a live tail, or a page at any offset.
class RecordBrowser : public QWidget
{
public:
    explicit RecordBrowser(Session& session);

    void showPartition(int partition);
    void showRecordAt(int partition, qint64 offset);
    void refresh();

private:
    void layOut();
    QString topic() const;
    client::Request<protocol::RecordPage> recordsRequest(const protocol::RecordQuery& query) const;
    void listPartitions(int count);
    void restart();
    void turnTo(qint64 offset);
    void readFrom(qint64 offset, bool appends);
    void showRecord();
    bool failed(const client::RawReply& reply);

    Session& m_session;
    LatestRequest m_listing;

    Choice<QString protocol::Identity::*> m_topic;
    QComboBox* m_partition;
    QCheckBox* m_follows;
    QLineEdit* m_offset;
    TableOf<protocol::TopicRecord>* m_table;
    TableFailure* m_failure;
    RecordView* m_value;
    std::vector<protocol::TopicRecord> m_rows;
    qint64 m_shownFrom = 0;
    qint64 m_next = -1;
    std::optional<qint64> m_wantedOffset;
};

} // namespace forebay::ui
