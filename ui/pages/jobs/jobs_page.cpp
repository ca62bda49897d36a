#include "base/format.h"
#include "kit/cells.h"
#include "kit/code_view.h"
#include "kit/tabs.h"
#include "pages/filter_chips.h"
#include "pages/jobs/upload_panel.h"
#include "pages/pages.h"
#include "pages/remote_list.h"

#include <QDropEvent>
#include <QMenu>
#include <QMimeData>
#include <QSplitter>

namespace forebay::ui {
namespace {

QString kindOf(const QJsonObject& job)
{
    return job["request_json"]["dry_run"].toBool() ? "Dry run" : cells::inWords(job["job_kind"].toString());
}

Cell outcomeOf(const QJsonObject& job)
{
    if (client::hasEnded(job))
        return {client::describeResult(job)};
    return {client::describeProgress(job), Tone::Plain,
            job["progress"]["done"].toDouble() / std::max(1.0, job["progress"]["total"].toDouble())};
}

Columns jobColumns()
{
    using Kind = Column::Kind;
    return {cells::columnOf("Status", 10, Kind::Pill, "status", cells::state),
            {"Kind", 14, Kind::Text, [](const QJsonObject& job) { return Cell{kindOf(job)}; }},
            cells::filterColumn("Dataset", 12, "dataset_id"),
            {"Progress or result", 0, Kind::Text, outcomeOf},
            cells::columnOf("Created", 10, Kind::Text, "created_at", cells::age)};
}

class JobsPage final : public Page
{
public:
    explicit JobsPage(Session& gateway) : Page(gateway, "Jobs", Permission::Follow)
    {
        setAcceptDrops(true);
        m_hint->setAlignment(Qt::AlignCenter);
        m_summary->setAccessibleName("Job summary");
        auto* kinds = new QMenu(this);
        for (const auto& [text, kind] : {std::pair{"Reparse: replay its dead letters, and read on", "REPARSE"},
                                         {"Describe: count what it holds", "DESCRIBE_PASS"},
                                         {"Relate: see how it falls on partitions", "RELATION_PASS"},
                                         {"Sample its envelopes", "SAMPLE_REFRESH"}})
            kinds->addAction(text, this, [this, name = QString(kind)] { runOnFile(name); });
        m_runAgain->setMenu(kinds);
        auto* tabs = new Tabs("Job views", {{"Timeline", m_timeline}, {"Result", m_result}});
        m_detail = widgetOf(column({row({Grow{m_title}, m_state}), m_summary, m_bar, m_facts,
                                    row({m_letters, m_callbacks, Stretch{}, m_runAgain, m_cancel}, space::tight),
                                    row({tabs->bar(), Stretch{}}), Grow{tabs}}));
        for (QWidget* pane : std::initializer_list<QWidget*>{m_hint, m_detail, m_uploadPanel})
            m_side->addWidget(pane);
        setHeader(row({m_status, m_chips}), row({m_upload}));
        setBody(column({splitter("jobs", Qt::Horizontal, {card(column({m_jobs}), space::near), card(column({m_side}))},
                                 {65, 35})}));

        connect(&m_jobs->table(), &Table::chosenChanged, this, [this] {
            if (!m_jobs->table().chosen().isEmpty())
                want({});
            showJob();
        });
        connect(&m_jobs->table(), &Table::clicked, this, [this] { closeUpload(); });
        connect(&m_jobs->table(), &Table::filterWanted, this,
                [this](const QString& field, const QString& value) { m_chips->setFilter({{field, value}}); });
        connect(m_chips, &FilterChips::changed, this, [this] { tick(); });
        connect(m_jobs, &RemoteList::loaded, this, [this] {
            if (!m_wanted.isEmpty())
                m_jobs->table().choose("id", m_wanted);
            showJob();
        });
        connect(m_uploadPanel, &UploadPanel::closed, this, [this] { closeUpload(); });
        connect(m_uploadPanel, &UploadPanel::uploaded, this, [this](const QString& id) { showOnly({{"id", id}}); });
    }

    void showOnly(const client::Query& filter) override
    {
        m_status->setCurrentIndex(0);
        m_chips->setFilter({});
        m_jobs->table().clearSelection();
        want(filter["id"]);
        m_jobs->reload();
        closeUpload();
    }

protected:
    void refresh() override
    {
        const client::Query filter = client::with(m_chips->filter(), {{"status", m_status->currentData().toString()}});
        m_jobs->setSource(
            "ingest-jobs", filter,
            filter.size() == 1 && filter["status"].isEmpty()
                ? RemoteList::EmptyState{"No jobs yet",
                                         "Upload a file of envelopes, or drop one here. Replays are listed here too."}
                : RemoteList::EmptyState{"Nothing matches", "Try another status."});
        m_jobs->refresh();
        fetchWanted();
        m_timeline->refresh();
        m_uploadPanel->refresh();
        offer(m_upload, session().forbids(Permission::Send));
        showJob();
    }

    void dragEnterEvent(QDragEnterEvent* event) override
    {
        event->setAccepted(m_upload->isEnabled() && !localFileIn(*event->mimeData()).isEmpty());
    }
    void dropEvent(QDropEvent* event) override { openUpload(localFileIn(*event->mimeData())); }

private:
    QJsonObject job() const { return m_wanted.isEmpty() ? m_jobs->table().chosen() : m_fetched; }
    QString jobId() const { return job().value("id").toString(); }

    void want(const QString& id)
    {
        m_wanted = id;
        m_fetched = {};
        m_fetching.abandon();
        fetchWanted();
    }

