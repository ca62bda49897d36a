#include "pages/partitions/record_browser.h"

#include "base/format.h"
#include "base/limits.h"
#include "kit/cells.h"

#include <QCheckBox>
#include <QRegularExpressionValidator>

namespace forebay::ui {
namespace {

using client::Reply;
using client::Request;

constexpr qint64 browsedRecords = 100;
// A value comes as base64 in JSON, which has to be parsed here.
constexpr qint64 browsedValueBytes = MiB;

} // namespace

RecordBrowser::RecordBrowser(Session& session)
    : m_session(session),
      m_listing(session),
      m_reading(session),
      m_topic(choice("Topic", {{"Main topic", "topic"}, {"DLQ topic", "dlq_topic"}}, [this] { restart(); })),
      m_partition(choice("Partition", {}, [this] { restart(); })),
      m_follows(new QCheckBox("Live tail")),
      m_offset(lineEdit("Go to offset", "Go to offset")),
      m_table(new Table("Records",
                        {cells::identifierColumn("Offset", 9, "offset"),
                         cells::columnOf("Time, UTC", 12, Column::Kind::Mono, "timestamp", cells::timeOfDay),
                         cells::textColumn("Fingerprint", 0, "key", Column::Kind::Mono), cells::sizeColumn("size")},
                        "offset")),
      m_failure(new TableFailure(*m_table)),
      m_headers(new Label({}, TextStyle::Mono, Tone::Muted, Label::Overflow::Wrap)),
      m_value(new PayloadView("Record value"))
{
    m_follows->setAccessibleName("Live tail");
    m_follows->setChecked(true);
    m_offset->setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,18}"), this));
    m_offset->setMaximumWidth(16 * fontMetrics().averageCharWidth());
    QPushButton* older = button({"Older", "previous"}, [this] { turnTo(m_shownFrom - browsedRecords); });
    QPushButton* newer = button({"Newer", "next"}, [this] { turnTo(m_next); });
    setLayout(column({row({m_topic, m_partition, m_follows, Stretch{}, m_offset, older, newer}),
                      Grow{splitter("records", Qt::Horizontal,
                                    {card(column({Grow{m_table}, m_failure}, space::tight), space::near),
                                     card(column({m_headers, Grow{m_value}}))},
                                    {55, 45})}},
                     space::apart));
    connect(m_follows, &QCheckBox::clicked, this, [this](bool follows) {
        if (follows)
            restart();
    });
    connect(m_offset, &QLineEdit::returnPressed, this, [this] { turnTo(m_offset->text().toLongLong()); });
    connect(m_table, &Table::chosenChanged, this, [this] { showRecord(); });
    showRecord();
}

QString RecordBrowser::topicPath() const
{
    return "topics/" + client::segment(m_session.identity()[m_topic->currentData().toString()].toString());
}

QString RecordBrowser::recordsPath() const
{
    return topicPath() + "/partitions/" + QString::number(std::max(0, m_partition->currentIndex())) + "/records";
}

void RecordBrowser::showPartition(int partition)
{
    m_topic->setCurrentIndex(0);
    while (m_partition->count() <= partition)
        m_partition->addItem("Partition " + QString::number(m_partition->count()));
    m_partition->setCurrentIndex(partition);
}

void RecordBrowser::showRecordAt(int partition, qint64 offset)
{
    showPartition(partition);
    restart();
    m_wantedOffset = offset;
}

void RecordBrowser::restart()
{
    m_wantedOffset.reset();
    m_listing.abandon();
    m_rows.clear();
    m_next = -1;
    m_table->setRows(m_rows);
    m_table->setEmptyState("Loading…", {}, Tone::Muted);
    m_failure->hide();
    m_follows->setChecked(true);
    refresh();
}

bool RecordBrowser::failed(const Reply& reply)
{
    if (reply.failure)
        m_failure->report(reply.failure->message());
    return reply.failure.has_value();
}

