#include "base/format.h"
#include "kit/cells.h"
#include "kit/charts.h"
#include "kit/heat_map.h"
#include "kit/tabs.h"
#include "pages/pages.h"
#include "pages/partitions/record_browser.h"

namespace forebay::ui {
namespace {

using protocol::PartitionStatus;

struct HotRow
{
    QString queryHash;
    int partition = 0;
    double shareOfAll = 0;
    std::optional<QString> source;

    bool operator==(const HotRow&) const = default;
};

Cell partitionState(const PartitionStatus& partition)
{
    if (!partition.leader)
        return {"No leader", Tone::Danger};
    return partition.stalled ? Cell{"Stalled", Tone::Warning} : Cell{"Current", Tone::Good};
}

// `busiest` must outlive them.
Columns<PartitionStatus> partitionColumns(const qint64& busiest)
{
    using Kind = Column::Kind;
    const auto volume = [&busiest](const PartitionStatus& partition) {
        return cells::count(partition.volume_5m, busiest);
    };
    return {cells::identifierColumn("#", 3, &PartitionStatus::partition),
            {"State", 9, Kind::Pill, partitionState},
            {"Last 5 min", 0, Kind::Number, volume},
            cells::countColumn("Backlog", 9, &PartitionStatus::backlog),
            cells::identifierColumn("Leader", 6, &PartitionStatus::leader),
            cells::countColumn("Lag", 9, &PartitionStatus::consumerLag)};
}

Columns<HotRow> hotColumns()
{
    const auto share = [](const HotRow& hot) {
        return Cell{formatPercent(hot.shareOfAll), Tone::Plain, hot.shareOfAll};
    };
    return {cells::textColumn("Fingerprint", 0, &HotRow::queryHash, Column::Kind::Mono),
            cells::textColumn("Source", 11, &HotRow::source),
            cells::identifierColumn("#", 2, &HotRow::partition),
            {"Share", 6, Column::Kind::Number, share}};
}

std::vector<HotRow> hottestIn(const std::vector<PartitionStatus>& partitions, double totalRecords)
{
    constexpr size_t shown = 12;
    std::vector<HotRow> rows;
    for (const PartitionStatus& partition : partitions) {
        for (const protocol::HotFingerprint& hot : partition.hotFingerprints)
            rows.push_back({hot.queryHash, partition.partition, double(hot.records) / totalRecords, hot.source});
    }
    std::ranges::stable_sort(rows, std::greater(), &HotRow::shareOfAll);
    rows.resize(std::min(rows.size(), shown));
    return rows;
}

class PartitionsPage final : public Page
{
public:
    explicit PartitionsPage(Session& gateway) : Page(gateway, "Partitions", Permission::ReadGateway)
    {
        m_tabs = new Tabs("Partition views", {{"Load", makeLoadView()}, {"Records", m_browser}}, [this] { tick(); });
        setHeader(row({m_tabs->bar()}), row({m_topic}));
        setBody(column({m_tabs}));
        connect(m_partitions, &Table::activated, this,
                [this](const QModelIndex& index) { browse(m_partitions->itemAt(index.row()).partition); });
        connect(m_hot, &Table::activated, this, [this](const QModelIndex& index) {
            Q_EMIT linkFollowed(
                {PageId::Sources, protocol::SourceFilter{.queryHash = m_hot->itemAt(index.row()).queryHash}});
        });
    }

    void follow(const Link& link) override
    {
        if (const auto* record = link.to<Link::Record>()) {
            m_tabs->bar()->setCurrentIndex(1);
            m_browser->showRecordAt(record->partition, record->offset);
        }
    }

protected:
    void refresh() override
    {
        m_topic->show(session().status().broker.topic, Tone::Muted);
        if (m_browser->isVisible())
            m_browser->refresh();
        else
            showLoad(session().status());
    }

private:
    QWidget* makeLoadView()
    {
        m_skew->setAccessibleName("Skew");
        m_hot->setEmptyState("No records in the last 5 minutes",
                             "The statements that send the most plans are named here.");
        QWidget* bars = titled("Records in the last 5 minutes", m_bars, {m_skew});
        QWidget* heat = titled("Delivered over time", m_heat);
        QWidget* hot = titled("Hot fingerprints", m_hot);
        QBoxLayout* charts = row({Grow{bars}, Grow{heat}}, space::medium);
        QBoxLayout* tables = row({Grow{tableCard(m_partitions), 11}, Grow{hot, 9}}, space::medium);
        return splitter("partitions", Qt::Vertical, {widgetOf(charts), widgetOf(tables)}, {32, 68});
    }

    void browse(int partition)
    {
        m_tabs->bar()->setCurrentIndex(1);
        m_browser->showPartition(partition);
    }

    void showLoad(const protocol::GatewayStatus& status)
    {
        QList<double> volumes;
        m_busiest = 0;
        for (const PartitionStatus& partition : status.partitions) {
            volumes += double(partition.volume_5m);
            m_busiest = std::max(m_busiest, partition.volume_5m);
        }
        const double total = std::reduce(volumes.cbegin(), volumes.cend());
        m_partitions->setItems(status.partitions);
        m_hot->setItems(hottestIn(status.partitions, total));

        const double limit = client::thresholdOf(status, protocol::ObjectiveName::PartitionSkew);
        m_skew->show(status.skew > 0 ? "Skew " + QString::number(status.skew, 'f', 1) : QString(),
                     status.skew > limit ? Tone::Warning : Tone::Good);
        m_bars->setData(volumes, limit * total / double(std::max<qsizetype>(volumes.size(), 1)));
        m_heat->setSteps(session().timeline().partitionSteps(), Timeline::partitionStepSeconds);
    }

    qint64 m_busiest = 0;
    Tabs* m_tabs = nullptr;
    Label* m_topic = new Label({}, TextStyle::Mono, Tone::Muted);
    Pill* m_skew = new Pill;
    BarChart* m_bars = new BarChart("Records by partition");
    HeatMap* m_heat = new HeatMap;
    TableOf<PartitionStatus>* m_partitions =
        new TableOf<PartitionStatus>("Partition table", partitionColumns(m_busiest));
    TableOf<HotRow>* m_hot = new TableOf<HotRow>("Hot fingerprints", hotColumns(), &HotRow::queryHash);
    RecordBrowser* m_browser = new RecordBrowser(session());
};

} // namespace

Page* makePartitionsPage(Session& session)
{
    return new PartitionsPage(session);
}

} // namespace forebay::ui
