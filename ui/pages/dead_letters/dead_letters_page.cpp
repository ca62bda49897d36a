#include "base/format.h"
#include "base/json.h"
#include "kit/cells.h"
#include "kit/choice.h"
#include "kit/tabs.h"
#include "pages/dead_letters/letter_detail.h"
#include "pages/dead_letters/letter_export.h"
#include "pages/dead_letters/replay_panel.h"
#include "pages/filter_chips.h"
#include "pages/pages.h"
#include "pages/remote_list.h"

#include <QSplitter>

namespace forebay::ui {
namespace {

using protocol::AuditEntry;
using protocol::DeadLetter;
using protocol::DeadLetterFilter;
using protocol::DeadLetterGroup;
using protocol::GroupBy;
using protocol::LetterActionRequest;
using protocol::StateFilter;

Columns<DeadLetterGroup> groupColumns(const std::function<qint64()>& largestCount)
{
    using Kind = Column::Kind;
    return {{"Count", 9, Kind::Number,
             [=](const DeadLetterGroup& group) { return cells::count(group.count, largestCount()); }},
            cells::textColumn("Group", 0, &DeadLetterGroup::value),
            {"Latest source", 13, Kind::Text, [](const DeadLetterGroup& group) { return Cell{group.newest.source}; }},
            cells::ageColumn("First seen", 11, &DeadLetterGroup::firstSeen),
            cells::ageColumn("Last seen", 11, &DeadLetterGroup::lastSeen)};
}

Columns<DeadLetter> letterColumns()
{
    using cells::filterable;
    using cells::textColumn;
    return {cells::ageColumn("Received", 10, &DeadLetter::receivedAt),
            filterable(textColumn("Detail", 0, &DeadLetter::detail), &DeadLetterFilter::detail),
            filterable(textColumn("Source", 10, &DeadLetter::source), &DeadLetterFilter::source),
            filterable(textColumn("Fingerprint", 10, &DeadLetter::queryHash, Column::Kind::Mono),
                       &DeadLetterFilter::queryHash),
            cells::sizeColumn(&DeadLetter::size)};
}

Columns<AuditEntry> auditColumns()
{
    using Kind = Column::Kind;
    return {cells::ageColumn("When", 12, &AuditEntry::createdAt),
            cells::textColumn("Who", 14, &AuditEntry::actor),
            {"Did", 13, Kind::Text, [](const AuditEntry& entry) { return Cell{cells::inWords(entry.action)}; }},
            {"What", 0, Kind::Mono, [](const AuditEntry& entry) { return Cell{toJsonText(entry.detailJson)}; }}};
}

DeadLetterFilter narrowedTo(DeadLetterFilter filter, const DeadLetterGroup& group, GroupBy by)
{
    const QString value = group.value.value_or("");
    switch (by) {
    case GroupBy::Reason:
        filter.reason = enumeratorNamed<Reason>(value);
        break;
    case GroupBy::Detail:
        filter.detail = value;
        break;
    case GroupBy::QueryHash:
        filter.queryHash = value;
        break;
    case GroupBy::PlanVersion:
        filter.planVersion = value;
        break;
    case GroupBy::Source:
        filter.source = value;
        break;
    }
    return filter;
}

class DeadLettersPage final : public Page
{
public:
    explicit DeadLettersPage(Session& gateway) : Page(gateway, "Dead letters", Permission::Read)
    {
        m_tabs = new Tabs("Dead letters or audit", {{"Browse", makeBrowser()}, {"Audit", tableCard(m_audit)}},
                          [this] { tick(); });
        setHeader(row({m_tabs->bar()}), row({m_export}));
        setBody(column({m_tabs}));
        connectSignals();
    }

