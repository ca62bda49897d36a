#include "base/bytes.h"
#include "base/format.h"
#include "base/worker.h"
#include "crypto/ids.h"
#include "kit/cells.h"
#include "kit/code_view.h"
#include "kit/table.h"
#include "pages/pages.h"
#include "pages/send/arrival_watch.h"
#include "pages/send/prepared_batch.h"
#include "scan/json_text.h"

#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QDropEvent>
#include <QFileInfo>
#include <QMimeData>
#include <QSplitter>

namespace forebay::ui {
namespace {

// One argument of a shell command may not be much longer.
constexpr qsizetype curlBytes = 100 * KiB;

using PlanState = PlanRow::State;

Cell verdictOf(const PlanRow& plan)
{
    // In the order of PlanRow::State.
    static const std::array<Cell, 7> verdicts = {{{"Unreadable", Tone::Danger},
                                                  {"Checking", Tone::Muted},
                                                  {"Invalid", Tone::Danger},
                                                  {"Valid", Tone::Good},
                                                  {"Dead letter", Tone::Danger},
                                                  {"Accepted", Tone::Accent},
                                                  {"Arrived", Tone::Good}}};
    return verdicts.at(size_t(plan.state));
}

Cell detailOf(const PlanRow& plan)
{
    if (!plan.partition)
        return {plan.problem};
    return {"Partition " + QString::number(*plan.partition) +
            (plan.offset ? ", offset " + QString::number(*plan.offset) : "")};
}

Columns<PlanRow> verdictColumns()
{
    using Kind = Column::Kind;
    return {cells::countColumn("Line", 4, &PlanRow::line),
            {"Verdict", 10, Kind::Pill, verdictOf},
            {"Detail", 0, Kind::Text, detailOf},
            cells::textColumn("Fingerprint", 12, &PlanRow::queryHash, Kind::Mono)};
}

void applyValidation(PlanRow& plan, const protocol::Validation& validation)
{
    if (!plan.index || *plan.index >= std::ssize(validation.records))
        return;
    const protocol::ValidatedRecord& record = validation.records[size_t(*plan.index)];
    plan.state = record.partition ? PlanState::Valid : PlanState::Invalid;
    plan.partition = record.partition;
    plan.queryHash = record.queryHash;
    const auto rejection = std::ranges::find(validation.rejections, *plan.index, &protocol::RejectedRecord::index);
    if (rejection != validation.rejections.end())
        plan.problem = rejection->detail;
}

QByteArray exampleEnvelope()
{
    return R"({"query_hash":"9f2c41d07be35a68","execution_timestamp":")" + formatTime(wallClock()).toLatin1() +
           R"(","plan_version":"v2","engine":"postgresql","raw_explain_output":[{"Plan":{"Node Type":"Seq Scan","Relation Name":"orders","Total Cost":35.50,"Plan Rows":2550}}]})";
}

QString notesOn(const PreparedBatch& batch)
{
    QStringList notes;
    if (batch.hashFellBack)
        notes += "Where there is no query id, the fingerprint falls back to the query text or the plan.";
    if (!batch.assumption.isEmpty())
        notes += "Note: " + batch.assumption;
    return notes.join(' ');
}

// Whether the gateway itself has said that it stored nothing.
bool isRefusal(const Failure& failure)
{
    return failure.status() != Status::Unreachable && failure.status() != Status::Internal &&
           failure.code() != FailureCode::NotAGateway;
}

class SendPage final : public Page
{
public:
    explicit SendPage(Session& gateway) : Page(gateway, "Send", Permission::Send)
    {
        layOut();
        setAcceptDrops(true);
        m_text->setAcceptDrops(false); // the whole page takes them
        m_text->interceptInsertion = [this](const QMimeData& inserted) { return attach(inserted); };
        connect(m_text, &CodeEdit::textChanged, this, [this, readSoon = afterPause(this, [this] { readText(); })] {
            forget();
            readSoon();
        });
        connect(m_mask, &QCheckBox::toggled, this,
                [this] { m_attached->isHidden() ? readText() : read(m_attachment); });
        connect(m_verdicts, &Table::selectedItemChanged, this, [this] { summarise(); });
        connect(m_verdicts, &Table::activated, this, [this](const QModelIndex& index) {
            if (const PlanRow plan = m_verdicts->itemAt(index.row()); plan.partition && plan.offset)
                Q_EMIT linkFollowed({PageId::Partitions, Link::Record{*plan.partition, *plan.offset}});
        });
    }

