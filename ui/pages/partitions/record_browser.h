#pragma once

#include "kit/code_view.h"
#include "kit/table_failure.h"
#include "session/session.h"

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
    QString topicPath() const;
    QString recordsPath() const;
    void restart();
    void turnTo(qint64 offset);
    void readFrom(qint64 offset, bool appends);
    void showRecord();
    bool failed(const client::Reply& reply);

    Session& m_session;
    LatestRequest m_listing;
    LatestRequest m_reading;
    QComboBox* m_topic;
    QComboBox* m_partition;
    QCheckBox* m_follows;
    QLineEdit* m_offset;
    Table* m_table;
    TableFailure* m_failure;
    Label* m_headers;
    PayloadView* m_value;
    QList<QJsonObject> m_rows;
    qint64 m_shownFrom = 0;
    qint64 m_next = -1;
    std::optional<qint64> m_wantedOffset;
};

} // namespace forebay::ui
