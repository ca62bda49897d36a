#pragma once

#include "kit/table_failure.h"
#include "session/latest_request.h"

namespace forebay::ui {

// A table over one of the API's lists, a page at a time, with its loading, empty and failed states. RemoteListOf adds
// the type of the list.
class RemoteList : public QWidget
{
    Q_OBJECT

public:
    struct EmptyState
    {
        QString headline;
        QString hint;
    };

    // A search reads every payload, which is too much to do again unasked.
    enum class Kind { List, Search };

    void reload() { load(m_offset, false); }
    // For each tick. The rows hold still if new ones would push those that are being looked at off the page.
    void refresh();

    // Nothing while the first reply is awaited.
    std::optional<qint64> total() const { return m_total; }

Q_SIGNALS:
    void loaded();

protected:
    RemoteList(Session& session, Table* table);

    // Starts at the first page, unless `firstPage` is the same as before. With no path, there is nothing to list.
    void useSource(const client::RawRequest& firstPage, EmptyState emptyState, Kind kind);
    // Returns whether the reply's rows are to be shown.
    bool accepts(const client::RawReply& reply, qint64 total, qint64 rows, qint64 offset, bool isPolled);
    void showPosition();
    static protocol::PageQuery pageAt(qint64 offset);

    virtual void sendRequest(qint64 offset, bool isPolled) = 0;
    virtual void clearRows() = 0;
    virtual void refreshCells() = 0;

    LatestRequest m_request;

private:
    void load(qint64 offset, bool isPolled);
    void turn(int pages);

    Table* m_table;
    TableFailure* m_failure;
    Label* m_range;
    QPushButton* m_previous;
    QPushButton* m_next;
    QPushButton* m_catchUp;
    QWidget* m_pager;
    client::RawRequest m_firstPage;
    Kind m_kind = Kind::List;
    EmptyState m_emptyState;
    qint64 m_offset = 0; // of the rows that are shown
    std::optional<qint64> m_total;
};

template <typename List>
class RemoteListOf : public RemoteList
{
public:
    using Item = typename List::Item;
    using Source = std::function<client::Request<List>(const protocol::PageQuery&)>;

    RemoteListOf(Session& session, const QString& name, Columns<Item> columns, typename TableOf<Item>::KeyOf keyOf = {})
        : RemoteListOf(session, new TableOf<Item>(name, std::move(columns), std::move(keyOf)))
    {
    }

    TableOf<Item>& table() const { return *m_items; }
    // The page that is shown.
    const List& list() const { return m_list; }

    // With no `source`, there is nothing to list.
    void setSource(Source source, EmptyState emptyState, Kind kind = Kind::List)
    {
        m_source = std::move(source);
        useSource(m_source ? client::RawRequest(m_source(pageAt(0))) : client::RawRequest(), std::move(emptyState),
                  kind);
    }

private:
    RemoteListOf(Session& session, TableOf<Item>* items) : RemoteList(session, items), m_items(items) {}

    void sendRequest(qint64 offset, bool isPolled) override
    {
        const auto onReply = [this, offset, isPolled](const client::Reply<List>& reply) {
            if (!accepts(reply, reply.value.total, std::ssize(reply.value.items), offset, isPolled))
                return;
            m_list = reply.value;
            m_items->setItems(m_list.items);
            showPosition();
        };
        if (isPolled)
            m_request.poll(m_source(pageAt(offset)), onReply);
        else
            m_request.send(m_source(pageAt(offset)), onReply);
    }

    void clearRows() override
    {
        m_list = {};
        m_items->setItems({});
    }

    void refreshCells() override { m_items->refreshCells(); }

    TableOf<Item>* m_items;
    Source m_source;
    List m_list;
};

} // namespace forebay::ui
