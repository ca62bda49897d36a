#include "base/format.h"
#include "kit/cells.h"
#include "kit/code_view.h"
#include "pages/filter_chips.h"
#include "pages/pages.h"
#include "pages/remote_list.h"

#include <QSplitter>

namespace forebay::ui {
namespace {

Cell countdownOf(const QJsonObject& callback)
{
    const std::optional<Timestamp> due = parseTime(callback["next_attempt_at"].toString());
    if (!due || callback["status"] != "PENDING")
        return cells::text({});
    const auto left = std::chrono::ceil<std::chrono::seconds>(*due - wallClock());
    return {left > 0s ? "in " + formatDuration(toSeconds(left)) : "now", Tone::Accent, 0,
            callback["next_attempt_at"].toString()};
}

Columns callbackColumns()
{
    using Kind = Column::Kind;
    return {cells::columnOf("Status", 9, Kind::Pill, "status", cells::state),
            cells::textColumn("Event", 15, "event_type"),
            cells::filterColumn("Receiver", 0, "callback_url", Kind::Mono),
            cells::countColumn("Attempts", 8, "attempts"),
            {"Next attempt", 11, Kind::Text, countdownOf},
            cells::textColumn("Last error", 26, "last_error"),
            cells::columnOf("Created", 10, Kind::Text, "created_at", cells::age)};
}

Columns attemptColumns()
{
    using Kind = Column::Kind;
    const auto answer = [](const QJsonObject& attempt) {
        return Cell{attempt["status_code"].isNull() ? "No reply" : QString::number(attempt["status_code"].toInt()),
                    attempt["error"].isNull() ? Tone::Good : Tone::Danger};
    };
    return {cells::columnOf("When", 10, Kind::Text, "attempted_at", cells::age),
            {"Answer", 8, Kind::Pill, answer},
            cells::columnOf("Took", 7, Kind::Number, "duration_ms",
                            [](const QJsonValue& millis) { return Cell{formatDuration(millis.toDouble() / 1000)}; }),
            cells::textColumn("Error", 0, "error")};
}

class CallbacksPage final : public Page
{
public:
    explicit CallbacksPage(Session& gateway) : Page(gateway, "Callbacks", Permission::Read)
    {
        m_reply->setReadOnly(true);
        setHeader(row({m_status, m_chips}), row({m_redeliverAll}));
        QWidget* lower =
            splitter("callback", Qt::Horizontal,
                     {titled("Attempts", m_attempts, {m_showJob, m_redeliver}), titled("Reply", m_reply)}, {60, 40});
        setBody(
            column({splitter("callbacks", Qt::Vertical, {card(column({m_callbacks}), space::near), lower}, {55, 45})}));
        connect(&m_callbacks->table(), &Table::chosenChanged, this, [this] { showCallback(); });
        connect(&m_callbacks->table(), &Table::filterWanted, this, [this](const QString& field, const QString& value) {
            m_chips->setFilter(client::with(m_chips->filter(), {{field, value}}));
        });
        connect(m_callbacks, &RemoteList::loaded, this, [this] { showCallback(); });
        connect(m_chips, &FilterChips::changed, this, [this] { tick(); });
        connect(&m_attempts->table(), &Table::chosenChanged, this, [this] { showReply(); });
        connect(m_attempts, &RemoteList::loaded, this, [this] { showReply(); });
    }

    void showOnly(const client::Query& wanted) override
    {
        m_status->setCurrentIndex(wanted.isEmpty() ? m_status->findData("DEAD") : 0);
        m_chips->setFilter(wanted);
    }

protected:
    void refresh() override
    {
        m_callbacks->setSource(
            "callbacks", filter(),
            filter().size() == 1 && filter()["status"].isEmpty()
                ? RemoteList::EmptyState{"No callbacks yet", "A job that names a callback URL reports its end there, "
                                                             "and each attempt is shown here."}
                : RemoteList::EmptyState{"Nothing matches", "Try another status, or take a filter away."});
        m_callbacks->refresh();
        m_attempts->refresh();
        showCallback();
    }

private:
    client::Query filter() const
    {
        return client::with(m_chips->filter(), {{"status", m_status->currentData().toString()}});
    }
    QJsonObject chosen() const { return m_callbacks->table().chosen(); }

