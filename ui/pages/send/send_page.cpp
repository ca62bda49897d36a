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
#include <QClipboard>
#include <QDropEvent>
#include <QFileInfo>
#include <QMimeData>
#include <QSplitter>

namespace forebay::ui {
namespace {

// One argument of a shell command may not be much longer.
constexpr qsizetype curlBytes = 100 * KiB;

Columns verdictColumns()
{
    using Kind = Column::Kind;
    const auto verdict = [](const QJsonObject& row) {
        if (row.contains("problem"))
            return Cell{"Unreadable", Tone::Danger};
        if (!row.contains("partition"))
            return Cell{"Checking", Tone::Muted};
        if (row["partition"].isNull())
            return Cell{row.contains("sent") ? "Dead letter" : "Invalid", Tone::Danger};
        return row.contains("offset") ? Cell{"Arrived", Tone::Good}
               : row.contains("sent") ? Cell{"Accepted", Tone::Accent}
                                      : Cell{"Valid", Tone::Good};
    };
    const auto detail = [](const QJsonObject& row) {
        const QString where = "Partition " + QString::number(row["partition"].toInt()) +
                              (row.contains("offset") ? ", offset " + QString::number(row["offset"].toInteger()) : "");
        return Cell{row["partition"].isDouble() ? where : row["problem"].toString(row["detail"].toString())};
    };
    return {cells::countColumn("Line", 4, "line"),
            {"Verdict", 10, Kind::Pill, verdict},
            {"Detail", 0, Kind::Text, detail},
            cells::textColumn("Fingerprint", 12, "query_hash", Kind::Mono)};
}

QByteArray exampleEnvelope()
{
    return R"({"query_hash":"9f2c41d07be35a68","execution_timestamp":")" + formatTime(wallClock()).toLatin1() +
           R"(","plan_version":"v2","engine":"postgresql","raw_explain_output":[{"Plan":{"Node Type":"Seq Scan","Relation Name":"orders","Total Cost":35.50,"Plan Rows":2550}}]})";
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
        m_summary->setAccessibleName("Verdict");
        m_verdicts->setEmptyState(
            "Nothing to send yet",
            "Each record's verdict and partition appear here as you type. Nothing is stored until you send.");
        setHeader(row({}), row({m_curl, m_send}));
        QWidget* input = titled("Envelopes or EXPLAIN output", widgetOf(column({m_attached, Grow{m_text}})),
                                {row({m_example, m_open}, 0)});
        setBody(
            column({splitter("send", Qt::Horizontal, {input, card(column({m_summary, Grow{m_verdicts}}))}, {50, 50})}));

        setAcceptDrops(true);
        m_text->setAcceptDrops(false); // the whole page takes them
        m_text->interceptInsertion = [this](const QMimeData& inserted) { return attach(inserted); };
        connect(m_text, &CodeEdit::textChanged, this, [this, readSoon = afterPause(this, [this] { readText(); })] {
            forget();
            readSoon();
        });
        connect(m_verdicts, &Table::chosenChanged, this, [this] { summarise(); });
        connect(m_verdicts, &Table::activated, this, [this](const QModelIndex& index) {
            if (const QJsonObject record = m_verdicts->rows().rowAt(index.row()); record.contains("offset"))
                Q_EMIT linkFollowed(PageId::Partitions, {{"partition", QString::number(record["partition"].toInt())},
                                                         {"offset", QString::number(record["offset"].toInteger())}});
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
        offer(m_send, session().forbids(Permission::Send), m_batch.envelopes > 0 && !m_isSending);
        offer(m_curl, m_batch.body.size() > curlBytes ? "This is too large for a command line." : "",
              m_batch.envelopes > 0);
        // The answer is about this batch, so it stays as it is until then.
        m_text->setReadOnly(m_isSending);
        for (QWidget* input : std::initializer_list<QWidget*>{m_example, m_open, m_attached})
            input->setEnabled(!m_isSending);
    }

private:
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
        read(open);
    }

    void detach()
    {
        m_attached->hide();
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
        m_reader.post([this, open, reading = m_reading] {
            QMetaObject::invokeMethod(this, [this, reading, batch = PreparedBatch::of(open)] {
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
        m_checking.ask({"POST", "plans:validate", {}, batch.listedBody}, [this](const client::Reply& reply) {
            const QJsonObject verdict = reply.json();
            if (reply.failure)
                m_outcome = {Tone::Danger, "It could not be checked.", reply.failure->message()};
            for (QJsonObject& each : m_batch.rows) {
                const QJsonValue record = verdict["records"][each.value("index").toInteger(-1)];
                if (record.isObject())
                    each = merged(each, {{"partition", record["partition"]}, {"query_hash", record["query_hash"]}});
                for (const QJsonValue rejection : verdict["rejections"].toArray()) {
                    if (rejection["index"] == each.value("index"))
                        each["detail"] = rejection["detail"];
                }
            }
            showRows();
        });
    }

    void showRows()
    {
        m_verdicts->setRows(m_batch.rows);
        summarise();
        refresh();
    }

    void summarise()
    {
        const auto isBad = [](const QJsonObject& row) { return row.contains("problem") || row["partition"].isNull(); };
        const qint64 bad = std::ranges::count_if(m_batch.rows, isBad);
        const qint64 found = m_batch.envelopes + m_batch.unreadable;
        const QJsonObject told =
            isBad(m_verdicts->chosen()) || bad == 0 ? m_verdicts->chosen() : *std::ranges::find_if(m_batch.rows, isBad);
        const QString listed = found > PreparedBatch::listedRows
                                   ? " Only the first " + formatCount(PreparedBatch::listedRows) + " are checked here."
                                   : "";
        if (m_outcome)
            m_summary->show(*m_outcome);
        else if (!m_batch.failure.isEmpty())
            m_summary->show({Tone::Danger, "This cannot be read.", m_batch.failure});
        else if (bad > 0)
            m_summary->show({Tone::Danger, formatCount(bad) + " of " + formatCount(found) + " would not pass." + listed,
                             "Line " + formatCount(told["line"].toInteger()) + ": " +
                                 escapeControls(told["problem"].toString(told["detail"].toString()))});
        else if (found > 0)
            m_summary->show(
                {Tone::Good, formatCount(found, "record") + " ready to send." + listed,
                 m_batch.hashFellBack
                     ? "Where there is no query id, the fingerprint falls back to the query text or the plan."
                     : ""});
        else if (!m_attached->isHidden() || !m_text->bytes().trimmed().isEmpty())
            m_summary->show({Tone::Warning, "There is no envelope or plan in this.", "A plan must be in FORMAT JSON."});
        else
            m_summary->hide();
    }

    void send()
    {
        m_isSending = true;
        refresh();
        if (m_unsettled && m_unsettled->body == m_batch.body) {
            transmit();
            return;
        }
        m_arrivals.prepare([this](const QByteArray& traceparent) {
            m_unsettled = {"POST",
                           "plans",
                           {},
                           m_batch.body,
                           {{"Idempotency-Key", newUuid().toLatin1()}, {"traceparent", traceparent}}};
            m_mayBeStored = false;
            transmit();
        });
    }

    void transmit()
    {
        session().api().send(*m_unsettled, this, [this, reading = m_reading](const client::Reply& reply) {
            if (reading != m_reading)
                return;
            m_isSending = false;
            if (reply.failure)
                showFailure(*reply.failure);
            else
                showSent(reply.json());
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

    void showSent(const QJsonObject& counts)
    {
        m_unsettled.reset();
        const qint64 rejected = counts["rejected"].toInteger();
        m_outcome = {rejected > 0 ? Tone::Warning : Tone::Good, "Sent: " + formatCount(counts["accepted"].toInteger()) +
                                                                    " accepted, " + formatCount(rejected) +
                                                                    " rejected."};
        if (rejected > 0 && session().roleForbids(Permission::Read).isEmpty())
            m_outcome = {Tone::Warning, m_outcome->headline, {}, "Show dead letters", [this] {
                             Q_EMIT linkFollowed(PageId::DeadLetters, {});
                         }};
        QMap<int, qint64> expected;
        for (QJsonObject& each : m_batch.rows) {
            if (!each.contains("index"))
                continue;
            each["sent"] = true;
            each.remove("offset");
            if (each.value("partition").isDouble())
                ++expected[each.value("partition").toInt()];
        }
        showRows();
        m_arrivals.follow(expected, [this](int partition, qint64 offset) {
            const auto arrived = std::ranges::find_if(m_batch.rows, [&](const QJsonObject& row) {
                return row["partition"] == partition && !row.contains("offset");
            });
            (*arrived)["offset"] = offset;
            m_outcome->detail = "Double-click a record that has arrived to see it on the topic.";
            m_showSoon();
        });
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
    std::optional<client::Request> m_unsettled;
    bool m_mayBeStored = false;
    std::optional<Banner::Message> m_outcome;
    LatestRequest m_checking{session()};
    ArrivalWatch m_arrivals{session()};
    std::function<void()> m_showSoon = afterPause(this, [this] { showRows(); });
    CodeEdit* m_text = new CodeEdit(
        "Text to send", "Paste envelopes, output of psql or mysql, or an auto_explain log; or drop a file here.");
    Banner* m_attached = new Banner;
    Banner* m_summary = new Banner;
    Table* m_verdicts = new Table("Verdicts", verdictColumns(), {});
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
