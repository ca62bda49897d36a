#include "base/format.h"
#include "client/source_summary.h"
#include "client/typed_values.h"
#include "kit/cells.h"
#include "kit/tabs.h"
#include "pages/filter_chips.h"
#include "pages/pages.h"
#include "pages/sources/token_view.h"

namespace forebay::ui {
namespace {

using protocol::Sampling;
using protocol::Source;
using RateTrends = QHash<QString, QList<double>>;

constexpr qsizetype trendPoints = 60;

// `trends` must outlive them.
Columns<Source> sourceColumns(const RateTrends& trends)
{
    using Kind = Column::Kind;
    const auto rate = [&trends](const Source& source) {
        return Cell{.text = formatRate(source.rate), .trend = trends.value(source.name)};
    };
    const auto seen = [](const Source& source) {
        Cell cell = source.lastSeenAt ? cells::age(*source.lastSeenAt) : Cell{"never", Tone::Muted};
        cell.tone = source.silent ? Tone::Danger : cell.tone;
        return cell;
    };
    const auto notes = [](const Source& source) {
        return Cell{client::notesOn(source), source.silent ? Tone::Danger : Tone::Plain};
    };
    return {cells::textColumn("Source", 16, &Source::name),
            {"Rate", 16, Kind::Number, rate},
            {"Last seen", 10, Kind::Text, seen},
            cells::countColumn("Accepted", 10, &Source::accepted),
            cells::countColumn("Rejected", 8, &Source::rejected),
            cells::countColumn("Refused", 8, &Source::refused),
            {"Notes", 0, Kind::Text, notes}};
}

Columns<Sampling> samplingColumns()
{
    const auto keep = [](const Sampling& rule) { return Cell{formatPercent(rule.keep)}; };
    const auto left = [](const Sampling& rule) {
        return Cell{"in " + formatDuration(std::max(0.0, toSeconds(rule.expiresAt - wallClock()))), Tone::Plain, 0,
                    formatTime(rule.expiresAt)};
    };
    return {{"Fingerprint", 0, Column::Kind::Mono, [](const Sampling& rule) { return Cell{rule.queryHash}; }},
            {"Kept", 7, Column::Kind::Number, keep},
            cells::countColumn("Sampled out", 12, &Sampling::sampledOut),
            {"Ends", 14, Column::Kind::Text, left},
            {"Set by", 16, Column::Kind::Text, [](const Sampling& rule) { return Cell{rule.createdBy}; }}};
}

class SourcesPage final : public Page
{
public:
    explicit SourcesPage(Session& gateway) : Page(gateway, "Sources", Permission::ReadGateway)
    {
        m_tabs = new Tabs("Source views",
                          {{"Senders", makeSendersView()}, {"Sampling", makeSamplingView()}, {"Tokens", m_tokens}},
                          [this] { tick(); });
        setHeader(row({m_tabs->bar(), m_chips}), row({}));
        setBody(column({m_tabs}));
        connect(m_chips, &FilterChips::changed, this, [this] { tick(); });
        connect(m_search, &QLineEdit::textChanged, this, afterPause(this, [this] { tick(); }));
        connect(m_sources, &RemoteList::loaded, this, [this] { extendTrends(); });
        connect(&m_sources->table(), &Table::selectedItemChanged, this, [this] { showSource(); });
        connect(&m_rules->table(), &Table::selectedItemChanged, this, [this] { enableActions(); });
    }

