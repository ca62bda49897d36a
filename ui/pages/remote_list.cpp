#include "pages/remote_list.h"

#include "base/format.h"

#include <QScrollBar>

namespace forebay::ui {
namespace {

constexpr qint64 pageRows = 100;

} // namespace

RemoteList::RemoteList(Session& session, const QString& name, Columns columns, const QString& keyField)
    : m_request(session),
      m_table(new Table(name, std::move(columns), keyField)),
      m_failure(new TableFailure(*m_table)),
      m_range(new Label({}, TextStyle::Caption, Tone::Muted)),
      m_previous(
          button({.icon = "previous", .style = ButtonStyle::Quiet, .name = "Previous page"}, [this] { turn(-1); })),
      m_next(button({.icon = "next", .style = ButtonStyle::Quiet, .name = "Next page"}, [this] { turn(1); })),
      m_catchUp(button({.style = ButtonStyle::Chip, .name = "Show what is new"}, [this] { turn(0); })),
      m_pager(widgetOf(row({m_catchUp, Stretch{}, m_range, m_previous, m_next}, space::tight)))
{
    setLayout(column({Grow{m_table}, m_failure, m_pager}, space::tight));
    m_pager->hide();
}

client::Request RemoteList::request(qint64 offset) const
{
    return client::Request::search(m_path, m_query,
                                   {{"limit", QString::number(pageRows)}, {"offset", QString::number(offset)}});
}

void RemoteList::setSource(const QString& path, const client::Query& query, EmptyState emptyState)
{
    m_emptyState = std::move(emptyState);
    if (!path.isEmpty() && std::tie(path, query) == std::tie(m_path, m_query))
        return;
    std::tie(m_path, m_query) = std::tie(path, query);
    m_offset = 0;
    m_total.reset();
    m_table->setRows(QJsonArray());
    m_table->setEmptyState(path.isEmpty()        ? m_emptyState.headline
                           : query.contains("q") ? "Searching…"
                                                 : "Loading…",
                           path.isEmpty() ? m_emptyState.hint : QString(), Tone::Muted);
    m_failure->hide();
    m_pager->hide();
    reload();
}

void RemoteList::turn(int pages)
{
    m_table->scrollToTop();
    load(pages == 0 ? 0 : std::max<qint64>(0, m_offset + pages * pageRows));
}

void RemoteList::reload()
{
    load(m_offset);
}

void RemoteList::load(qint64 offset)
{
    if (m_path.isEmpty())
        m_request.abandon();
    else
        m_request.ask(request(offset), [this, offset](const client::Reply& reply) { showReply(reply, offset, false); });
}

void RemoteList::refresh()
{
    m_table->rows().refreshCells();
    // A search reads every payload, which is too much to do again unasked.
    if (!m_path.isEmpty() && (!m_query.contains("q") || !m_total || !m_failure->isHidden()))
        m_request.askAgain(request(m_offset), [this](const client::Reply& reply) { showReply(reply, m_offset, true); });
}

void RemoteList::showReply(const client::Reply& reply, qint64 offset, bool isPolled)
{
    if (reply.failure) {
        m_failure->report(reply.failure->message());
        return;
    }
    m_failure->hide();
    const QJsonObject list = reply.json();
    const qint64 total = list["total"].toInteger();
    const bool isInUse =
        m_offset > 0 || m_table->verticalScrollBar()->value() > 0 || m_table->selectionModel()->hasSelection();
    const bool holdsStill = total > pageRows || m_table->selectionMode() == Table::ExtendedSelection;
    if (const qint64 added = total - m_total.value_or(total); isPolled && isInUse && added > 0 && holdsStill) {
        m_catchUp->setText(formatCount(added) + " new");
        m_catchUp->show();
        m_pager->show();
        return;
    }
    QJsonArray rows = list["items"].toArray();
    if (rows.isEmpty() && offset > 0) {
        turn(0);
        return;
    }
    if (prepareRows)
        prepareRows(rows);
    m_offset = offset;
    m_total = total;
    m_asOf = list["as_of"];
    m_table->setEmptyState(m_emptyState.headline, m_emptyState.hint);
    m_table->setRows(rows);
    m_catchUp->hide();
    m_pager->setVisible(total > pageRows);
    m_range->show(formatCount(m_offset + 1) + "–" + formatCount(m_offset + rows.size()) + " of " + formatCount(total),
                  Tone::Muted);
    m_previous->setEnabled(m_offset > 0);
    m_next->setEnabled(m_offset + rows.size() < total);
    Q_EMIT loaded();
}

} // namespace forebay::ui