    void follow(const Link& link) override
    {
        const auto* given = link.to<DeadLetterFilter>();
        DeadLetterFilter wanted = given ? *given : DeadLetterFilter{StateFilter::Open};
        m_tabs->bar()->setCurrentIndex(0);
        m_search->clear();
        m_state.setValue(std::exchange(wanted.state, {}).value_or(StateFilter::All));
        m_chips->setFilter(wanted);
        closeReplay();
    }

protected:
    void refresh() override
    {
        if (m_audit->isVisible()) {
            m_audit->setSource(client::listAudit,
                               {"Nothing has been done yet",
                                "Who replayed, edited, discarded or purged what, and when, is kept here."});
            m_audit->refresh();
            return;
        }
        query();
        m_groups->refresh();
        m_letters->refresh();
        m_detail->refresh();
        m_replayPanel->refresh();
        offerActions();
    }

private:
    QWidget* makeBrowser()
    {
        m_search->setClearButtonEnabled(true);
        m_search->addAction(theme::icon("search", Tone::Muted), QLineEdit::LeadingPosition);
        m_search->setMaximumWidth(36 * fontMetrics().averageCharWidth());
        addAction(QString(), QKeySequence::Find, m_search, qOverload<>(&QWidget::setFocus));
        QBoxLayout* filters = row({m_state.widget(), m_groupBy.widget(), m_chips, Stretch{}, Grow{m_search, 3}});

        m_letters->table().setSelectionMode(Table::ExtendedSelection);
        m_matching->setAccessibleName("Count of dead letters");
        m_matching->setIndent(space::small);
        QBoxLayout* actions = row({Grow{m_matching}, m_purge, m_restore, m_discard, m_replay});
        QWidget* list = card(column({actions, Grow{m_letters}}, space::tight), space::small);

        m_side->addWidget(m_detail);
        m_side->addWidget(m_replayPanel);
        QWidget* side = card(column({m_side}));

        QWidget* letters = splitter("dead-letter", Qt::Horizontal, {list, side}, {56, 44});
        QWidget* panes = splitter("dead-letter-groups", Qt::Vertical, {tableCard(m_groups), letters}, {32, 68});
        return widgetOf(column({filters, Grow{panes}}, space::medium));
    }

    void connectSignals()
    {
        connect(m_search, &QLineEdit::textChanged, this, afterPause(this, [this] {
                    m_searched = m_search->text();
                    query();
                }));
        connect(m_chips, &FilterChips::changed, this, [this] { query(); });
        connect(&m_groups->table(), &Table::selectedItemChanged, this, [this] {
            if (m_groups->table().hasFocus() && m_groups->table().selectedItem())
                closeReplay();
            queryLetters();
        });
        connect(&m_letters->table(), &Table::filterWanted, m_chips, &FilterChips::add);
        connect(&m_letters->table(), &Table::selectedItemChanged, this, [this] {
            if (!m_letters->table().selectedRows().isEmpty() && m_letters->table().hasFocus())
                closeReplay();
            offerActions();
        });
        connect(m_letters, &RemoteList::loaded, this, [this] { offerActions(); });
        connect(m_replayPanel, &ReplayPanel::closed, this, [this] { m_side->setCurrentWidget(m_detail); });
        connect(m_detail, &LetterDetail::schemaWanted, this,
                [this](const QString& version) { Q_EMIT linkFollowed({PageId::Schemas, Link::Schema{version}}); });
        connect(m_detail, &LetterDetail::resubmitted, this,
                [this] { changed({Tone::Good, "The edited copy was accepted. The original is kept, as replayed."}); });
        connect(m_detail, &LetterDetail::resubmitFailed, this,
                [this](const QString& why) { changed({Tone::Danger, "Resubmitting the edited copy failed.", why}); });
    }

    DeadLetterFilter groupFilter() const
    {
        auto filter = m_chips->filter<DeadLetterFilter>();
        filter.state = m_state.value();
        filter.q = protocol::nullIfEmpty(m_searched);
        return filter;
    }

    DeadLetterFilter letterFilter() const
    {
        const std::optional<DeadLetterGroup> group = m_groups->table().selectedItem();
        return group ? narrowedTo(groupFilter(), *group, m_groupBy.value()) : groupFilter();
    }

    qint64 largestGroup() const
    {
        const std::vector<DeadLetterGroup>& groups = m_groups->list().items;
        return groups.empty() ? 0 : groups.front().count;
    }

    RemoteList::EmptyState emptyState() const
    {
        if (groupFilter() == DeadLetterFilter{StateFilter::Open})
            return {"No open dead letters",
                    "A record that is rejected waits here, with its reason, until it is replayed or discarded."};
        return {"Nothing matches", "Try another state, or take a filter away."};
    }

    RemoteList::Kind listKind() const
    {
        return m_searched.isEmpty() ? RemoteList::Kind::List : RemoteList::Kind::Search;
    }

    void query()
    {
        m_groups->setSource(std::bind_front(client::groupDeadLetters, groupFilter(), m_groupBy.value()),
                            {emptyState().headline}, listKind());
        queryLetters();
    }

    void queryLetters()
    {
        m_letters->setSource(std::bind_front(client::listDeadLetters, letterFilter()), emptyState(), listKind());
        offerActions();
    }

