#include "base/format.h"
#include "kit/cells.h"
#include "kit/charts.h"
#include "kit/heat_map.h"
#include "kit/tabs.h"
#include "pages/pages.h"
#include "pages/partitions/record_browser.h"

namespace forebay::ui {
namespace {

Columns partitionColumns()
{
    using Kind = Column::Kind;
    const auto state = [](const QJsonObject& row) {
        return row["leader"].isNull()    ? Cell{"No leader", Tone::Danger}
               : row["stalled"].toBool() ? Cell{"Stalled", Tone::Warning}
                                         : Cell{"Current", Tone::Good};
    };
    return {cells::identifierColumn("#", 3, "partition"),
            {"State", 9, Kind::Pill, state},
            {"Last 5 min", 0, Kind::Number,
             [](const QJsonObject& row) { return cells::count(row["volume_5m"], row["busiest"].toDouble()); }},
            cells::countColumn("Backlog", 9, "backlog"),
            cells::identifierColumn("Leader", 6, "leader"),
            cells::countColumn("Lag", 9, "consumer_lag")};
}

Columns hotColumns()
{
    using Kind = Column::Kind;
    return {cells::textColumn("Fingerprint", 0, "query_hash", Kind::Mono),
            cells::identifierColumn("Partition", 8, "partition"),
            {"Share of all", 11, Kind::Number, [](const QJsonObject& row) {
                 return Cell{formatPercent(row["of_all"].toDouble()), Tone::Plain, row["of_all"].toDouble()};
             }}};
}

class PartitionsPage final : public Page
{
public:
    explicit PartitionsPage(Session& gateway) : Page(gateway, "Partitions", Permission::ReadGateway)
    {
        m_skew->setAccessibleName("Skew");
        QWidget* charts = widgetOf(row({Grow{titled("Records in the last 5 minutes", m_bars, {m_skew})},
                                        Grow{titled("Delivered over time", m_heat)}},
                                       space::apart));
        QWidget* tables = widgetOf(
            row({Grow{card(column({m_partitions}), space::near), 11}, Grow{titled("Hot fingerprints", m_hot), 9}},
                space::apart));
        m_tabs = new Tabs(
            "Partition views",
            {{"Load", splitter("partitions", Qt::Vertical, {charts, tables}, {32, 68})}, {"Records", m_browser}},
            [this] { tick(); });
        setHeader(row({m_tabs->bar()}), row({m_topic}));
        setBody(column({m_tabs}));
        m_hot->setEmptyState("No records in the last 5 minutes",
                             "The statements that send the most plans are named here.");
        for (Table* table : {m_partitions, m_hot}) {
            connect(table, &Table::activated, this, [this, table](const QModelIndex& index) {
                m_tabs->bar()->setCurrentIndex(1);
                m_browser->showPartition(table->rows().rowAt(index.row())["partition"].toInt());
            });
        }
    }

    void showOnly(const client::Query& filter) override
    {
        if (!filter.contains("offset"))
            return;
        m_tabs->bar()->setCurrentIndex(1);
        m_browser->showRecordAt(filter["partition"].toInt(), filter["offset"].toLongLong());
    }

protected:
    void refresh() override
    {
        const QJsonObject& status = session().status();
        m_topic->show(status["broker"]["topic"].toString(), Tone::Muted);
        if (m_browser->isVisible()) {
            m_browser->refresh();
            return;
        }

        const QJsonArray partitions = status["partitions"].toArray();
        QList<double> volumes;
        for (const QJsonValue partition : partitions)
            volumes += partition["volume_5m"].toDouble();
        const double total = std::reduce(volumes.cbegin(), volumes.cend());
        const double busiest = volumes.isEmpty() ? 0 : std::ranges::max(volumes);
        QList<QJsonObject> rows;
        QList<QJsonObject> hot;
        for (const QJsonValue partition : partitions) {
            rows += merged(partition.toObject(), {{"busiest", busiest}});
            for (const QJsonValue fingerprint : partition["hot_fingerprints"].toArray())
                hot += merged(fingerprint.toObject(), {{"partition", partition["partition"]},
                                                       {"of_all", fingerprint["records"].toDouble() / total}});
        }
        constexpr qsizetype hotShown = 12;
        std::ranges::stable_sort(hot, std::greater(),
                                 [](const QJsonObject& row) { return row["records"].toInteger(); });
        m_partitions->setRows(rows);
        m_hot->setRows(hot.mid(0, hotShown));

        const double skew = status["skew"].toDouble();
        const double limit = client::thresholdOf(status, "PartitionSkew");
        m_skew->show(skew > 0 ? "Skew " + QString::number(skew, 'f', 1) : QString(),
                     skew > limit ? Tone::Warning : Tone::Good);
        m_bars->setData(volumes, limit * total / double(std::max<qsizetype>(volumes.size(), 1)));
        m_heat->setSteps(session().timeline().partitionSteps(), Timeline::partitionStepSeconds);
    }

private:
    Tabs* m_tabs = nullptr;
    Label* m_topic = new Label({}, TextStyle::Mono, Tone::Muted);
    Pill* m_skew = new Pill;
    BarChart* m_bars = new BarChart("Records by partition");
    HeatMap* m_heat = new HeatMap;
    Table* m_partitions = new Table("Partition table", partitionColumns(), "partition");
    Table* m_hot = new Table("Hot fingerprints", hotColumns(), "query_hash");
    RecordBrowser* m_browser = new RecordBrowser(session());
};

} // namespace

Page* makePartitionsPage(Session& session)
{
    return new PartitionsPage(session);
}

} // namespace forebay::ui
