#include "base/format.h"
#include "client/job_summary.h"
#include "kit/cells.h"
#include "kit/choice.h"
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

using protocol::Job;
using protocol::JobEvent;
using protocol::JobFilter;
using protocol::JobKind;
using protocol::JobStatus;

protocol::ReplaySummary replayOf(const Job& job)
{
    return job.jobKind == JobKind::Replay ? protocol::decode<protocol::ReplaySummary>(job.requestJson)
                                          : protocol::ReplaySummary();
}

QString kindOf(const Job& job)
{
    return replayOf(job).dryRun ? "Dry run" : cells::inWords(nameOf(job.jobKind));
}

Cell outcomeOf(const Job& job)
{
    const double share =
        double(job.progress.done.value_or(0)) / double(std::max<qint64>(1, job.progress.total.value_or(0)));
    return {client::describeJob(job), Tone::Plain, job.hasEnded() ? 0 : share};
}

QString factsOf(const Job& job)
{
    QString facts = "On " + job.gatewayId + (replayOf(job).allTenants ? ", all tenants" : ", tenant " + job.tenantId);
    if (job.elapsedMs)
        facts += (job.hasEnded() ? "; took " : "; running for ") + formatDuration(toSeconds(Millis(*job.elapsedMs)));
    return facts + '\n' + job.id;
}

Columns<Job> jobColumns()
{
    using Kind = Column::Kind;
    return {cells::statusColumn(10, &Job::status),
            {"Kind", 14, Kind::Text, [](const Job& job) { return Cell{kindOf(job)}; }},
            cells::filterable(cells::textColumn("Dataset", 12, &Job::datasetId), &JobFilter::datasetId),
            {"Progress or result", 0, Kind::Text, outcomeOf},
            cells::ageColumn("Created", 10, &Job::createdAt)};
}

Columns<JobEvent> timelineColumns()
{
    return {cells::timeOfDayColumn(&JobEvent::createdAt), cells::textColumn("Event", 0, &JobEvent::message)};
}

class JobsPage final : public Page
{
public:
    explicit JobsPage(Session& gateway) : Page(gateway, "Jobs", Permission::ViewJobs)
    {
        setAcceptDrops(true);
        layOut();
        connect(&m_jobs->table(), &Table::selectedItemChanged, this, [this] {
            if (m_jobs->table().selectedItem())
                want({});
            showJob();
        });
        connect(&m_jobs->table(), &Table::clicked, this, [this] { closeUpload(); });
        connect(&m_jobs->table(), &Table::filterWanted, m_chips, &FilterChips::add);
        connect(m_chips, &FilterChips::changed, this, [this] { tick(); });
        connect(m_jobs, &RemoteList::loaded, this, [this] {
            if (!m_wanted.isEmpty())
                m_jobs->table().selectByKey(QString(m_wanted)); // a copy, since choosing it clears m_wanted
            showJob();
        });
        connect(m_uploadPanel, &UploadPanel::closed, this, [this] { closeUpload(); });
        connect(m_uploadPanel, &UploadPanel::uploaded, this, [this](const QString& id) { goToJob(id); });
    }

    void follow(const Link& link) override
    {
        const auto* linked = link.to<Link::Job>();
        goToJob(linked ? linked->id : QString());
    }

protected:
    void refresh() override
    {
        auto filter = m_chips->filter<JobFilter>();
        filter.status = m_status.value();
        const RemoteList::EmptyState noneYet{
            "No jobs yet", "Upload a file of envelopes, or drop one here. Replays are listed here too."};
        const RemoteList::EmptyState noMatch{"Nothing matches", "Try another status."};
        m_jobs->setSource(std::bind_front(client::listJobs, filter), filter == JobFilter() ? noneYet : noMatch);
        m_jobs->refresh();
        fetchWanted();
        m_timeline->refresh();
        m_uploadPanel->refresh();
        enableUnless(m_upload, session().denialReason(Permission::Send));
        showJob();
    }

    void dragEnterEvent(QDragEnterEvent* event) override
    {
        event->setAccepted(m_upload->isEnabled() && !localFileIn(*event->mimeData()).isEmpty());
    }
    void dropEvent(QDropEvent* event) override { openUpload(localFileIn(*event->mimeData())); }

private:
    void layOut()
    {
        m_hint->setAlignment(Qt::AlignCenter);
        m_detail = makeDetail();
        for (QWidget* pane : std::initializer_list<QWidget*>{m_hint, m_detail, m_uploadPanel})
            m_side->addWidget(pane);
        QWidget* side = card(column({m_side}));
        QWidget* body = splitter("jobs", Qt::Horizontal, {tableCard(m_jobs), side}, {65, 35});
        setHeader(row({m_status.widget(), m_chips}), row({m_upload}));
        setBody(column({body}));
    }

    QWidget* makeDetail()
    {
        m_summary->setAccessibleName("Job summary");
        auto* kinds = new QMenu(this);
        const auto addKind = [&](const QString& text, JobKind kind) {
            kinds->addAction(text, this, [this, kind] { runOnFile(kind); });
        };
        addKind("Reparse: replay its dead letters, and read on", JobKind::Reparse);
        addKind("Describe: count what it holds", JobKind::DescribePass);
        addKind("Relation pass: see its spread over partitions", JobKind::RelationPass);
        addKind("Sample its envelopes", JobKind::SampleRefresh);
        m_runAgain->setMenu(kinds);

        auto* tabs = new Tabs("Job views", {{"Timeline", m_timeline}, {"Result", m_result}});
        QBoxLayout* header = row({Grow{m_title}, m_state});
        QBoxLayout* actions = row({m_letters, m_callbacks, Stretch{}, m_runAgain, m_cancel}, space::tight);
        QBoxLayout* tabBar = row({tabs->bar(), Stretch{}});
        return widgetOf(column({header, m_summary, m_bar, m_facts, actions, tabBar, Grow{tabs}}));
    }

