#include "base/bytes.h"
#include "base/format.h"
#include "kit/cells.h"
#include "kit/code_view.h"
#include "kit/tabs.h"
#include "pages/pages.h"
#include "pages/remote_list.h"
#include "pages/replay_watch.h"
#include "scan/json_text.h"

#include <QJsonDocument>
#include <QSplitter>

namespace forebay::ui {
namespace {

using protocol::SchemaInfo;

Columns<SchemaInfo> schemaColumns()
{
    const auto state = [](const SchemaInfo& schema) {
        return schema.error ? Cell{"Broken", Tone::Danger, 0, *schema.error}
                            : Cell{cells::inWords(nameOf(schema.source)), Tone::Muted};
    };
    return {cells::textColumn("Version", 0, &SchemaInfo::version, Column::Kind::Mono),
            {"Source", 8, Column::Kind::Pill, state}};
}

Cell verdictOn(const client::Reply<protocol::Validation>& reply, bool hasSample)
{
    if (reply.failure)
        return {reply.failure->message(), Tone::Danger};
    if (!hasSample)
        return {"It compiles.", Tone::Good};
    if (reply.value.rejections.empty())
        return {"It compiles, and the sample passes.", Tone::Good};
    return {"It compiles, and rejects the sample: " + escapeControls(reply.value.rejections.front().detail),
            Tone::Warning};
}

// Without its own name, and for whichever version it is saved as: a record gets there only by naming that.
QByteArray forAnyVersion(const QByteArray& schema)
{
    if (!QJsonDocument::fromJson(schema).object().value("properties").isObject())
        return schema;
    const std::string_view text = trimmed(view(schema));
    const QByteArray properties =
        EnvelopePatch{.set = {{"plan_version", R"({"type":"string"})"}}}.applyTo(memberValue(text, "properties"));
    return indented(view(EnvelopePatch{.set = {{"properties", properties}}, .remove = {"$id", "title"}}.applyTo(text)));
}

class SchemasPage final : public Page
{
public:
    explicit SchemasPage(Session& gateway) : Page(gateway, "Schemas", Permission::ReadGateway)
    {
        layOut();
        connect(m_versions, &RemoteList::loaded, this, [this] {
            const std::vector<SchemaInfo>& all = m_versions->list().items;
            if (!m_wanted.isEmpty())
                openOrStart(std::exchange(m_wanted, {}));
            else if (!m_isNew && !m_versions->table().selectedItem() && !all.empty())
                m_versions->table().selectByKey(m_shown.isEmpty() ? all.front().version : m_shown);
        });
        connect(&m_versions->table(), &Table::selectedItemChanged, this, [this] { openChosen(); });
        const auto checkSoon = [this, later = afterPause(this, [this] { check(); })] {
            m_compiles = false;
            m_checking.abandon();
            offerActions();
            later();
        };
        connect(m_text, &CodeEdit::textChanged, this, checkSoon);
        connect(m_sample, &CodeEdit::textChanged, this, checkSoon);
        connect(m_name, &QLineEdit::textChanged, this, checkSoon);
        connect(m_dryRun, &ReplayWatch::busyChanged, this, [this] { offerActions(); });
    }

    void follow(const Link& link) override
    {
        const auto* schema = link.to<Link::Schema>();
        m_wanted = schema ? schema->version : QString();
        m_versions->reload();
    }

protected:
    void refresh() override
    {
        m_versions->setSource(client::listSchemas, {});
        m_versions->refresh();
        offerActions();
    }

private:
    void layOut()
    {
        m_verdict->setAccessibleName("Verdict on the schema");
        m_name->setMaximumWidth(20 * fontMetrics().averageCharWidth());
        QBoxLayout* editorHeader =
            row({new Label("plan_version", TextStyle::Body, Tone::Muted), m_name, Grow{m_verdict}, m_revert, m_save});
        QWidget* editor = card(column({editorHeader, m_fault, Grow{m_text}}));

        QBoxLayout* onLetters = column({row({m_tryOnLetters, Stretch{}}), m_dryRun, Stretch{}});
        auto* tabs = new Tabs("Ways to try it",
                              {{"Try on open dead letters", widgetOf(onLetters)}, {"Try on a sample", m_sample}});
        QBoxLayout* trials = column({row({tabs->bar(), Stretch{}}), Grow{tabs}});

        QWidget* right = splitter("schema", Qt::Vertical, {editor, card(trials)}, {70, 30});
        QWidget* body = splitter("schemas", Qt::Horizontal, {tableCard(m_versions), right}, {23, 77});
        setHeader(row({}), row({m_new}));
        setBody(column({body}));
    }

