#include "base/format.h"
#include "kit/cells.h"
#include "kit/choice.h"
#include "kit/code_view.h"
#include "pages/filter_chips.h"
#include "pages/pages.h"
#include "pages/remote_list.h"

#include <QSplitter>

namespace forebay::ui {
namespace {

using protocol::Callback;
using protocol::CallbackAttempt;
using protocol::CallbackFilter;
using protocol::CallbackStatus;

Cell countdownOf(const Callback& callback)
{
    if (!callback.nextAttemptAt || callback.status != CallbackStatus::Pending)
        return cells::text({});
    const auto left = std::chrono::ceil<std::chrono::seconds>(*callback.nextAttemptAt - wallClock());
    return {left > 0s ? "in " + formatDuration(toSeconds(left)) : "now", Tone::Accent, 0,
            formatTime(*callback.nextAttemptAt)};
}

Columns<Callback> callbackColumns()
{
    using Kind = Column::Kind;
    return {cells::statusColumn(9, &Callback::status),
            {"Event", 15, Kind::Text, [](const Callback& callback) { return Cell{nameOf(callback.eventType)}; }},
            cells::filterable(cells::textColumn("Receiver", 0, &Callback::callbackUrl, Kind::Mono),
                              &CallbackFilter::callbackUrl),
            cells::countColumn("Attempts", 8, &Callback::attempts),
            {"Next attempt", 11, Kind::Text, countdownOf},
            cells::textColumn("Last error", 26, &Callback::lastError),
            cells::ageColumn("Created", 10, &Callback::createdAt)};
}

Columns<CallbackAttempt> attemptColumns()
{
    using Kind = Column::Kind;
    const auto answer = [](const CallbackAttempt& attempt) {
        return Cell{attempt.statusCode ? QString::number(*attempt.statusCode) : "No reply",
                    attempt.error ? Tone::Danger : Tone::Good};
    };
    const auto duration = [](const CallbackAttempt& attempt) {
        return Cell{formatDuration(toSeconds(Millis(attempt.durationMs)))};
    };
    return {cells::ageColumn("When", 10, &CallbackAttempt::attemptedAt),
            {"Answer", 8, Kind::Pill, answer},
            {"Took", 7, Kind::Number, duration},
            cells::textColumn("Error", 0, &CallbackAttempt::error)};
}

class CallbacksPage final : public Page
{
public:
    explicit CallbacksPage(Session& gateway) : Page(gateway, "Callbacks", Permission::Read)
    {
        layOut();
        connect(&m_callbacks->table(), &Table::selectedItemChanged, this, [this] { showCallback(); });
        connect(&m_callbacks->table(), &Table::filterWanted, m_chips, &FilterChips::add);
        connect(m_callbacks, &RemoteList::loaded, this, [this] { showCallback(); });
        connect(m_chips, &FilterChips::changed, this, [this] { tick(); });
        connect(&m_attempts->table(), &Table::selectedItemChanged, this, [this] { showReply(); });
        connect(m_attempts, &RemoteList::loaded, this, [this] { showReply(); });
    }

    void follow(const Link& link) override
    {
        const auto* given = link.to<CallbackFilter>();
        CallbackFilter wanted = given ? *given : CallbackFilter{CallbackStatus::Dead};
        m_status.setValue(std::exchange(wanted.status, {}));
        m_chips->setFilter(wanted);
    }

protected:
    void refresh() override
    {
        const RemoteList::EmptyState noneYet{
            "No callbacks yet",
            "A job that names a callback URL reports its end there, and each attempt is shown here."};
        const RemoteList::EmptyState noMatch{"Nothing matches", "Try another status, or take a filter away."};
        m_callbacks->setSource(std::bind_front(client::listCallbacks, filter()),
                               filter() == CallbackFilter() ? noneYet : noMatch);
        m_callbacks->refresh();
        m_attempts->refresh();
        showCallback();
    }

private:
    void layOut()
    {
        m_reply->setReadOnly(true);
        QWidget* attempts = titled("Attempts", m_attempts, {m_showJob, m_redeliver});
        QWidget* detail = splitter("callback", Qt::Horizontal, {attempts, titled("Reply", m_reply)}, {60, 40});
        QWidget* body = splitter("callbacks", Qt::Vertical, {tableCard(m_callbacks), detail}, {55, 45});
        setHeader(row({m_status.widget(), m_chips}), row({m_redeliverAll}));
        setBody(column({body}));
    }

