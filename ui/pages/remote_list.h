#pragma once

#include "kit/table_failure.h"
#include "session/session.h"

namespace forebay::ui {

// A table over one of the API's lists, a page at a time, with its loading, empty and failed states.
class RemoteList : public QWidget
{
    Q_OBJECT

public:
    struct EmptyState
    {
        QString headline;
        QString hint;
    };

    RemoteList(Session& session, const QString& name, Columns columns, const QString& keyField = "id");

    Table& table() const { return *m_table; }
    // Starts at the first page. With an empty `path`, there is nothing to list.
    void setSource(const QString& path, const client::Query& query, EmptyState emptyState);
    void reload();
    // For each tick. The rows hold still if new ones would push those that are being looked at off the page.
    void refresh();

    // Nothing while the first answer is awaited.
    std::optional<qint64> total() const { return m_total; }
    // Pins an action to what total() counted.
    QJsonValue asOf() const { return m_asOf; }

    // May add fields to the rows before they are shown.
    std::function<void(QJsonArray&)> prepareRows;

Q_SIGNALS:
    void loaded();

private:
    client::Request request(qint64 offset) const;
    void showReply(const client::Reply& reply, qint64 offset, bool isPolled);
    void load(qint64 offset);
    void turn(int pages);

    LatestRequest m_request;
    Table* m_table;
    TableFailure* m_failure;
    Label* m_range;
    QPushButton* m_previous;
    QPushButton* m_next;
    QPushButton* m_catchUp;
    QWidget* m_pager;
    QString m_path;
    client::Query m_query;
    EmptyState m_emptyState;
    qint64 m_offset = 0; // of the rows that are shown
    std::optional<qint64> m_total;
    QJsonValue m_asOf;
};

} // namespace forebay::ui