    QString version() const { return m_name->text().trimmed(); }
    bool isEdited() const { return m_text->document()->isModified(); }

    std::optional<SchemaInfo> listed(const QString& name) const
    {
        const std::vector<SchemaInfo>& all = m_versions->list().items;
        const auto found = std::ranges::find(all, name, &SchemaInfo::version);
        return found == all.end() ? std::nullopt : std::optional(*found);
    }

    // Unsaved text is put aside under its version, so that looking at another loses nothing.
    void putDraftAside()
    {
        if (isEdited())
            m_drafts[m_shown] = m_text->bytes();
        m_dryRun->clear();
    }

    void showText(const QByteArray& text, bool isDraft)
    {
        m_text->setBytes(text);
        m_text->document()->setModified(isDraft);
        offerActions();
    }

    void openChosen()
    {
        const QString name = m_versions->table().selectedItem().value_or(SchemaInfo()).version;
        if (name.isEmpty() || (name == m_shown && isEdited()))
            return;
        putDraftAside();
        m_shown = name;
        m_isNew = false;
        m_name->setText(name);
        load();
    }

    // The draft if there is one, or else the gateway's text. A new version starts as v2.
    void load()
    {
        m_loading.abandon();
        m_loadFailure.clear();
        if (m_drafts.contains(m_shown)) {
            showText(m_drafts.take(m_shown), true);
            return;
        }
        m_loading.send(client::readSchema(m_isNew ? "v2" : m_shown), [this](const client::RawReply& reply) {
            if (reply.failure) {
                m_loadFailure = reply.failure->message();
                offerActions();
            } else {
                showText(m_isNew ? forAnyVersion(reply.body) : reply.body, m_isNew);
            }
        });
        showText({}, false);
    }

    void startNew()
    {
        if (m_isNew)
            return;
        putDraftAside();
        int number = 1;
        while (listed('v' + QString::number(number)))
            ++number;
        m_isNew = true;
        m_shown.clear();
        m_versions->table().clearSelection();
        m_name->setText('v' + QString::number(number));
        load();
        m_text->setFocus();
    }

    void openOrStart(const QString& name)
    {
        if (listed(name)) {
            m_versions->table().selectByKey(name);
            return;
        }
        startNew();
        m_name->setText(name);
    }

    void check()
    {
        const QByteArray sample = m_sample->bytes().trimmed();
        if (!session().denialReason(Permission::OperateGateway).isEmpty() || m_text->document()->isEmpty() ||
            version().isEmpty()) {
            m_verdict->clear();
            return;
        }
        const auto request =
            client::validatePlans(m_text->bytes() + '\n' + (sample.isEmpty() ? "{}" : sample), {version()});
        m_checking.send(request,
                        [this, hasSample = !sample.isEmpty()](const client::Reply<protocol::Validation>& reply) {
                            const Cell verdict = verdictOn(reply, hasSample);
                            m_compiles = !reply.failure;
                            m_verdict->show(verdict.text, verdict.tone);
                            offerActions();
                        });
    }