    ~SendPage() override { m_reader.stop(); }
    Q_DISABLE_COPY_MOVE(SendPage)

protected:
    void dragEnterEvent(QDragEnterEvent* event) override
    {
        event->setAccepted(!m_isSending && event->mimeData()->hasText());
    }

    void dropEvent(QDropEvent* event) override
    {
        if (!attach(*event->mimeData()))
            append(event->mimeData()->text());
    }

    void refresh() override
    {
        enableUnless(m_send, session().denialReason(Permission::Send), m_batch.envelopes > 0 && !m_isSending);
        enableUnless(m_curl, m_batch.body.size() > curlBytes ? "This is too large for a command line." : "",
                     m_batch.envelopes > 0);
        // The answer is about this batch, so it stays as it is until then.
        m_text->setReadOnly(m_isSending);
        for (QWidget* input : std::initializer_list<QWidget*>{m_example, m_open, m_attached, m_mask})
            input->setEnabled(!m_isSending);
    }

private:
    void layOut()
    {
        m_summary->setAccessibleName("Verdict");
        m_verdicts->setEmptyState(
            "Nothing to send yet",
            "Each record's verdict and partition appear here as you type. Nothing is stored until you send.");
        QWidget* editor = widgetOf(column({m_attached, Grow{m_text}}));
        QWidget* input = titled("Envelopes or EXPLAIN output", editor, {row({m_example, m_open}, 0)});
        QWidget* verdicts = card(column({m_summary, Grow{m_verdicts}}));
        QWidget* body = splitter("send", Qt::Horizontal, {input, verdicts}, {50, 50});
        m_mask->setAccessibleName(m_mask->text());
        m_mask->setToolTip("Replace every literal with ?, and leave out bind values and comments");
        setHeader(row({}), row({m_mask, m_curl, m_send}));
        setBody(column({body}));
    }

    // A file, or a paste too large to lay out, stands in for the text.
    bool attach(const QMimeData& inserted)
    {
        if (const QString path = localFileIn(inserted); !path.isEmpty()) {
            attachFile(path);
            return true;
        }
        const QString text = inserted.text();
        if (text.size() <= 2 * CodeEdit::comfortableBytes)
            return false;
        attachAs("The paste", text.size(), [bytes = text.toUtf8()] { return memorySource(view(bytes)); });
        return true;
    }

    void attachFile(const QString& path)
    {
        attachAs(QFileInfo(path).fileName(), QFileInfo(path).size(), [path] { return fileSource(path); });
    }

    void attachAs(const QString& name, qint64 size, const std::function<ByteSourcePtr()>& open)
    {
        m_attached->show({Tone::Accent, name + ", " + formatBytes(size), "This is sent in place of the text.", "Remove",
                          [this] { detach(); }});
        m_text->setEnabled(false);
        read(m_attachment = open);
    }

    void detach()
    {
        m_attached->hide();
        m_attachment = {};
        m_text->setEnabled(true);
        readText();
    }

    void append(const QString& text)
    {
        detach();
        m_text->appendPlainText(text);
    }

    void readText()
    {
        if (m_attached->isHidden())
            read([bytes = m_text->bytes()] { return memorySource(view(bytes)); });
    }

    void forget()
    {
        ++m_reading;
        m_checking.abandon();
        m_arrivals.stop();
        m_batch = {};
        m_outcome.reset();
        m_isSending = false;
        refresh();
    }