    // What the buttons act on: the selected rows, or else all that the list has counted.
    std::pair<protocol::LetterSelection, qint64> target() const
    {
        QStringList ids;
        for (const DeadLetter& letter : m_letters->table().selection())
            ids += letter.id;
        if (!ids.isEmpty())
            return {{.ids = ids}, ids.size()};
        return {{.filter = letterFilter(), .asOf = m_letters->list().asOf}, m_letters->total().value_or(0)};
    }

    QString countInWords(qsizetype selected) const
    {
        const std::optional<qint64> total = m_letters->total();
        if (!total)
            return {};
        return selected > 0 ? formatCount(selected) + " of " + formatCount(*total) + " selected"
                            : formatCount(*total, "dead letter");
    }

    void offerActions()
    {
        const qint64 count = target().second;
        const qsizetype selected = m_letters->table().selectedRows().size();
        const StateFilter state = m_state.value();
        const QString whyNot = session().denialReason(Permission::Operate);
        m_matching->show(countInWords(selected), Tone::Muted);
        const auto show = [&](QPushButton* action, const QString& verb, bool fitsState) {
            const bool takesAll = selected == 0 && count > 0;
            const bool asksFirst = takesAll || action == m_replay || action == m_purge;
            action->setText(verb + (takesAll ? " all" : "") + (asksFirst ? "…" : ""));
            action->setVisible(fitsState);
            enableUnless(action, whyNot, count > 0);
        };
        show(m_replay, "Replay", state == StateFilter::Open || state == StateFilter::All);
        show(m_discard, "Discard", state == StateFilter::Open);
        show(m_restore, "Restore", state == StateFilter::Discarded);
        show(m_purge, "Purge", state == StateFilter::Discarded || state == StateFilter::Replayed);
        enableUnless(m_export, whyNot, m_letters->total() > 0 && !m_exporting);
        enableUnless(m_search, session().roleDenialReason(Permission::Operate));

        const QString hint = count > 0 ? "Select a dead letter to see its payload, with the fault marked."
                                       : "A dead letter's payload is shown here, with the fault marked.";
        m_detail->show(m_letters->table().selectedItem(),
                       selected > 1 ? formatCount(selected, "dead letter") + " selected." : hint);
    }

    void changed(const Banner::Message& message)
    {
        notice().show(message);
        m_groups->reload();
        m_letters->reload();
    }

    // Beside another list, the panel would seem to be about that list.
    void closeReplay()
    {
        if (!m_replayPanel->isBusy())
            m_side->setCurrentWidget(m_detail);
    }

    void openReplay()
    {
        const auto [selection, count] = target();
        std::optional<DeadLetter> sample = m_letters->table().selectedItem();
        if (const std::optional<DeadLetterGroup> group = m_groups->table().selectedItem();
            !sample && group && m_groupBy.value() == GroupBy::Detail)
            sample = group->newest;
        m_side->setCurrentWidget(m_replayPanel);
        if (!m_replayPanel->isBusy())
            m_replayPanel->open(selection, count, sample);
    }

    // The button turns to "all" once the selected rows are gone, so a second click must not act on all unasked.
    void askIfAll(const QString& verb, const QString& consequence,
                  void (DeadLettersPage::*action)(const LetterActionRequest&))
    {
        const auto [selection, count] = target();
        const auto proceed = std::bind_front(action, this, LetterActionRequest{selection});
        if (selection.ids)
            proceed();
        else
            confirm(this, verb + " all " + formatCount(count, "dead letter") + " in this list?", consequence,
                    verb + " all", proceed);
    }

    void discard(const LetterActionRequest& request)
    {
        act(client::discardDeadLetters(request), [this](const protocol::DiscardResult& result) {
            const auto undo = std::bind_front(&DeadLettersPage::restore, this, result.undo);
            changed({Tone::Accent, "Discarded " + formatCount(result.count, "dead letter") + ".", {}, "Undo", undo});
        });
    }

    void restore(const LetterActionRequest& request)
    {
        act(client::restoreDeadLetters(request), [this](const protocol::RestoreResult& result) {
            changed({result.warning ? Tone::Warning : Tone::Good,
                     "Restored " + formatCount(result.count, "dead letter") + ".", result.warning.value_or("")});
        });
    }

    void purge(const LetterActionRequest& request)
    {
        act(client::purgeDeadLetters(request), [this](const protocol::PurgeResult& result) {
            changed({Tone::Good, "Deleted " + formatCount(result.count, "dead letter") + "."});
        });
    }