    CallbackFilter filter() const
    {
        auto all = m_chips->filter<CallbackFilter>();
        all.status = m_status.value();
        return all;
    }

    void showCallback()
    {
        const std::optional<Callback> chosen = m_callbacks->table().selectedItem();
        if (chosen)
            m_attempts->setSource(std::bind_front(client::listCallbackAttempts, chosen->id), {"No attempt yet"});
        else
            m_attempts->setSource({}, {m_callbacks->total() > 0 ? "Select a callback" : ""});
        const QString whyNot = session().denialReason(Permission::Operate);
        enableUnless(m_redeliver, whyNot, chosen.has_value());
        m_showJob->setEnabled(chosen && !chosen->isAlert());

        const bool byStatus = m_status.value().has_value();
        const bool mayHaveDead = !session().hasStatus() || session().status().callbacks.dead > 0;
        const qint64 count = m_callbacks->total().value_or(0);
        m_redeliverAll->setText(byStatus && count > 0 ? "Redeliver " + formatCount(count, "callback")
                                                      : "Redeliver all dead");
        enableUnless(m_redeliverAll, whyNot, count > 0 && (byStatus || mayHaveDead));
        showReply();
    }

    // Of the chosen attempt, or else the last.
    void showReply()
    {
        std::optional<CallbackAttempt> attempt = m_attempts->table().selectedItem();
        if (!attempt && !m_attempts->list().items.empty())
            attempt = m_attempts->list().items.back();
        m_reply->setPlaceholderText(attempt ? "The receiver sent no body." : "");
        if (const QString reply = attempt ? attempt->reply : QString(); std::exchange(m_shownReply, reply) != reply)
            m_reply->setBytes(reply.toUtf8());
    }

    void redeliver(const protocol::RedeliveryRequest& request)
    {
        act(client::redeliverCallbacks(request), [this](const protocol::RedeliveryResult& result) {
            notice().show({Tone::Good, formatCount(result.count, "callback") + " will be sent again."});
            m_callbacks->reload();
        });
    }

    void redeliverChosen()
    {
        if (const std::optional<Callback> chosen = m_callbacks->table().selectedItem())
            redeliver({.ids = QStringList{chosen->id}});
    }

    void redeliverMatching()
    {
        const protocol::RedeliveryRequest request{.filter = filter(), .asOf = m_callbacks->list().asOf};
        if (m_status.value() != CallbackStatus::Delivered)
            redeliver(request);
        else
            confirm(this, "Send " + formatCount(m_callbacks->total().value_or(0), "callback") + " again?",
                    "Their receivers have had them already.", "Redeliver", [this, request] { redeliver(request); });
    }

    void showJobOfChosen()
    {
        if (const std::optional<Callback> chosen = m_callbacks->table().selectedItem())
            Q_EMIT linkFollowed({PageId::Jobs, Link::Job{chosen->ingestJobId}});
    }

    Choice<std::optional<CallbackStatus>> m_status{"Status",
                                                   {{"Any status", std::nullopt},
                                                    {"Dead", CallbackStatus::Dead},
                                                    {"Pending", CallbackStatus::Pending},
                                                    {"Delivered", CallbackStatus::Delivered}},
                                                   [this] { tick(); }};
    FilterChips* m_chips = new FilterChips;
    using CallbackList = RemoteListOf<protocol::CallbackList>;
    using AttemptList = RemoteListOf<protocol::List<CallbackAttempt>>;
    CallbackList* m_callbacks = new CallbackList(session(), "Callback list", callbackColumns(), &Callback::id);
    AttemptList* m_attempts = new AttemptList(session(), "Attempts", attemptColumns());
    CodeEdit* m_reply = new CodeEdit("Reply");
    QString m_shownReply;
    QPushButton* m_redeliverAll =
        button({"Redeliver all dead", "replay", ButtonStyle::Usual, "Ctrl+Shift+R", "Redeliver all that match"},
               [this] { redeliverMatching(); });
    QPushButton* m_redeliver =
        button({"Redeliver", "replay", ButtonStyle::Primary, "Ctrl+R"}, [this] { redeliverChosen(); });
    QPushButton* m_showJob = button({.text = "Show its job"}, [this] { showJobOfChosen(); });
};

} // namespace

Page* makeCallbacksPage(Session& session)
{
    return new CallbacksPage(session);
}

} // namespace forebay::ui