    void read(const std::function<ByteSourcePtr()>& open)
    {
        forget();
        m_reader.post([this, open, masks = m_mask->isChecked(), reading = m_reading] {
            QMetaObject::invokeMethod(this, [this, reading, batch = PreparedBatch::of(open, masks)] {
                if (reading == m_reading)
                    check(batch);
            });
        });
    }

    void check(const PreparedBatch& batch)
    {
        m_batch = batch;
        showRows();
        if (batch.envelopes == 0)
            return;
        m_checking.send(client::validatePlans(batch.listedBody),
                        [this](const client::Reply<protocol::Validation>& reply) {
                            if (reply.failure)
                                m_outcome = {Tone::Danger, "It could not be checked.", reply.failure->message()};
                            for (PlanRow& plan : m_batch.rows)
                                applyValidation(plan, reply.value);
                            showRows();
                        });
    }

    void showRows()
    {
        m_verdicts->setItems(m_batch.rows);
        summarise();
        refresh();
    }

    // That of the chosen row if it has one, or else the first.
    QString problemToShow() const
    {
        const std::optional<PlanRow> chosen = m_verdicts->selectedItem();
        const PlanRow& plan =
            chosen && chosen->isBad() ? *chosen : *std::ranges::find_if(m_batch.rows, &PlanRow::isBad);
        return "Line " + formatCount(plan.line) + ": " + escapeControls(plan.problem);
    }

    void summarise()
    {
        const qint64 bad = std::ranges::count_if(m_batch.rows, &PlanRow::isBad);
        const qint64 found = m_batch.envelopes + m_batch.unreadable;
        const QString listed = found > PreparedBatch::listedRows
                                   ? " Only the first " + formatCount(PreparedBatch::listedRows) + " are checked here."
                                   : "";
        if (m_outcome)
            m_summary->show(*m_outcome);
        else if (!m_batch.failure.isEmpty())
            m_summary->show({Tone::Danger, "This cannot be read.", m_batch.failure});
        else if (bad > 0)
            m_summary->show({Tone::Danger, formatCount(bad) + " of " + formatCount(found) + " would not pass." + listed,
                             problemToShow()});
        else if (found > 0)
            m_summary->show({Tone::Good, formatCount(found, "record") + " ready to send." + listed, notesOn(m_batch)});
        else if (!m_attached->isHidden() || !m_text->bytes().trimmed().isEmpty())
            m_summary->show({Tone::Warning, "There is no envelope or plan in this.",
                             "A log has plans only once auto_explain is loaded."});
        else
            m_summary->hide();
    }

    void send()
    {
        m_isSending = true;
        refresh();
        if (m_unanswered && m_unanswered->body == m_batch.body) {
            transmit();
            return;
        }
        m_arrivals.prepare([this](const QByteArray& traceparent) {
            m_unanswered = client::sendPlans(m_batch.body, newUuid());
            m_unanswered->headers["traceparent"] = traceparent;
            m_mayBeStored = false;
            transmit();
        });
    }

    void transmit()
    {
        session().api().send(*m_unanswered, this,
                             [this, reading = m_reading](const client::Reply<protocol::Receipt>& reply) {
                                 if (reading != m_reading)
                                     return;
                                 m_isSending = false;
                                 if (reply.failure)
                                     showFailure(*reply.failure);
                                 else
                                     showSent(reply.value);
                             });
    }

    void showFailure(const Failure& failure)
    {
        // That a repeat is refused says nothing of the attempt before it.
        m_mayBeStored = m_mayBeStored || !isRefusal(failure);
        m_outcome = m_mayBeStored
                        ? Banner::Message{Tone::Warning, "It is not known whether this was stored.",
                                          failure.message() + " Send it again unchanged, and it is stored only once."}
                        : Banner::Message{Tone::Danger, "It was not sent.", failure.message()};
        showRows();
    }