    void offerActions()
    {
        const std::optional<SchemaInfo> existing = listed(version());
        const QString forbidden = session().denialReason(Permission::OperateGateway);
        const bool inFile = existing && existing->source == protocol::SchemaSource::File;
        QString whyNotSave = forbidden;
        if (inFile)
            whyNotSave = "A file on the gateway defines this version, and a file wins.";
        else if (m_isNew && existing)
            whyNotSave = "That version exists. Select it to change it.";
        m_name->setReadOnly(!m_isNew);
        m_text->setReadOnly(m_loading.isOpen() || !m_loadFailure.isEmpty() ||
                            !session().roleDenialReason(Permission::OperateGateway).isEmpty());
        enableUnless(m_new, forbidden);
        enableUnless(m_tryOnLetters, forbidden, m_compiles && !m_dryRun->isBusy());
        enableUnless(m_save, whyNotSave, m_compiles && isEdited());
        m_revert->setEnabled(isEdited() && !m_isNew);
        if (!m_loadFailure.isEmpty())
            m_fault->show(
                {Tone::Danger, "The text could not be fetched.", m_loadFailure, "Try again", [this] { load(); }});
        else if (existing && existing->error)
            m_fault->show({Tone::Danger,
                           existing->inForce ? "This does not load; the last good one is in force."
                                             : "This does not load, so its records are rejected.",
                           *existing->error});
        else if (inFile)
            m_fault->show({Tone::Muted, "This version is the file schemas/" + version() + ".json on the gateway.",
                           "Changes can be tried here, and are saved there."});
        else
            m_fault->hide();
    }

    void save()
    {
        const QString name = version();
        const QByteArray text = m_text->bytes();
        act(client::writeSchema(name, text), [this, name, text, draft = m_shown](const SchemaInfo&) {
            // By now the editor may hold more changes, or another version.
            if (m_shown == draft && version() == name) {
                m_text->document()->setModified(m_text->bytes() != text);
                m_isNew = false;
                m_shown = name;
            } else if (m_drafts.value(draft) == text) {
                m_drafts.remove(draft);
            }
            m_versions->reload();
            announceSaved(name);
        });
    }

    void announceSaved(const QString& name)
    {
        const Link letters{PageId::DeadLetters,
                           protocol::DeadLetterFilter{.state = protocol::StateFilter::Open, .planVersion = name}};
        notice().show({Tone::Good, "The schema " + name + " is in force.",
                       "Dead letters of this version stay open until they are replayed.", "Show them",
                       [this, letters] { Q_EMIT linkFollowed(letters); }});
    }

    void tryOnLetters()
    {
        protocol::ReplayRequest request{{.filter = protocol::DeadLetterFilter{.planVersion = version()}}};
        request.dryRun = true;
        request.draft = protocol::DraftSchema{version(), QString::fromUtf8(m_text->bytes())};
        m_dryRun->start(request);
    }

    QString m_shown; // empty for a new version, also as a key of the drafts
    QString m_wanted;
    QString m_loadFailure;
    bool m_isNew = false;
    bool m_compiles = false;
    QHash<QString, QByteArray> m_drafts;
    LatestRequest m_loading{session()};
    LatestRequest m_checking{session()};
    using VersionList = RemoteListOf<protocol::List<SchemaInfo>>;
    VersionList* m_versions = new VersionList(session(), "Versions", schemaColumns(), &SchemaInfo::version);
    QLineEdit* m_name = lineEdit("Version name");
    CodeEdit* m_text = new CodeEdit("Schema text");
    CodeEdit* m_sample = new CodeEdit("Sample envelope",
                                      "Paste an envelope of this version, and its verdict appears above as you type.");
    Label* m_verdict = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap);
    Banner* m_fault = new Banner;
    ReplayWatch* m_dryRun = new ReplayWatch(session());
    QPushButton* m_new = button({"New version", "add", ButtonStyle::Usual, "Ctrl+N"}, [this] { startNew(); });
    QPushButton* m_save =
        button({.text = "Save", .style = ButtonStyle::Primary, .shortcut = "Ctrl+S"}, [this] { save(); });
    QPushButton* m_revert = button({.text = "Revert"}, [this] {
        m_text->document()->setModified(false);
        openChosen();
    });
    QPushButton* m_tryOnLetters =
        button({.text = "See how many would pass", .shortcut = "Ctrl+T"}, [this] { tryOnLetters(); });
};

} // namespace

Page* makeSchemasPage(Session& session)
{
    return new SchemasPage(session);
}

} // namespace forebay::ui
