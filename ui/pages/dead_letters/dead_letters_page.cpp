#include "base/format.h"
#include "kit/cells.h"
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

using client::Query;

Columns groupColumns()
{
    using Kind = Column::Kind;
    return {{"Count", 9, Kind::Number,
             [](const QJsonObject& group) { return cells::count(group["count"], group["largest"].toDouble()); }},
            cells::textColumn("Group", 0, "value"),
            {"Latest source", 13, Kind::Text,
             [](const QJsonObject& group) { return cells::text(group["newest"]["source"]); }},
            cells::columnOf("First seen", 11, Kind::Text, "first_seen", cells::age),
            cells::columnOf("Last seen", 11, Kind::Text, "last_seen", cells::age)};
}

Columns letterColumns()
{
    using Kind = Column::Kind;
    return {cells::columnOf("Received", 10, Kind::Text, "received_at", cells::age),
            cells::filterColumn("Detail", 0, "detail"), cells::filterColumn("Source", 10, "source"),
            cells::filterColumn("Fingerprint", 10, "query_hash", Kind::Mono), cells::sizeColumn("size")};
}

Columns auditColumns()
{
    using Kind = Column::Kind;
    return {cells::columnOf("When", 12, Kind::Text, "created_at", cells::age), cells::textColumn("Who", 14, "actor"),
            cells::columnOf("Did", 13, Kind::Text, "action",
                            [](const QJsonValue& action) { return Cell{cells::inWords(action.toString())}; }),
            cells::columnOf("What", 0, Kind::Mono, "detail_json",
                            [](const QJsonValue& detail) { return Cell{QString::fromUtf8(toJsonText(detail))}; })};
}

class DeadLettersPage final : public Page
{
public:
    explicit DeadLettersPage(Session& gateway) : Page(gateway, "Dead letters", Permission::Read)
    {
        m_letters->table().setSelectionMode(Table::ExtendedSelection);
        m_search->setClearButtonEnabled(true);
        m_search->addAction(theme::icon("search", Tone::Muted), QLineEdit::LeadingPosition);
        m_search->setMaximumWidth(36 * fontMetrics().averageCharWidth());
        addAction(QString(), QKeySequence::Find, m_search, qOverload<>(&QWidget::setFocus));
        m_matching->setAccessibleName("Count of dead letters");
        m_matching->setIndent(space::near);
        m_side->addWidget(m_detail);
        m_side->addWidget(m_replayPanel);

        QWidget* list = card(
            column({row({Grow{m_matching}, m_purge, m_restore, m_discard, m_replay}), Grow{m_letters}}, space::tight),
            space::near);
        QWidget* lower = splitter("dead-letter", Qt::Horizontal, {list, card(column({m_side}))}, {56, 44});
        QWidget* browser = widgetOf(column({row({m_state, m_groupBy, m_chips, Stretch{}, Grow{m_search, 3}}),
                                            Grow{splitter("dead-letter-groups", Qt::Vertical,
                                                          {card(column({m_groups}), space::near), lower}, {32, 68})}},
                                           space::apart));
        m_tabs = new Tabs("Dead letters or audit",
                          {{"Browse", browser}, {"Audit", card(column({m_audit}), space::near)}}, [this] { tick(); });
        setHeader(row({m_tabs->bar()}), row({m_export}));
        setBody(column({m_tabs}));
        connectSignals();
    }

