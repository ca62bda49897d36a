#include "base/format.h"
#include "kit/cells.h"
#include "kit/table.h"
#include "pages/health.h"
#include "pages/pages.h"

namespace forebay::ui {
namespace {

struct GatewayRow
{
    int index = 0;
    QString name;
    QString address;
    Cell health;
    bool isLive = false;
    // Nothing until it has given a status.
    std::optional<double> acceptedPerSecond;
    std::optional<double> deliveredPerSecond;
    std::optional<qint64> backlog;
    std::optional<QString> alert;

    bool operator==(const GatewayRow&) const = default;
};

GatewayRow gatewayRow(int index, const Session& session)
{
    const auto [health, tone] = healthOf(session);
    const protocol::GatewayStatus& status = session.status();
    GatewayRow gateway{index,
                       session.name(),
                       session.address(),
                       {health, tone},
                       session.connection() == Session::ConnectionState::Live};
    if (session.hasStatus()) {
        gateway.acceptedPerSecond = status.intake.acceptedPerS;
        gateway.deliveredPerSecond = status.broker.deliveredPerS;
        gateway.backlog = status.spool.records;
    }
    gateway.alert =
        protocol::nullIfEmpty(gateway.isLive ? client::alertsIn(status).value(0).summary : session.connectionError());
    return gateway;
}

Cell mutedIfStale(const GatewayRow& gateway, Cell cell)
{
    cell.tone = gateway.isLive ? cell.tone : Tone::Muted;
    return cell;
}

ColumnOf<GatewayRow> rateColumn(const QString& title, std::optional<double> GatewayRow::* field)
{
    return {title, 9, Column::Kind::Number, [field](const GatewayRow& gateway) {
                return mutedIfStale(gateway, {gateway.*field ? formatRate(*(gateway.*field)) : "–"});
            }};
}

Columns<GatewayRow> fleetColumns()
{
    using Kind = Column::Kind;
    const auto backlog = [](const GatewayRow& gateway) { return mutedIfStale(gateway, cells::count(gateway.backlog)); };
    return {cells::textColumn("Gateway", 12, &GatewayRow::name),
            cells::textColumn("Address", 18, &GatewayRow::address, Kind::Mono),
            {"Health", 12, Kind::Pill, &GatewayRow::health},
            rateColumn("Accepted", &GatewayRow::acceptedPerSecond),
            rateColumn("Delivered", &GatewayRow::deliveredPerSecond),
            {"Backlog", 9, Kind::Number, backlog},
            cells::textColumn("What is wrong", 0, &GatewayRow::alert)};
}

class FleetPage final : public Page
{
public:
    FleetPage(Session& current, const QList<Session*>& fleet)
        : Page(current, "Fleet", Permission::ViewJobs), m_fleet(fleet)
    {
        const auto open = [this] {
            if (const std::optional<GatewayRow> chosen = m_table->selectedItem())
                Q_EMIT linkFollowed({PageId::Overview, Link::Gateway{chosen->index}});
        };
        m_open = button({"Open gateway", "next"}, open);
        setHeader(row({}), row({m_open}));
        m_summary->setAccessibleName("Fleet summary");
        setBody(column({m_summary, Grow{tableCard(m_table)}}, space::medium));
        connect(m_table, &Table::activated, this, open);
        connect(m_table, &Table::selectedItemChanged, this,
                [this] { m_open->setEnabled(m_table->selectedItem().has_value()); });
        m_open->setEnabled(false);
        for (const Session* each : fleet)
            connect(each, &Session::updated, this, &Page::tick);
    }

protected:
    void refresh() override
    {
        std::vector<GatewayRow> rows;
        qint64 unwell = 0;
        qint64 backlog = 0;
        double accepted = 0;
        Tone worst = Tone::Good;
        for (const Session* each : std::as_const(m_fleet)) {
            const GatewayRow& gateway = rows.emplace_back(gatewayRow(int(rows.size()), *each));
            unwell += gateway.health.tone > Tone::Good ? 1 : 0;
            worst = std::max(worst, gateway.health.tone);
            accepted += gateway.isLive ? gateway.acceptedPerSecond.value_or(0) : 0;
            backlog += gateway.isLive ? gateway.backlog.value_or(0) : 0;
        }
        m_table->setItems(rows);
        m_summary->show({worst,
                         unwell == 0 ? "All " + formatCount(m_fleet.size(), "gateway") + " are healthy."
                                     : formatCount(unwell) + " of " + formatCount(m_fleet.size(), "gateway") +
                                           (unwell == 1 ? " needs" : " need") + " attention.",
                         "Those that answer accept " + formatRate(accepted) + ", and hold " +
                             formatCount(backlog, "record") + " in their spools."});
    }

private:
    QList<Session*> m_fleet;
    Banner* m_summary = new Banner;
    TableOf<GatewayRow>* m_table = new TableOf<GatewayRow>("Gateways", fleetColumns());
    QPushButton* m_open = nullptr;
};

} // namespace

Page* makeFleetPage(Session& current, const QList<Session*>& fleet)
{
    return new FleetPage(current, fleet);
}

} // namespace forebay::ui