    // With no id if none is shown.
    Job job() const { return (m_wanted.isEmpty() ? m_jobs->table().selectedItem() : m_fetched).value_or(Job()); }

    void goToJob(const QString& id)
    {
        m_status.setValue(std::nullopt);
        m_chips->setFilter(JobFilter());
        m_jobs->table().clearSelection();
        want(id);
        m_jobs->reload();
        closeUpload();
    }

    void want(const QString& id)
    {
        m_wanted = id;
        m_fetched.reset();
        m_fetching.abandon();
        fetchWanted();
    }

    void fetchWanted()
    {
        if (m_wanted.isEmpty() || m_fetching.isOpen())
            return;
        m_fetching.send(client::readJob(m_wanted), [this](const client::Reply<Job>& reply) {
            if (!reply.failure) {
                m_fetched = reply.value;
            } else if (!m_fetched || !reply.failure->worthRetrying()) {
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
        const Job shown = job();
        m_hint->show(m_jobs->total() > 0 ? "Select a job to see its timeline and result."
                                         : "A job's timeline and result are shown here.",
                     Tone::Muted);
        if (m_side->currentWidget() != m_uploadPanel)
            m_side->setCurrentWidget(shown.id.isEmpty() ? m_hint : m_detail);
        if (shown.id.isEmpty()) {
            m_timeline->setSource({}, {});
            return;
        }
        m_timeline->setSource(std::bind_front(client::listJobEvents, shown.id), {});

        const Cell state = cells::state(shown.status);
        m_state->show(state.text, state.tone);
        m_title->show(kindOf(shown), Tone::Plain);
        m_summary->show(escapeControls(client::describeJob(shown)), Tone::Plain);
        m_bar->setVisible(!shown.hasEnded());
        showProgress(m_bar, shown.progress.done.value_or(0), shown.progress.total.value_or(0));
        m_facts->show(factsOf(shown), Tone::Muted);
        if (const QByteArray result = protocol::encode(shown.resultJson); result != m_result->payload())
            m_result->show(result);
        m_cancel->setVisible(!shown.hasEnded());
        m_runAgain->setVisible(shown.hasEnded() && shown.fileId);
        for (QPushButton* action : {m_cancel, m_runAgain})
            enableUnless(action, session().denialReason(Permission::Send));
        enableUnless(m_letters, session().roleDenialReason(Permission::Read), shown.fileId.has_value());
        enableUnless(m_callbacks, session().roleDenialReason(Permission::Read));
    }

    void runOnFile(JobKind kind)
    {
        const Job shown = job();
        auto request = client::createJob({shown.datasetId.value_or(""), kind, shown.fileId});
        request.headers["X-Tenant-Id"] = shown.tenantId.toUtf8();
        act(request, [this](const Job& created) { goToJob(created.id); });
    }

    using JobList = RemoteListOf<protocol::List<Job>>;
    using EventList = RemoteListOf<protocol::List<JobEvent>>;

    // The job that a link leads to, for as long as it is not among the rows.
    QString m_wanted;
    std::optional<Job> m_fetched;
    LatestRequest m_fetching{session()};
    Choice<std::optional<JobStatus>> m_status{"Status",
                                              {{"Any status", std::nullopt},
                                               {"Running", JobStatus::Running},
                                               {"Pending", JobStatus::Pending},
                                               {"Succeeded", JobStatus::Succeeded},
                                               {"Failed", JobStatus::Failed},
                                               {"Cancelled", JobStatus::Cancelled}},
                                              [this] { tick(); }};
    FilterChips* m_chips = new FilterChips;
    QPushButton* m_upload =
        button({"Upload…", "upload", ButtonStyle::Primary, "Ctrl+O", "Upload"}, [this] { openUpload({}); });
    JobList* m_jobs = new JobList(session(), "Job list", jobColumns(), &Job::id);
    QStackedWidget* m_side = new QStackedWidget;
    QWidget* m_detail = nullptr;
    Label* m_hint = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap);
    Label* m_title = new Label({}, TextStyle::Heading, Tone::Plain, Label::Overflow::Elide);
    Pill* m_state = new Pill;
    Label* m_summary = new Label({}, TextStyle::Body, Tone::Plain, Label::Overflow::Wrap);
    Label* m_facts = new Label({}, TextStyle::Caption, Tone::Muted, Label::Overflow::Wrap);
    QProgressBar* m_bar = progressBar("Job progress");
    QPushButton* m_letters = button({.text = "Dead letters", .name = "Show its dead letters"}, [this] {
        Q_EMIT linkFollowed({PageId::DeadLetters, protocol::DeadLetterFilter{.fileId = job().fileId}});
    });
    QPushButton* m_callbacks = button({.text = "Callbacks", .name = "Show its callbacks"}, [this] {
        Q_EMIT linkFollowed({PageId::Callbacks, protocol::CallbackFilter{.jobId = job().id}});
    });
    QPushButton* m_runAgain = button({"Run on its file", "down"}, [] {});
    QPushButton* m_cancel = button({"Cancel job", "close"}, [this] {
        act(client::cancelJob(job().id), [this](const protocol::CancelResult&) { m_jobs->reload(); });
    });
    EventList* m_timeline = new EventList(session(), "Timeline", timelineColumns());
    PayloadView* m_result = new PayloadView("Job result");
    UploadPanel* m_uploadPanel = new UploadPanel(session());
};

} // namespace

Page* makeJobsPage(Session& session)
{
    return new JobsPage(session);
}

} // namespace forebay::ui