    void showOnly(const Query& wanted) override
    {
        Query filter = wanted;
        m_tabs->bar()->setCurrentIndex(0);
        m_search->clear();
        m_state->setCurrentIndex(m_state->findData(wanted.value("state", wanted.isEmpty() ? "open" : "all")));
        filter.remove("state");
        m_chips->setFilter(filter);
        closeReplay();
    }

protected:
    void refresh() override
    {
        if (m_audit->isVisible()) {
            m_audit->setSource("audit", {},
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
    void connectSignals()
    {
        m_groups->prepareRows = [](QJsonArray& groups) {
            const QJsonValue largest = groups.first()["count"];
            for (QJsonValueRef group : groups)
                group = merged(group.toObject(), {{"largest", largest}});
        };
        connect(m_search, &QLineEdit::textChanged, this, afterPause(this, [this] {
                    m_searched = m_search->text();
                    query();
                }));
        connect(m_chips, &FilterChips::changed, this, [this] { query(); });
        connect(&m_groups->table(), &Table::chosenChanged, this, [this] {
            if (m_groups->table().hasFocus() && !m_groups->table().selection().isEmpty())
                closeReplay();
            queryLetters();
        });
        connect(&m_letters->table(), &Table::filterWanted, this, [this](const QString& field, const QString& value) {
            m_chips->setFilter(client::with(m_chips->filter(), {{field, value}}));
        });
        connect(&m_letters->table(), &Table::chosenChanged, this, [this] {
            if (!m_letters->table().selection().isEmpty() && m_letters->table().hasFocus())
                closeReplay();
            offerActions();
        });
        connect(m_letters, &RemoteList::loaded, this, [this] { offerActions(); });
        connect(m_replayPanel, &ReplayPanel::closed, this, [this] { m_side->setCurrentWidget(m_detail); });
        connect(m_detail, &LetterDetail::schemaWanted, this,
                [this](const QString& version) { Q_EMIT linkFollowed(PageId::Schemas, {{"version", version}}); });
        connect(m_detail, &LetterDetail::resubmitted, this,
                [this] { changed({Tone::Good, "The edited copy was accepted. The original is kept, as replayed."}); });
        connect(m_detail, &LetterDetail::resubmitFailed, this,
                [this](const QString& why) { changed({Tone::Danger, "Resubmitting the edited copy failed.", why}); });
    }

    Query groupFilter() const
    {
        Query filter = client::with(m_chips->filter(), {{"state", m_state->currentData().toString()}});
        if (!m_searched.isEmpty())
            filter["q"] = m_searched;
        return filter;
    }

    Query letterFilter() const
    {
        const QJsonObject group = m_groups->table().chosen();
        return group.isEmpty()
                   ? groupFilter()
                   : client::with(groupFilter(), {{m_groupBy->currentData().toString(), group["value"].toString()}});
    }

    RemoteList::EmptyState emptyState() const
    {
        if (groupFilter() == Query{{"state", "open"}})
            return {"No open dead letters",
                    "A record that is rejected waits here, with its reason, until it is replayed or discarded."};
        return {"Nothing matches", "Try another state, or take a filter away."};
    }

    void query()
    {
        m_groups->setSource("dead-letters/groups",
                            client::with(groupFilter(), {{"by", m_groupBy->currentData().toString()}}),
                            {emptyState().headline});
        queryLetters();
    }

    void queryLetters()
    {
        m_letters->setSource("dead-letters", letterFilter(), emptyState());
        offerActions();
    }

    // What the buttons act on: the selected rows, or else all that the list has counted.
    std::pair<QJsonObject, qint64> target() const
    {
        const QList<QJsonObject> selected = m_letters->table().selection();
        if (!selected.isEmpty())
            return {{{"ids", toJsonArray(selected, [](const QJsonObject& letter) { return letter["id"]; })}},
                    selected.size()};
        return {{{"filter", client::toJson(letterFilter())}, {"as_of", m_letters->asOf()}},
                m_letters->total().value_or(0)};
    }

    void offerActions()
    {
        const qint64 count = target().second;
        const qsizetype selected = m_letters->table().selection().size();
        const QString state = m_state->currentData().toString();
        const QString whyNot = session().forbids(Permission::Operate);
        const std::optional<qint64> total = m_letters->total();
        m_matching->show(!total         ? ""
                         : selected > 0 ? formatCount(selected) + " of " + formatCount(*total) + " selected"
                                        : formatCount(*total, "dead letter"),
                         Tone::Muted);
        const auto show = [&](QPushButton* action, const QString& verb, bool fitsState) {
            const bool takesAll = selected == 0 && count > 0;
            const bool asksFirst = takesAll || action == m_replay || action == m_purge;
            action->setText(verb + (takesAll ? " all" : "") + (asksFirst ? "…" : ""));
            action->setVisible(fitsState);
            offer(action, whyNot, count > 0);
        };
        show(m_replay, "Replay", state == "open" || state == "all");
        show(m_discard, "Discard", state == "open");
        show(m_restore, "Restore", state == "discarded");
        show(m_purge, "Purge", state == "discarded" || state == "replayed");
        offer(m_export, whyNot, total > 0 && !m_exporting);
        offer(m_search, session().roleForbids(Permission::Operate));
        m_detail->show(m_letters->table().chosen(),
                       selected > 1 ? formatCount(selected, "dead letter") + " selected."
                       : count > 0  ? "Select a dead letter to see its payload, with the fault marked."
                                    : "A dead letter's payload is shown here, with the fault marked.");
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
        const QList<QJsonObject> selected = m_letters->table().selection();
        const QJsonObject group = m_groupBy->currentData() == "detail" ? m_groups->table().chosen() : QJsonObject();
        m_side->setCurrentWidget(m_replayPanel);
        if (!m_replayPanel->isBusy())
            m_replayPanel->open(selection, count, selected.size() == 1 ? selected[0] : group["newest"].toObject());
    }

    // The button turns to "all" once the selected rows are gone, so a second click must not pass for a wish.
    void askIfAll(const QString& verb, const QString& consequence, void (DeadLettersPage::*action)(const QJsonObject&))
    {
        const auto [selection, count] = target();
        const auto proceed = std::bind_front(action, this, selection);
        if (selection.contains("ids"))
            proceed();
        else
            confirm(this, verb + " all " + formatCount(count, "dead letter") + " in this list?", consequence,
                    verb + " all", proceed);
    }

    void discard(const QJsonObject& selection)
    {
        act(client::Request::post("dead-letters:discard", selection), [this](const QJsonObject& reply) {
            changed({Tone::Accent,
                     "Discarded " + formatCount(reply["count"].toInteger(), "dead letter") + ".",
                     {},
                     "Undo",
                     [this, undo = reply["undo"].toObject()] { restore(undo); }});
        });
    }

    void restore(const QJsonObject& selection)
    {
        act(client::Request::post("dead-letters:restore", selection), [this](const QJsonObject& reply) {
            changed({reply.contains("warning") ? Tone::Warning : Tone::Good,
                     "Restored " + formatCount(reply["count"].toInteger(), "dead letter") + ".",
                     reply["warning"].toString()});
        });
    }

    void purge()
    {
        const auto [selection, count] = target();
        confirm(this, "Delete " + formatCount(count, "dead letter") + " for good?",
                "Their payloads and histories cannot be brought back.", "Delete", [this, request = selection] {
                    act(client::Request::post("dead-letters:purge", request), [this](const QJsonObject& reply) {
                        changed(
                            {Tone::Good, "Deleted " + formatCount(reply["count"].toInteger(), "dead letter") + "."});
                    });
                });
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
                    m_exporting.reset();
                    const QString exported = "Exported " + formatCount(count, "dead letter") + " to " + path + ".";
                    if (!error.isEmpty())
                        notice().show({Tone::Danger, "The export failed.", error});
                    else if (damaged > 0)
                        notice().show(
                            {Tone::Warning, exported,
                             "Left out, as damaged in the store: " + formatCount(damaged, "dead letter") + "."});
                    else
                        notice().show({Tone::Good, exported});
                });
    }

    Tabs* m_tabs = nullptr;
    QComboBox* m_state =
        choice("State", {{"Open", "open"}, {"Replayed", "replayed"}, {"Discarded", "discarded"}, {"Any state", "all"}},
               [this] { query(); });
    QComboBox* m_groupBy = choice("Group by",
                                  {{"By cause", "detail"},
                                   {"By reason", "reason"},
                                   {"By source", "source"},
                                   {"By version", "plan_version"},
                                   {"By fingerprint", "query_hash"}},
                                  [this] { query(); });
    FilterChips* m_chips = new FilterChips;
    QLineEdit* m_search = lineEdit("Search in payloads", "Search in payloads");
    QString m_searched;
    RemoteList* m_groups = new RemoteList(session(), "Groups", groupColumns(), "value");
    RemoteList* m_letters = new RemoteList(session(), "Dead letter list", letterColumns());
    RemoteList* m_audit = new RemoteList(session(), "Audit trail", auditColumns());
    Label* m_matching = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Elide);
    QPushButton* m_replay = button({"Replay", "replay", ButtonStyle::Primary, "Ctrl+R"}, [this] { openReplay(); });
    QPushButton* m_discard = button({"Discard", "discard", ButtonStyle::Usual, "Ctrl+D"}, [this] {
        askIfAll("Discard", "They can be restored until they are purged.", &DeadLettersPage::discard);
    });
    QPushButton* m_restore = button({"Restore", "callbacks"}, [this] {
        askIfAll("Restore", "They will be open again, and a replay may send them.", &DeadLettersPage::restore);
    });
    QPushButton* m_purge = button({"Purge", "discard"}, [this] { purge(); });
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