    void askToPurge()
    {
        const auto [selection, count] = target();
        confirm(this, "Delete " + formatCount(count, "dead letter") + " for good?",
                "Their payloads and histories cannot be brought back.", "Delete",
                std::bind_front(&DeadLettersPage::purge, this, LetterActionRequest{selection}));
    }

    void exportTo(const QString& path)
    {
        m_exporting = std::make_unique<LetterExport>(session().api().endpoint(), letterFilter(), path);
        connect(m_exporting.get(), &LetterExport::progressed, m_exporting.get(), [this](qint64 count) {
            notice().show({Tone::Accent, "Exporting: " + formatCount(count) + " so far.", {}, "Cancel", [this] {
                               m_exporting.reset();
                               notice().hide();
                           }});
        });
        connect(m_exporting.get(), &LetterExport::ended, this,
                [this, path](qint64 count, qint64 damaged, const QString& error) {
                    showExported(path, count, damaged, error);
                });
    }

    void showExported(const QString& path, qint64 count, qint64 damaged, const QString& error)
    {
        const QString exported = "Exported " + formatCount(count, "dead letter") + " to " + path + ".";
        if (!error.isEmpty())
            notice().show({Tone::Danger, "The export failed.", error});
        else if (damaged > 0)
            notice().show({Tone::Warning, exported,
                           "Left out, as damaged in the store: " + formatCount(damaged, "dead letter") + "."});
        else
            notice().show({Tone::Good, exported});
        m_exporting.reset();
    }

    using GroupList = RemoteListOf<protocol::DeadLetterGroupList>;
    using LetterList = RemoteListOf<protocol::DeadLetterList>;
    using AuditList = RemoteListOf<protocol::List<AuditEntry>>;

    Tabs* m_tabs = nullptr;
    Choice<StateFilter> m_state{"State",
                                {{"Open", StateFilter::Open},
                                 {"Replayed", StateFilter::Replayed},
                                 {"Discarded", StateFilter::Discarded},
                                 {"Any state", StateFilter::All}},
                                [this] { query(); }};
    Choice<GroupBy> m_groupBy{"Group by",
                              {{"By cause", GroupBy::Detail},
                               {"By reason", GroupBy::Reason},
                               {"By source", GroupBy::Source},
                               {"By version", GroupBy::PlanVersion},
                               {"By fingerprint", GroupBy::QueryHash}},
                              [this] { query(); }};
    FilterChips* m_chips = new FilterChips;
    QLineEdit* m_search = lineEdit("Search in payloads", "Search in payloads");
    QString m_searched;
    GroupList* m_groups = new GroupList(session(), "Groups", groupColumns([this] { return largestGroup(); }),
                                        [](const DeadLetterGroup& group) { return '=' + group.value.value_or(""); });
    LetterList* m_letters = new LetterList(session(), "Dead letter list", letterColumns(), &DeadLetter::id);
    AuditList* m_audit = new AuditList(session(), "Audit trail", auditColumns(),
                                       [](const AuditEntry& entry) { return QString::number(entry.id); });
    Label* m_matching = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Elide);
    QPushButton* m_replay = button({"Replay", "replay", ButtonStyle::Primary, "Ctrl+R"}, [this] { openReplay(); });
    QPushButton* m_discard = button({"Discard", "discard", ButtonStyle::Usual, "Ctrl+D"}, [this] {
        askIfAll("Discard", "They can be restored until they are purged.", &DeadLettersPage::discard);
    });
    QPushButton* m_restore = button({"Restore", "callbacks"}, [this] {
        askIfAll("Restore", "They will be open again, and a replay may send them.", &DeadLettersPage::restore);
    });
    QPushButton* m_purge = button({"Purge", "discard"}, [this] { askToPurge(); });
    QPushButton* m_export = button({"Export…", "download", ButtonStyle::Usual, "Ctrl+S", "Export"}, [this] {
        chooseFileToSave(this, "Export the dead letters that match", "dead-letters.ndjson",
                         [this](const QString& path) { exportTo(path); });
    });
    QStackedWidget* m_side = new QStackedWidget;
    LetterDetail* m_detail = new LetterDetail(session());
    ReplayPanel* m_replayPanel = new ReplayPanel(session());
    std::unique_ptr<LetterExport> m_exporting;
};

} // namespace

Page* makeDeadLettersPage(Session& session)
{
    return new DeadLettersPage(session);
}

} // namespace forebay::ui
