#include "base/format.h"
#include "kit/cells.h"
#include "kit/table.h"
#include "pages/health.h"
#include "pages/pages.h"

namespace forebay::ui {
namespace {

Columns fleetColumns()
{
    using Kind = Column::Kind;
    const auto live = [](const QJsonObject& row, Cell cell) {
        cell.tone = row["stale"].toBool() ? Tone::Muted : cell.tone;
        return cell;
    };
    const auto rate = [live](const char* field) {
        return [=](const QJsonObject& row) {
            return live(row, {row[field].isDouble() ? formatRate(row[field].toDouble()) : "–"});
        };
    };
    return {cells::textColumn("Gateway", 12, "name"),
            cells::textColumn("Address", 18, "address", Kind::Mono),
            {"Health", 12, Kind::Pill,
             [](const QJsonObject& row) { return Cell{row["health"].toString(), Tone(row["tone"].toInt())}; }},
            {"Accepted", 9, Kind::Number, rate("accepted")},
            {"Delivered", 9, Kind::Number, rate("delivered")},
            {"Backlog", 9, Kind::Number,
             [live](const QJsonObject& row) { return live(row, cells::count(row["backlog"])); }},
            cells::textColumn("What is wrong", 0, "alert")};
}

class FleetPage final : public Page
{
public:
    FleetPage(Session& current, const QList<Session*>& fleet)
        : Page(current, "Fleet", Permission::Follow), m_fleet(fleet)
    {
        const auto open = [this] {
            if (const QJsonObject chosen = m_table->chosen(); !chosen.isEmpty())
                Q_EMIT linkFollowed(PageId::Overview, {{"gateway", chosen["place"].toString()}});
        };
        m_open = button({"Open gateway", "next"}, open);
        setHeader(row({}), row({m_open}));
        m_summary->setAccessibleName("Fleet summary");
        setBody(column({m_summary, Grow{card(column({m_table}), space::near)}}, space::apart));
        connect(m_table, &Table::activated, this, open);
        connect(m_table, &Table::chosenChanged, this, [this] { m_open->setEnabled(!m_table->chosen().isEmpty()); });
        m_open->setEnabled(false);
        for (const Session* each : fleet)
            connect(each, &Session::updated, this, &Page::tick);
    }

protected:
    void refresh() override
    {
        QList<QJsonObject> rows;
        qint64 unwell = 0;
        qint64 backlog = 0;
        double accepted = 0;
        Tone worst = Tone::Good;
        for (const Session* each : std::as_const(m_fleet)) {
            const QJsonObject& status = each->status();
            const bool isLive = each->link() == Session::ConnectionState::Live;
            const auto [health, tone] = healthOf(*each);
            const QList<client::Alert> alerts = client::alertsIn(status);
            rows += {{"place", QString::number(rows.size())},
                     {"name", each->name()},
                     {"address", each->address()},
                     {"health", health},
                     {"tone", int(tone)},
                     {"stale", !isLive},
                     {"accepted", status["intake"]["accepted_per_s"]},
                     {"delivered", status["broker"]["delivered_per_s"]},
                     {"backlog", status["spool"]["records"]},
                     {"alert", textOrNull(!isLive ? each->linkFault() : alerts.value(0).summary)}};
            unwell += tone > Tone::Good ? 1 : 0;
            worst = std::max(worst, tone);
            accepted += isLive ? status["intake"]["accepted_per_s"].toDouble() : 0;
            backlog += isLive ? status["spool"]["records"].toInteger() : 0;
        }
        m_table->setRows(rows);
        m_summary->show({worst,
                         unwell == 0 ? "All " + formatCount(m_fleet.size(), "gateway") + " are well."
                                     : formatCount(unwell) + " of " + formatCount(m_fleet.size(), "gateway") +
                                           (unwell == 1 ? " needs" : " need") + " attention.",
                         "Those that answer accept " + formatRate(accepted) + ", and hold " +
                             formatCount(backlog, "record") + " in their spools."});
    }

private:
    QList<Session*> m_fleet;
    Banner* m_summary = new Banner;
    Table* m_table = new Table("Gateways", fleetColumns(), "place");
    QPushButton* m_open = nullptr;
};

} // namespace

Page* makeFleetPage(Session& current, const QList<Session*>& fleet)
{
    return new FleetPage(current, fleet);
}

} // namespace forebay::ui