void RecordBrowser::refresh()
{
    if (const QString whyNot = m_session.roleForbids(Permission::OperateGateway); !whyNot.isEmpty()) {
        m_table->setEmptyState("Records hold plans, which this token may not read", whyNot);
        return;
    }
    if (!m_follows->isChecked() || !isVisible() || m_listing.isOpen())
        return;
    m_listing.ask(Request::get(topicPath()), [this](const Reply& reply) {
        if (failed(reply))
            return;
        const QJsonArray partitions = reply.json().value("partitions").toArray();
        {
            const QSignalBlocker notAChoice(m_partition);
            while (m_partition->count() > partitions.size())
                m_partition->removeItem(m_partition->count() - 1);
            while (m_partition->count() < partitions.size())
                m_partition->addItem("Partition " + QString::number(m_partition->count()));
        }
        const qint64 tailStart = partitions[m_partition->currentIndex()]["end_offset"].toInteger() - browsedRecords;
        if (m_wantedOffset)
            readFrom(*m_wantedOffset - browsedRecords / 2, false);
        else
            readFrom(std::max(m_next, tailStart), m_next >= tailStart);
    });
}

void RecordBrowser::turnTo(qint64 offset)
{
    m_wantedOffset.reset();
    m_follows->setChecked(false);
    readFrom(offset, false);
}

void RecordBrowser::readFrom(qint64 offset, bool appends)
{
    const client::Query query = {{"offset", QString::number(std::max<qint64>(offset, 0))},
                                 {"limit", QString::number(browsedRecords)},
                                 {"value_bytes", "0"}};
    m_listing.ask(Request::get(recordsPath(), query), [this, appends](const Reply& reply) {
        if (failed(reply))
            return;
        const QJsonObject page = reply.json();
        const QJsonArray items = page["items"].toArray();
        if (!appends && !items.isEmpty())
            m_rows.clear();
        for (const QJsonValue item : items)
            m_rows.prepend(item.toObject());
        m_rows.resize(std::min<qsizetype>(m_rows.size(), browsedRecords));
        m_next = page["next_offset"].toInteger();
        m_shownFrom = m_rows.isEmpty() ? m_next : m_rows.back().value("offset").toInteger();
        m_failure->hide();
        m_table->setEmptyState("No records here yet", "They appear as they are delivered.");
        m_table->setRows(m_rows);
        if (const std::optional<qint64> wanted = std::exchange(m_wantedOffset, {}))
            m_table->choose("offset", *wanted);
    });
}

void RecordBrowser::showRecord()
{
    const QJsonObject record = m_table->chosen();
    const QJsonObject headers = record["headers"].toObject();
    QStringList lines;
    for (auto header = headers.begin(); header != headers.end(); ++header)
        lines += escapeControls(header.key() + ": " + elided(header->toString(), 200));
    const bool isCut = record["size"].toInteger() > browsedValueBytes;
    m_headers->show(lines.join('\n') +
                        (isCut ? "\nOnly the first MiB is fetched; `forebay consume` prints it all." : ""),
                    Tone::Muted);
    m_headers->setVisible(!record.isEmpty());
    m_value->showMessage(record.isEmpty() ? "Select a record to see its headers and value." : "Loading…");
    m_reading.abandon();
    if (record.isEmpty())
        return;
    m_follows->setChecked(false); // or it would soon scroll away
    m_listing.abandon();
    const client::Query query = {{"offset", QString::number(record["offset"].toInteger())},
                                 {"limit", "1"},
                                 {"value_bytes", QString::number(browsedValueBytes)}};
    m_reading.ask(Request::get(recordsPath(), query), [this, record](const Reply& reply) {
        const QJsonValue found = reply.json().value("items")[0];
        if (reply.failure || found["offset"] != record["offset"])
            m_value->showMessage(reply.failure ? reply.failure->message() : "This record is no longer on the topic.");
        else
            m_value->show(QByteArray::fromBase64(found["value_base64"].toString().toLatin1()));
    });
}

} // namespace forebay::ui