    void fetchWanted()
    {
        if (m_wanted.isEmpty() || m_fetching.isOpen())
            return;
        m_fetching.ask(client::Request::get("ingest-jobs/" + client::segment(m_wanted)),
                       [this](const client::Reply& reply) {
                           if (!reply.failure) {
                               m_fetched = reply.json();
                           } else if (m_fetched.isEmpty() || !reply.failure->worthRetrying()) {
                               notice().show({Tone::Danger, "That job cannot be shown.", reply.failure->message()});
                               want({});
                           }
                           showJob();
                       });
    }

    void openUpload(const QString& path)
    {
        m_side->setCurrentWidget(m_uploadPanel);
        m_uploadPanel->open(path);
    }

    void closeUpload()
    {
        m_side->setCurrentWidget(m_hint);
        showJob();
    }

    void showJob()
    {
        const QJsonObject shown = job();
        m_hint->show(m_jobs->total() > 0 ? "Select a job to see its timeline and result."
                                         : "A job's timeline and result are shown here.",
                     Tone::Muted);
        if (m_side->currentWidget() != m_uploadPanel)
            m_side->setCurrentWidget(shown.isEmpty() ? m_hint : m_detail);
        m_timeline->setSource(shown.isEmpty() ? QString() : "ingest-jobs/" + jobId() + "/events", {}, {});
        if (shown.isEmpty())
            return;

        const bool ended = client::hasEnded(shown);
        const Cell state = cells::state(shown["status"]);
        m_state->show(state.text, state.tone);
        m_title->show(kindOf(shown), Tone::Plain);
        m_summary->show(escapeControls(outcomeOf(shown).text), Tone::Plain);
        m_bar->setVisible(!ended);
        showProgress(m_bar, shown["progress"]["done"].toInteger(), shown["progress"]["total"].toInteger());
        m_facts->show(
            "On " + shown["gateway_id"].toString() +
                (shown["request_json"]["all_tenants"].toBool() ? ", all tenants"
                                                               : ", tenant " + shown["tenant_id"].toString()) +
                (shown["elapsed_ms"].isNull()
                     ? ""
                     : (ended ? "; took " : "; running for ") + formatDuration(shown["elapsed_ms"].toDouble() / 1000)) +
                '\n' + jobId(),
            Tone::Muted);
        if (const QByteArray result = toJsonText(shown["result_json"]); result != m_result->payload())
            m_result->show(result);
        m_cancel->setVisible(!ended);
        m_runAgain->setVisible(ended && shown["file_id"].isString());
        for (QPushButton* action : {m_cancel, m_runAgain})
            offer(action, session().forbids(Permission::Send));
        offer(m_letters, session().roleForbids(Permission::Read), shown["file_id"].isString());
        offer(m_callbacks, session().roleForbids(Permission::Read));
    }

    void runOnFile(const QString& kind)
    {
        client::Request request = client::Request::post(
            "ingest-jobs",
            {{"dataset_id", job().value("dataset_id")}, {"file_id", job().value("file_id")}, {"job_kind", kind}});
        request.headers["X-Tenant-Id"] = job().value("tenant_id").toString().toUtf8();
        act(request, [this](const QJsonObject& created) { showOnly({{"id", created["id"].toString()}}); });
    }

    // The job that a link leads to, for as long as it is not among the rows.
    QString m_wanted;
    QJsonObject m_fetched;
    LatestRequest m_fetching{session()};
    QComboBox* m_status = choice("Status",
                                 {{"Any status", ""},
                                  {"Running", "RUNNING"},
                                  {"Pending", "PENDING"},
                                  {"Succeeded", "SUCCEEDED"},
                                  {"Failed", "FAILED"},
                                  {"Cancelled", "CANCELLED"}},
                                 [this] { tick(); });
    FilterChips* m_chips = new FilterChips;
    QPushButton* m_upload =
        button({"Upload…", "upload", ButtonStyle::Primary, "Ctrl+O", "Upload"}, [this] { openUpload({}); });
    RemoteList* m_jobs = new RemoteList(session(), "Job list", jobColumns());
    QStackedWidget* m_side = new QStackedWidget;
    QWidget* m_detail = nullptr;
    Label* m_hint = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap);
    Label* m_title = new Label({}, TextStyle::Heading, Tone::Plain, Label::Overflow::Elide);
    Pill* m_state = new Pill;
    Label* m_summary = new Label({}, TextStyle::Body, Tone::Plain, Label::Overflow::Wrap);
    Label* m_facts = new Label({}, TextStyle::Caption, Tone::Muted, Label::Overflow::Wrap);
    QProgressBar* m_bar = progressBar("Job progress");
    QPushButton* m_letters = button({.text = "Dead letters", .name = "Show its dead letters"}, [this] {
        Q_EMIT linkFollowed(PageId::DeadLetters, {{"file_id", job().value("file_id").toString()}});
    });
    QPushButton* m_callbacks = button({.text = "Callbacks", .name = "Show its callbacks"},
                                      [this] { Q_EMIT linkFollowed(PageId::Callbacks, {{"job_id", jobId()}}); });
    QPushButton* m_runAgain = button({"Run on its file", "down"}, [] {});
    QPushButton* m_cancel = button({"Cancel job", "close"}, [this] {
        act(client::Request::post("ingest-jobs/" + jobId() + ":cancel"),
            [this](const QJsonObject&) { m_jobs->reload(); });
    });
    RemoteList* m_timeline =
        new RemoteList(session(), "Timeline",
                       {cells::columnOf("Time, UTC", 12, Column::Kind::Mono, "created_at", cells::timeOfDay),
                        cells::textColumn("Event", 0, "message")},
                       {});
    PayloadView* m_result = new PayloadView("Job result");
    UploadPanel* m_uploadPanel = new UploadPanel(session());
};

} // namespace

Page* makeJobsPage(Session& session)
{
    return new JobsPage(session);
}

} // namespace forebay::ui