    void follow(const Link& link) override
    {
        const auto* wanted = link.to<protocol::SourceFilter>();
        m_tabs->bar()->setCurrentIndex(0);
        m_search->clear();
        m_chips->setFilter(wanted ? *wanted : protocol::SourceFilter());
    }

protected:
    void refresh() override
    {
        if (m_tokens->isVisible()) {
            m_tokens->refresh();
        } else if (m_rules->isVisible()) {
            m_rules->setSource(client::listSampling, {"Nothing is being sampled",
                                                      "Sampling keeps only a share of one fingerprint, for a while."});
            m_rules->refresh();
        } else {
            auto filter = m_chips->filter<protocol::SourceFilter>();
            if (const QString name = m_search->text().trimmed(); !name.isEmpty())
                filter.name = name;
            m_sources->setSource(std::bind_front(client::listSources, filter), {"No such source"});
            m_sources->refresh();
        }
        enableActions();
    }

private:
    QWidget* makeSendersView()
    {
        m_hottest->setAccessibleName("Hottest fingerprint");
        QBoxLayout* rules = row({new Label("Records a second", TextStyle::Body, Tone::Muted), Grow{m_limit},
                                 new Label("Expected every", TextStyle::Body, Tone::Muted), Grow{m_interval}, m_save});
        QWidget* detail =
            card(column({row({m_chosenName, Grow{m_hottest}, m_readHottest, m_sampleHottest}, space::medium), rules}));
        return widgetOf(column({m_search, Grow{tableCard(m_sources)}, detail}, space::medium));
    }

    QWidget* makeSamplingView()
    {
        m_keep->setText("1%");
        m_lifetime->setText("1h");
        QBoxLayout* toolbar =
            row({Grow{m_fingerprint, 4}, new Label("Keep", TextStyle::Body, Tone::Muted), Grow{m_keep},
                 new Label("for", TextStyle::Body, Tone::Muted), Grow{m_lifetime}, m_sample, m_endSampling});
        return widgetOf(column({toolbar, Grow{tableCard(m_rules)}}, space::medium));
    }

    // Only for the rows that are shown, so that it stays small.
    void extendTrends()
    {
        RateTrends extended;
        for (const Source& source : m_sources->list().items) {
            const QList<double> trend = m_trends.value(source.name) << source.rate;
            extended[source.name] = trend.last(std::min(trend.size(), trendPoints));
        }
        m_trends = extended;
    }

    void showSource()
    {
        const Source source = m_sources->table().selectedItem().value_or(Source());
        m_hottest->show(source.hottest
                            ? formatPercent(source.hottest->share) + " of its records are " + source.hottest->queryHash
                            : QString(),
                        Tone::Muted);
        enableActions();
        // Its figures change each second, which must not undo what is being typed.
        const QString rules = source.name + ' ' + client::rulesOf(source);
        if (std::exchange(m_shownRules, rules) == rules)
            return;
        m_chosenName->show(source.name.isEmpty() ? "Select a source" : source.name, Tone::Plain);
        m_limit->setText(source.rateLimit ? QString::number(*source.rateLimit) : QString());
        m_interval->setText(source.expectEveryS ? QString::number(*source.expectEveryS) + 's' : QString());
    }

    void enableActions()
    {
        const QString whyNot = session().denialReason(Permission::OperateGateway);
        const std::optional<Source> chosen = m_sources->table().selectedItem();
        for (QWidget* control : std::initializer_list<QWidget*>{m_limit, m_interval, m_save})
            enableUnless(control, whyNot, chosen.has_value());
        for (QWidget* control : {m_readHottest, m_sampleHottest})
            enableUnless(control, whyNot, chosen && chosen->hottest);
        enableUnless(m_sample, whyNot);
        enableUnless(m_endSampling, whyNot, m_rules->table().selectedItem().has_value());
    }

    void saveRules()
    {
        const QString limit = m_limit->text().trimmed();
        const QString interval = m_interval->text().trimmed();
        const std::optional<std::chrono::seconds> every = client::parseDuration(interval);
        if (!limit.isEmpty() && limit.toLongLong() < 1)
            return notice().show({Tone::Danger, "A limit is a whole number of records a second, such as 500."});
        if (!interval.isEmpty() && !every)
            return notice().show({Tone::Danger, "An interval is a time such as 90s, 10m or 2h."});
        protocol::SourceChange change;
        change.rateLimit.emplace(limit.isEmpty() ? std::nullopt : std::optional(limit.toLongLong()));
        change.expectEveryS.emplace(every ? std::optional<qint64>(every->count()) : std::nullopt);
        act(client::changeSource(m_sources->table().selectedItem().value_or(Source()).name, change),
            [this](const Source& source) {
                const QString rules = client::rulesOf(source);
                notice().show({Tone::Good, source.name + ": " + (rules.isEmpty() ? "no rules" : rules) + '.'});
                m_sources->reload();
            });
    }

