#include "pages/dead_letters/replay_panel.h"

#include "base/format.h"

#include <QFormLayout>
#include <QRegularExpression>
#include <QSpinBox>

namespace forebay::ui {

ReplayPanel::ReplayPanel(Session& session)
    : m_session(session),
      m_rate(new QSpinBox),
      m_watch(new ReplayWatch(session)),
      m_dryRun(button({.text = "Dry run", .shortcut = "Ctrl+T"}, [this] { start(true); })),
      m_replay(button({"Replay", "replay", ButtonStyle::Primary, "Ctrl+Return", "Start the replay"},
                      [this] { start(false); }))
{
    m_rate->setAccessibleName("Records a second");
    m_rate->setRange(1, 1'000'000);
    m_rate->setSuffix(" a second");
    m_rate->setButtonSymbols(QSpinBox::NoButtons);
    setLayout(column(
        {row({Grow{m_title}, button({.icon = "close", .style = ButtonStyle::Quiet, .name = "Close the replay panel"},
                                    [this] { Q_EMIT closed(); })}),
         m_advice, form({{"Set", m_set}, {"Remove", m_remove}, {"Rate", m_rate}}), row({Stretch{}, m_dryRun, m_replay}),
         m_watch, Stretch{}}));
    connect(m_watch, &ReplayWatch::busyChanged, this, &ReplayPanel::refresh);
}

void ReplayPanel::open(const QJsonObject& selection, qint64 count, const QJsonObject& sample)
{
    m_selection = selection;
    m_title->show("Replay " + formatCount(count, "dead letter"), Tone::Plain);
    const bool needsSchema = sample["reason"] == "unknown_plan_version";
    const bool needsV2 = sample["detail"].toString().contains("needs plan_version v2");
    m_advice->show(needsSchema ? "Their version had no schema when they came. Add it on the Schemas page, or set "
                                 "another here; a dry run tells if they would pass."
                   : needsV2   ? "These need plan_version v2, so that is filled in. The plans keep their bytes."
                               : "They go through today's schemas, oldest first. The plans keep their bytes.",
                   Tone::Muted);
    m_set->setText(needsV2 ? "plan_version=v2" : "");
    m_remove->clear();
    m_rate->setValue(m_session.identity()["replay_rate"].toInt());
    m_watch->clear();
    refresh();
    m_set->setFocus();
}

void ReplayPanel::refresh()
{
    for (QPushButton* each : {m_dryRun, m_replay})
        offer(each,
              m_watch->hasReplayedAll() ? "None of these is left to replay." : m_session.forbids(Permission::Operate),
              !isBusy());
}

void ReplayPanel::start(bool dryRun)
{
    // A comma ends a value only if a name and an equals sign follow, so that a value may hold one.
    static const QRegularExpression beforeNextField(R"(,\s*(?=[\w.-]+\s*=))");
    static const QRegularExpression comma(R"(\s*,\s*)");
    const auto set = client::objectOfPairs(m_set->text().trimmed().split(beforeNextField, Qt::SkipEmptyParts));
    if (!set) {
        m_advice->show("Write each field to set as name=value.", Tone::Danger);
        return;
    }
    m_watch->start(
        merged(m_selection,
               {{"dry_run", dryRun},
                {"rate", m_rate->value()},
                {"set", *set},
                {"remove", QJsonArray::fromStringList(m_remove->text().trimmed().split(comma, Qt::SkipEmptyParts))}}));
}

} // namespace forebay::ui
