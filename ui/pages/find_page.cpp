#include "base/format.h"
#include "client/typed_values.h"
#include "kit/cells.h"
#include "kit/table_failure.h"
#include "pages/pages.h"
#include "pages/record_view.h"

#include <QSplitter>

namespace forebay::ui {
namespace {

using protocol::FoundRecord;
using protocol::RecordState;

constexpr qint64 foundAtATime = 200;

Cell placeOf(const FoundRecord& record)
{
    if (record.state == RecordState::Spooled)
        return {"In the spool", Tone::Accent};
    return record.state == RecordState::DeadLetter ? Cell{"Dead letter", Tone::Warning}
                                                   : Cell{"On the topic", Tone::Good};
}

Columns<FoundRecord> foundColumns()
{
    const auto position = [](const FoundRecord& record) {
        return record.offset ? Cell{QString("%1 / %2").arg(record.partition.value_or(0)).arg(*record.offset)}
                             : cells::text({});
    };
    return {cells::timeOfDayColumn(&FoundRecord::acceptedAt),
            {"Where", 11, Column::Kind::Pill, placeOf},
            cells::textColumn("Source", 10, &FoundRecord::source),
            cells::textColumn("Fingerprint", 0, &FoundRecord::queryHash, Column::Kind::Mono),
            {"Part. / offset", 11, Column::Kind::Number, position}};
}

class FindPage final : public Page
{
public:
    explicit FindPage(Session& gateway) : Page(gateway, "Find", Permission::OperateGateway)
    {
        m_progress->setAccessibleName("Search outcome");
        m_when->setMaximumWidth(30 * fontMetrics().averageCharWidth());
        m_table->setEmptyState("Did a record arrive?",
                               "Paste its fingerprint, its source or its id, or several of them.");
        QWidget* list =
            card(column({Grow{m_table}, m_failure, row({Grow{m_progress}, m_further})}, space::tight), space::small);
        QWidget* panes =
            splitter("find", Qt::Horizontal, {list, card(column({Grow{m_record}, m_openLetters}))}, {55, 45});
        setBody(column(
            {row({Grow{m_terms}, m_when,
                  button({"Find", "search", ButtonStyle::Primary, {}, "Start the search"}, [this] { start(); })}),
             Grow{panes}},
            space::medium));
        m_further->hide();
        for (const QLineEdit* field : {m_terms, m_when})
            connect(field, &QLineEdit::returnPressed, this, [this] { start(); });
        connect(m_table, &Table::selectedItemChanged, this, [this] { showRecord(); });
        showRecord();
    }

    void follow(const Link& link) override
    {
        if (const auto* wanted = link.to<Link::Search>()) {
            m_terms->setText(wanted->terms);
            m_when->setText("5m");
            start();
        }
        m_terms->setFocus();
        m_terms->selectAll();
    }

protected:
    void refresh() override {}

private:
    void start()
    {
        const QString when = m_when->text().trimmed();
        m_search = client::parseSearchTerms(m_terms->text());
        m_search.limit = foundAtATime;
        if (const std::optional<Timestamp> minute = client::parseMinute(when, wallClock())) {
            m_search.since = *minute;
            m_search.until = *minute + 1min;
        } else if (const std::optional<std::chrono::seconds> age = client::parseDuration(when)) {
            m_search.since = wallClock() - *age;
        } else if (!when.isEmpty()) {
            return notice().show(
                {Tone::Danger,
                 "The time is a minute in UTC, such as 10:02 or 2027-01-04 10:02, or an age such as 2h."});
        }
        notice().hide();
        m_found = {};
        m_table->setItems({});
        m_table->setEmptyState("Searching…", {}, Tone::Muted);
        goOn();
    }

    void goOn()
    {
        m_search.cursor = m_found.cursor;
        m_failure->hide();
        m_further->hide();
        m_progress->show("Searching…", Tone::Muted);
        m_request.send(client::findRecords(m_search), [this](const client::Reply<protocol::FoundRecords>& reply) {
            if (!reply.failure)
                return showPage(reply.value);
            m_failure->report(reply.failure->message());
            m_progress->show("The search is not complete.", Tone::Danger);
            m_further->show();
        });
    }

    void showPage(const protocol::FoundRecords& page)
    {
        for (const FoundRecord& record : page.items)
            m_found.add(record);
        m_found.cursor = page.cursor;
        if (page.cursor && page.items.empty())
            return goOn();
        m_table->setEmptyState("No such record",
                               "It is not in this gateway's spool, among the dead letters, or on the topic.");
        std::ranges::stable_sort(m_found.items, {}, &FoundRecord::acceptedAt);
        m_table->setItems(m_found.items);
        m_progress->show(formatCount(std::ssize(m_found.items), "record") + (page.cursor ? " so far" : ""),
                         Tone::Muted);
        m_further->setVisible(page.cursor.has_value());
        if (m_table->selectedRows().isEmpty())
            m_table->selectRow(0);
    }

    void showRecord()
    {
        const std::optional<FoundRecord> record = m_table->selectedItem();
        m_openLetters->setVisible(record && record->state == RecordState::DeadLetter);
        if (!record)
            m_record->showMessage({});
        else if (record->partition && record->offset)
            m_record->fetch(session().identity().value_or(protocol::Identity()).topic, *record->partition,
                            *record->offset);
        else
            m_record->showMessage(record->recordId + (record->state == RecordState::Spooled
                                                          ? " is stored, and on its way."
                                                          : " was rejected."));
    }

    void openLetters()
    {
        if (const std::optional<FoundRecord> record = m_table->selectedItem())
            Q_EMIT linkFollowed({PageId::DeadLetters, protocol::DeadLetterFilter{.queryHash = record->queryHash,
                                                                                 .source = record->source,
                                                                                 .since = record->acceptedAt,
                                                                                 .until = record->acceptedAt + 1ms}});
    }

    LatestRequest m_request{session()};
    protocol::RecordSearch m_search;
    protocol::FoundRecords m_found;
    QLineEdit* m_terms = lineEdit("What to find", "Fingerprint, source or record id");
    QLineEdit* m_when = lineEdit("When", "Any time, 10:02 (UTC) or 2h");
    TableOf<FoundRecord>* m_table = new TableOf<FoundRecord>("Found records", foundColumns(), &FoundRecord::recordId);
    TableFailure* m_failure = new TableFailure(*m_table);
    Label* m_progress = new Label({}, TextStyle::Caption, Tone::Muted);
    QPushButton* m_further = button({.text = "Search further"}, [this] { goOn(); });
    RecordView* m_record = new RecordView(session());
    QPushButton* m_openLetters = button({.text = "Open in Dead letters"}, [this] { openLetters(); });
};

} // namespace

Page* makeFindPage(Session& session)
{
    return new FindPage(session);
}

} // namespace forebay::ui