    // The one that led here, or else the chosen source's hottest.
    QString fingerprintInQuestion() const
    {
        const Source source = m_sources->table().selectedItem().value_or(Source());
        return m_chips->filter<protocol::SourceFilter>().queryHash.value_or(
            source.hottest.value_or(protocol::FingerprintShare()).queryHash);
    }

    void offerSampling()
    {
        m_fingerprint->setText(fingerprintInQuestion());
        m_tabs->bar()->setCurrentIndex(1);
    }

    void startSampling()
    {
        const QString fingerprint = m_fingerprint->text().trimmed();
        const std::optional<double> keep = client::parseShare(m_keep->text().trimmed());
        const std::optional<std::chrono::seconds> lifetime = client::parseDuration(m_lifetime->text().trimmed());
        if (fingerprint.isEmpty() || !keep || !lifetime)
            return notice().show(
                {Tone::Danger, "Sampling needs a fingerprint, a share such as 1%, and a time such as 30m."});
        const auto request = client::setSampling(fingerprint, {*keep, lifetime->count()});
        confirm(this, "Keep only " + formatPercent(*keep) + " of " + fingerprint + "?",
                "For " + formatDuration(toSeconds(*lifetime)) + ", the rest is counted and not stored.", "Sample",
                [this, request] {
                    act(request, [this](const protocol::SamplingRule&) {
                        notice().hide();
                        m_rules->reload();
                    });
                });
    }

    void endSampling()
    {
        if (const std::optional<Sampling> rule = m_rules->table().selectedItem())
            act(client::clearSampling(rule->queryHash), [this](const client::NoValue&) { m_rules->reload(); });
    }

    using SourceList = RemoteListOf<protocol::List<Source>>;
    using SamplingList = RemoteListOf<protocol::List<Sampling>>;

    RateTrends m_trends;
    QString m_shownRules;
    Tabs* m_tabs = nullptr;
    FilterChips* m_chips = new FilterChips;
    QLineEdit* m_search = lineEdit("Search sources", "Search by name");
    SourceList* m_sources = new SourceList(session(), "Source list", sourceColumns(m_trends), &Source::name);
    Label* m_chosenName = new Label("Select a source", TextStyle::Heading);
    Label* m_hottest = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Elide);
    QPushButton* m_sampleHottest = button({.text = "Sample it…"}, [this] { offerSampling(); });
    QPushButton* m_readHottest = button({.text = "Read its plans"}, [this] {
        Q_EMIT linkFollowed({PageId::Find, Link::Search{fingerprintInQuestion()}});
    });
    QLineEdit* m_limit = lineEdit("Rate limit", "No limit");
    QLineEdit* m_interval = lineEdit("Expected every", "Such as 10m");
    QPushButton* m_save = button({.text = "Save rules", .style = ButtonStyle::Primary}, [this] { saveRules(); });

    SamplingList* m_rules = new SamplingList(session(), "Sampling list", samplingColumns(),
                                             [](const Sampling& rule) { return rule.queryHash; });
    QLineEdit* m_fingerprint = lineEdit("Fingerprint to sample", "Fingerprint");
    QLineEdit* m_keep = lineEdit("Share to keep");
    QLineEdit* m_lifetime = lineEdit("Time to sample");
    QPushButton* m_sample =
        button({.text = "Start sampling", .style = ButtonStyle::Primary}, [this] { startSampling(); });
    QPushButton* m_endSampling = button({.text = "End sampling"}, [this] { endSampling(); });

    TokenView* m_tokens = new TokenView(session());
};

} // namespace

Page* makeSourcesPage(Session& session)
{
    return new SourcesPage(session);
}

} // namespace forebay::ui
