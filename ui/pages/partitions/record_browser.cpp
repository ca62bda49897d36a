#include "pages/partitions/record_browser.h"

#include "base/format.h"
#include "kit/cells.h"

#include <QCheckBox>
#include <QRegularExpressionValidator>

namespace forebay::ui {
namespace {

using protocol::TopicRecord;

constexpr qint64 browsedRecords = 100;

Columns<TopicRecord> recordColumns()
{
    return {cells::identifierColumn("Offset", 9, &TopicRecord::offset), cells::timeOfDayColumn(&TopicRecord::timestamp),
            cells::textColumn("Fingerprint", 0, &TopicRecord::key, Column::Kind::Mono),
            cells::sizeColumn(&TopicRecord::size)};
}

QString offsetAsKey(const TopicRecord& record)
{
    return QString::number(record.offset);
}

} // namespace

RecordBrowser::RecordBrowser(Session& session)
    : m_session(session),
      m_listing(session),

      m_topic("Topic", {{"Main topic", &protocol::Identity::topic}, {"DLQ topic", &protocol::Identity::dlqTopic}},
              [this] { restart(); }),
      m_partition(comboBox("Partition", {}, [this] { restart(); })),
      m_follows(new QCheckBox("Live tail")),
      m_offset(lineEdit("Go to offset", "Go to offset")),
      m_table(new TableOf<TopicRecord>("Records", recordColumns(), offsetAsKey)),
      m_failure(new TableFailure(*m_table)),
      m_value(new RecordView(session))
{
    layOut();
    connect(m_follows, &QCheckBox::clicked, this, [this](bool follows) {
        if (follows)
            restart();
    });
    connect(m_offset, &QLineEdit::returnPressed, this, [this] {
        const qint64 offset = m_offset->text().toLongLong();
        turnTo(offset - browsedRecords / 2);
        m_wantedOffset = offset;
    });
    connect(m_table, &Table::selectedItemChanged, this, [this] { showRecord(); });
    showRecord();
}

void RecordBrowser::layOut()
{
    m_follows->setAccessibleName("Live tail");
    m_follows->setChecked(true);
    m_offset->setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,18}"), this));
    m_offset->setMaximumWidth(16 * fontMetrics().averageCharWidth());
    QPushButton* older = button({"Older", "previous"}, [this] { turnTo(m_shownFrom - browsedRecords); });
    QPushButton* newer = button({"Newer", "next"}, [this] { turnTo(m_next); });
    QBoxLayout* toolbar = row({m_topic.widget(), m_partition, m_follows, Stretch{}, m_offset, older, newer});
    QWidget* list = card(column({Grow{m_table}, m_failure}, space::tight), space::small);
    QWidget* detail = card(column({m_value}));
    QWidget* panes = splitter("records", Qt::Horizontal, {list, detail}, {55, 45});
    setLayout(column({toolbar, Grow{panes}}, space::medium));
}

QString RecordBrowser::topic() const
{
    return m_session.identity().value_or(protocol::Identity()).*m_topic.value();
}

client::Request<protocol::RecordPage> RecordBrowser::recordsRequest(const protocol::RecordQuery& query) const
{
    return client::readRecords(topic(), std::max(0, m_partition->currentIndex()), query);
}

void RecordBrowser::listPartitions(int count)
{
    while (m_partition->count() > count)
        m_partition->removeItem(m_partition->count() - 1);
    while (m_partition->count() < count)
        m_partition->addItem("Partition " + QString::number(m_partition->count()));
}

void RecordBrowser::showPartition(int partition)
{
    m_topic.setValue(&protocol::Identity::topic);
    listPartitions(std::max(m_partition->count(), partition + 1));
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
    m_table->setItems(m_rows);
    m_table->setEmptyState("Loading…", {}, Tone::Muted);
    m_failure->hide();
    m_follows->setChecked(true);
    refresh();
}

bool RecordBrowser::failed(const client::RawReply& reply)
{
    if (reply.failure)
        m_failure->report(reply.failure->message());
    return reply.failure.has_value();
}

void RecordBrowser::refresh()
{
    if (const QString whyNot = m_session.roleDenialReason(Permission::OperateGateway); !whyNot.isEmpty()) {
        m_table->setEmptyState("Records hold plans, which this token may not read", whyNot);
        return;
    }
    if (m_session.identity() && topic().isEmpty()) {
        m_table->setEmptyState("Dead letters are not mirrored", "The setting dlq_topic is empty.");
        return;
    }
    if (!m_follows->isChecked() || !isVisible() || m_listing.isOpen())
        return;
    m_listing.send(client::readTopic(topic()), [this](const client::Reply<protocol::Topic>& reply) {
        const std::vector<protocol::TopicPartition>& partitions = reply.value.partitions;
        if (failed(reply) || partitions.empty())
            return;
        {
            const QSignalBlocker notAChoice(m_partition);
            listPartitions(int(partitions.size()));
        }
        const qint64 tailStart =
            partitions.at(size_t(m_partition->currentIndex())).endOffset.value_or(0) - browsedRecords;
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
    const protocol::RecordQuery query{.offset = std::max<qint64>(offset, 0), .limit = browsedRecords, .valueBytes = 0};
    m_listing.send(recordsRequest(query), [this, appends](const client::Reply<protocol::RecordPage>& reply) {
        if (failed(reply))
            return;
        const protocol::RecordPage& page = reply.value;
        if (!appends && !page.items.empty())
            m_rows.clear();
        m_rows.insert(m_rows.begin(), page.items.rbegin(), page.items.rend());
        m_rows.resize(std::min<size_t>(m_rows.size(), browsedRecords));
        m_next = page.nextOffset;
        m_shownFrom = m_rows.empty() ? m_next : m_rows.back().offset;
        m_failure->hide();
        m_table->setEmptyState("No records here yet", "They appear as they are delivered.");
        m_table->setItems(m_rows);
        if (const std::optional<qint64> wanted = std::exchange(m_wantedOffset, {})) {
            m_table->selectByKey(QString::number(*wanted));
            if (std::ranges::count(m_rows, *wanted, &TopicRecord::offset) == 0) {
                m_table->clearSelection();
                m_value->showMessage(
                    QString("This partition has no record at offset %1%2.")
                        .arg(*wanted)
                        .arg(*wanted >= m_next ? QString("; its next will be at %1").arg(m_next) : ""));
            }
        }
    });
}

void RecordBrowser::showRecord()
{
    const std::optional<TopicRecord> record = m_table->selectedItem();
    if (!record)
        return m_value->showMessage("Select a record to read its plan.");
    m_follows->setChecked(false); // or it would soon scroll away
    m_listing.abandon();
    m_value->fetch(topic(), std::max(0, m_partition->currentIndex()), record->offset);
}

} // namespace forebay::ui
