#include "pages/dead_letters/replay_panel.h"

#include "base/format.h"
#include "client/key_values.h"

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
    QPushButton* close = button({.icon = "close", .style = ButtonStyle::Quiet, .name = "Close the replay panel"},
                                [this] { Q_EMIT closed(); });
    QBoxLayout* header = row({Grow{m_title}, close});
    QFormLayout* fields = form({{"Set", m_set}, {"Remove", m_remove}, {"Rate", m_rate}});
    QBoxLayout* actions = row({Stretch{}, m_dryRun, m_replay});
    setLayout(column({header, m_advice, fields, actions, m_watch, Stretch{}}));
    connect(m_watch, &ReplayWatch::busyChanged, this, &ReplayPanel::refresh);
}

void ReplayPanel::open(const protocol::LetterSelection& selection, qint64 count,
                       const std::optional<protocol::DeadLetter>& sample)
{
    m_selection = selection;
    m_title->show("Replay " + formatCount(count, "dead letter"), Tone::Plain);
    const bool needsV2 = sample && sample->detail.contains("needs plan_version v2");
    QString advice = "They go through today's schemas, oldest first. The plans keep their bytes.";
    if (sample && sample->reason == Reason::UnknownPlanVersion)
        advice = "Their version had no schema when they came. Add it on the Schemas page, or set another here; a dry "
                 "run tells if they would pass.";
    else if (needsV2)
        advice = "These need plan_version v2, so that is filled in. The plans keep their bytes.";
    m_advice->show(advice, Tone::Muted);
    m_set->setText(needsV2 ? "plan_version=v2" : "");
    m_remove->clear();
    if (m_session.identity())
        m_rate->setValue(int(m_session.identity()->replayRate));
    m_watch->clear();
    refresh();
    m_set->setFocus();
}

void ReplayPanel::refresh()
{
    for (QPushButton* each : {m_dryRun, m_replay})
        enableUnless(each,
                     m_watch->hasReplayedAll() ? "None of these is left to replay."
                                               : m_session.denialReason(Permission::Operate),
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
    protocol::ReplayRequest request{m_selection};
    request.dryRun = dryRun;
    request.rate = m_rate->value();
    request.set = set;
    request.remove = m_remove->text().trimmed().split(comma, Qt::SkipEmptyParts);
    m_watch->start(request);
}

} // namespace forebay::ui