    void showSent(const protocol::Receipt& receipt)
    {
        m_unanswered.reset();
        m_outcome = {
            receipt.rejected > 0 ? Tone::Warning : Tone::Good,
            "Sent: " + formatCount(receipt.accepted) + " accepted, " + formatCount(receipt.rejected) + " rejected" +
                (receipt.sampledOut > 0 ? ", " + formatCount(receipt.sampledOut.value_or(0)) + " sampled out." : ".")};
        if (receipt.rejected > 0 && session().roleDenialReason(Permission::Read).isEmpty()) {
            m_outcome->actionText = "Show dead letters";
            m_outcome->action = [this] { Q_EMIT linkFollowed({PageId::DeadLetters}); };
        }
        QMap<int, qint64> expected;
        for (PlanRow& plan : m_batch.rows) {
            plan.offset.reset();
            if (plan.partition) {
                plan.state = PlanState::Accepted;
                ++expected[*plan.partition];
            } else if (plan.state == PlanState::Invalid) {
                plan.state = PlanState::DeadLetter;
            }
        }
        showRows();
        m_arrivals.follow(expected, std::bind_front(&SendPage::showArrival, this));
    }

    void showArrival(int partition, qint64 offset)
    {
        const auto isAwaited = [&](const PlanRow& plan) { return plan.partition == partition && !plan.offset; };
        PlanRow& arrived = *std::ranges::find_if(m_batch.rows, isAwaited);
        arrived.state = PlanState::Arrived;
        arrived.offset = offset;
        m_outcome->detail = "Double-click a record that has arrived to see it on the topic.";
        m_showSoon();
    }

    void copyAsCurl()
    {
        QApplication::clipboard()->setText("curl " +
                                           shellQuoted(session().api().endpoint().url.toString() + "/api/v1/plans") +
                                           R"( -H "Authorization: Bearer $FOREBAY_TOKEN" --data-raw )" +
                                           shellQuoted(QString::fromUtf8(m_batch.body.trimmed())));
        notice().show(
            {Tone::Good, "Copied.",
             "The command takes its token from FOREBAY_TOKEN; `forebay token create --role ingest` makes one."});
    }

    PreparedBatch m_batch;
    quint64 m_reading = 0;
    bool m_isSending = false;
    // Repeated with the same key and trace id, until the gateway says that it has the records.
    std::optional<client::Request<protocol::Receipt>> m_unanswered;
    bool m_mayBeStored = false;
    std::optional<Banner::Message> m_outcome;
    LatestRequest m_checking{session()};
    ArrivalWatch m_arrivals{session()};
    std::function<void()> m_showSoon = afterPause(this, [this] { showRows(); });
    CodeEdit* m_text = new CodeEdit(
        "Text to send", "Paste envelopes, output of psql or mysql, or an auto_explain log; or drop a file here.");
    std::function<ByteSourcePtr()> m_attachment;
    QCheckBox* m_mask = new QCheckBox("Mask literals");
    Banner* m_attached = new Banner;
    Banner* m_summary = new Banner;
    TableOf<PlanRow>* m_verdicts = new TableOf<PlanRow>("Verdicts", verdictColumns());
    QPushButton* m_example = button({.text = "Example", .icon = "add", .style = ButtonStyle::Quiet},
                                    [this] { append(QString::fromUtf8(indented(view(exampleEnvelope())))); });
    QPushButton* m_open = button({"Open…", "jobs", ButtonStyle::Quiet, "Ctrl+O", "Open a file"}, [this] {
        chooseFileToOpen(this, "Open plans or envelopes", [this](const QString& path) { attachFile(path); });
    });
    QPushButton* m_curl =
        button({"Copy as curl", "copy", ButtonStyle::Usual, "Ctrl+Shift+C"}, [this] { copyAsCurl(); });
    QPushButton* m_send =
        button({"Send", "send", ButtonStyle::Primary, "Ctrl+Return", "Send the records"}, [this] { send(); });
    Worker m_reader{"send-page"};
};

} // namespace

Page* makeSendPage(Session& session)
{
    return new SendPage(session);
}

} // namespace forebay::ui
