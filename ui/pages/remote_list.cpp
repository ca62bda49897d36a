#include "pages/remote_list.h"

#include "base/format.h"

#include <QScrollBar>

namespace forebay::ui {
namespace {

constexpr qint64 pageRows = 100;

} // namespace

RemoteList::RemoteList(Session& session, Table* table)
    : m_request(session),
      m_table(table),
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

protocol::PageQuery RemoteList::pageAt(qint64 offset)
{
    return {pageRows, offset};
}

void RemoteList::useSource(const client::RawRequest& firstPage, EmptyState emptyState, Kind kind)
{
    m_emptyState = std::move(emptyState);
    const bool hasSource = !firstPage.path.isEmpty();
    if (hasSource && firstPage.path == m_firstPage.path && firstPage.query == m_firstPage.query)
        return;
    m_firstPage = firstPage;
    m_kind = kind;
    m_offset = 0;
    m_total.reset();
    clearRows();
    if (hasSource)
        m_table->setEmptyState(kind == Kind::Search ? "Searching…" : "Loading…", {}, Tone::Muted);
    else
        m_table->setEmptyState(m_emptyState.headline, m_emptyState.hint, Tone::Muted);
    m_failure->hide();
    m_pager->hide();
    reload();
}

void RemoteList::turn(int pages)
{
    m_table->scrollToTop();
    load(pages == 0 ? 0 : std::max<qint64>(0, m_offset + pages * pageRows), false);
}

void RemoteList::load(qint64 offset, bool isPolled)
{
    if (m_firstPage.path.isEmpty())
        m_request.abandon();
    else
        sendRequest(offset, isPolled);
}

void RemoteList::refresh()
{
    refreshCells();
    if (m_kind == Kind::List || !m_total || !m_failure->isHidden())
        load(m_offset, true);
}

bool RemoteList::accepts(const client::RawReply& reply, qint64 total, qint64 rows, qint64 offset, bool isPolled)
{
    if (reply.failure) {
        m_failure->report(reply.failure->message());
        return false;
    }
    m_failure->hide();
    const bool isInUse =
        m_offset > 0 || m_table->verticalScrollBar()->value() > 0 || m_table->selectionModel()->hasSelection();
    const bool holdsStill = total > pageRows || m_table->selectionMode() == Table::ExtendedSelection;
    if (const qint64 added = total - m_total.value_or(total); isPolled && isInUse && added > 0 && holdsStill) {
        m_catchUp->setText(formatCount(added) + " new");
        m_catchUp->show();
        m_pager->show();
        return false;
    }
    if (rows == 0 && offset > 0) {
        turn(0);
        return false;
    }
    m_offset = offset;
    m_total = total;
    m_table->setEmptyState(m_emptyState.headline, m_emptyState.hint);
    return true;
}

void RemoteList::showPosition()
{
    const qint64 total = m_total.value_or(0);
    const qint64 end = m_offset + m_table->rows().rowCount();
    m_catchUp->hide();
    m_pager->setVisible(total > pageRows);
    m_range->show(formatCount(m_offset + 1) + "–" + formatCount(end) + " of " + formatCount(total), Tone::Muted);
    m_previous->setEnabled(m_offset > 0);
    m_next->setEnabled(end < total);
    Q_EMIT loaded();
}

} // namespace forebay::ui