    void showCallback()
    {
        const bool hasOne = !chosen().isEmpty();
        m_attempts->setSource(hasOne ? "callbacks/" + chosen().value("id").toString() + "/attempts" : QString(), {},
                              {hasOne                     ? "No attempt yet"
                               : m_callbacks->total() > 0 ? "Select a callback"
                                                          : ""});
        const QString whyNot = session().forbids(Permission::Operate);
        offer(m_redeliver, whyNot, hasOne);
        m_showJob->setEnabled(hasOne);
        const bool byStatus = m_status->currentIndex() > 0;
        const qint64 count = m_callbacks->total().value_or(0);
        m_redeliverAll->setText(byStatus && count > 0 ? "Redeliver " + formatCount(count, "callback")
                                                      : "Redeliver all dead");
        offer(m_redeliverAll, whyNot, count > 0 && (byStatus || session().status()["callbacks"]["dead"] != 0));
        showReply();
    }

    // Of the chosen attempt, or else the last.
    void showReply()
    {
        const RowsModel& rows = m_attempts->table().rows();
        QJsonObject attempt = m_attempts->table().chosen();
        if (attempt.isEmpty() && rows.rowCount() > 0)
            attempt = rows.rowAt(rows.rowCount() - 1);
        m_reply->setPlaceholderText(attempt.isEmpty() ? "" : "The receiver sent no body.");
        if (const QString reply = attempt.value("reply").toString(); std::exchange(m_shownReply, reply) != reply)
            m_reply->setBytes(reply.toUtf8());
    }

    void redeliver(const QJsonObject& selection)
    {
        act(client::Request::post("callbacks:redeliver", selection), [this](const QJsonObject& reply) {
            notice().show({Tone::Good, formatCount(reply["count"].toInteger(), "callback") + " will be sent again."});
            m_callbacks->reload();
        });
    }

    void redeliverMatching()
    {
        const QJsonObject selection = {{"filter", client::toJson(filter())}, {"as_of", m_callbacks->asOf()}};
        if (m_status->currentData() != "DELIVERED")
            redeliver(selection);
        else
            confirm(this, "Send " + formatCount(m_callbacks->total().value_or(0), "callback") + " again?",
                    "Their receivers have had them already.", "Redeliver", [this, selection] { redeliver(selection); });
    }

    QComboBox* m_status =
        choice("Status", {{"Any status", ""}, {"Dead", "DEAD"}, {"Pending", "PENDING"}, {"Delivered", "DELIVERED"}},
               [this] { tick(); });
    FilterChips* m_chips = new FilterChips;
    RemoteList* m_callbacks = new RemoteList(session(), "Callback list", callbackColumns());
    RemoteList* m_attempts = new RemoteList(session(), "Attempts", attemptColumns(), {});
    CodeEdit* m_reply = new CodeEdit("Reply");
    QString m_shownReply;
    QPushButton* m_redeliverAll =
        button({"Redeliver all dead", "replay", ButtonStyle::Usual, "Ctrl+Shift+R", "Redeliver all that match"},
               [this] { redeliverMatching(); });
    QPushButton* m_redeliver = button({"Redeliver", "replay", ButtonStyle::Primary, "Ctrl+R"},
                                      [this] { redeliver({{"ids", QJsonArray{chosen().value("id")}}}); });
    QPushButton* m_showJob = button({.text = "Show its job"}, [this] {
        Q_EMIT linkFollowed(PageId::Jobs, {{"id", chosen().value("ingest_job_id").toString()}});
    });
};

} // namespace

Page* makeCallbacksPage(Session& session)
{
    return new CallbacksPage(session);
}

} // namespace forebay::ui
