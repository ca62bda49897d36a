#include "kit/controls.h"

#include "base/format.h"

#include <QFileDialog>
#include <QFormLayout>
#include <QMessageBox>
#include <QPainter>
#include <QSettings>
#include <QSplitter>
#include <QStyle>
#include <QTimer>

namespace forebay::ui {
namespace {

constexpr int progressSteps = 1000;

QBoxLayout* box(QBoxLayout::Direction direction, std::initializer_list<LayoutItem> items, int spacing)
{
    auto* layout = new QBoxLayout(direction);
    layout->setContentsMargins({});
    layout->setSpacing(spacing);
    for (const LayoutItem& item : items) {
        const Grow* grow = std::get_if<Grow>(&item);
        const int share = grow ? grow->share : 0;
        if (QWidget* const* widget = grow ? std::get_if<QWidget*>(&grow->item) : std::get_if<QWidget*>(&item))
            layout->addWidget(*widget, share);
        else if (QLayout* const* inner = grow ? std::get_if<QLayout*>(&grow->item) : std::get_if<QLayout*>(&item))
            layout->addLayout(*inner, share);
        else
            layout->addStretch(1);
    }
    return layout;
}

void openFileDialog(QFileDialog* dialog, const std::function<void(const QString&)>& onChosen)
{
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(dialog, &QFileDialog::fileSelected, dialog->parent(), onChosen);
    dialog->open();
}

} // namespace

QString plainToolTip(const QString& text)
{
    return text.isEmpty() ? text
                          : "<p style='white-space:pre-wrap'>" +
                                escapeControls(elided(text, 1000), LineBreaks::Keep).toHtmlEscaped() + "</p>";
}

Label::Label(const QString& text, TextStyle style, Tone tone, Overflow overflow) : m_overflow(overflow)
{
    setTextFormat(Qt::PlainText);
    setFont(theme::font(style));
    setWordWrap(overflow == Overflow::Wrap);
    if (overflow == Overflow::Wrap)
        setTextInteractionFlags(Qt::TextSelectableByMouse);
    if (overflow != Overflow::Keep) { // so that a long text cannot widen the window
        QSizePolicy policy = sizePolicy();
        policy.setHorizontalPolicy(QSizePolicy::Ignored);
        setSizePolicy(policy);
    }
    show(text, tone);
}

void Label::show(const QString& text, Tone tone)
{
    setText(escapeControls(text, m_overflow == Overflow::Wrap ? LineBreaks::Keep : LineBreaks::Escape));
    if (m_overflow == Overflow::Elide)
        setToolTip(plainToolTip(text));
    constexpr std::array names = {"plain", "muted", "accent", "good", "warning", "danger"};
    if (const QString name = names.at(size_t(tone)); property("tone") != name) {
        setProperty("tone", name);
        style()->unpolish(this);
        style()->polish(this);
        update();
    }
}

void Label::paintEvent(QPaintEvent* event)
{
    if (m_overflow != Overflow::Elide) {
        QLabel::paintEvent(event);
        return;
    }
    const QRect area = rect().adjusted(std::max(0, indent()), 0, 0, 0);
    QPainter(this).drawText(area, int(alignment()), fontMetrics().elidedText(text(), Qt::ElideRight, area.width()));
}

Pill::Pill()
{
    setTextFormat(Qt::PlainText);
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
}

void Pill::show(const QString& word, Tone tone)
{
    setText(word);
    if (std::exchange(m_tone, tone) != tone)
        update();
}

QSize Pill::sizeFor(const QString& word)
{
    const QFontMetrics metrics(theme::font(TextStyle::Caption));
    return {word.isEmpty() ? 0 : metrics.horizontalAdvance(word) + 2 * space::small, metrics.height() + space::tight};
}

void Pill::paint(QPainter& painter, const QRect& rect, const QString& word, Tone tone)
{
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::tint(tone));
    painter.drawRoundedRect(rect, rect.height() / 2.0, rect.height() / 2.0);
    painter.setPen(theme::color(tone));
    painter.setFont(theme::font(TextStyle::Caption));
    painter.drawText(rect, Qt::AlignCenter, word);
    painter.restore();
}

void Pill::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    paint(painter, rect(), text(), m_tone);
}

QPushButton* button(const ButtonSpec& spec, const std::function<void()>& onClick)
{
    constexpr std::array looks = {"usual", "primary", "quiet", "chip"};
    auto* made = new QPushButton(QString(spec.text).replace('&', "&&"));
    const QString name = spec.name.isEmpty() ? spec.text : spec.name;
    made->setAccessibleName(name);
    made->setProperty("look", looks.at(size_t(spec.style)));
    made->setFocusPolicy(Qt::TabFocus);
    if (!spec.icon.isEmpty())
        made->setIcon(spec.style == ButtonStyle::Primary ? theme::iconOnAccent(spec.icon)
                                                         : theme::icon(spec.icon, Tone::Muted));
    // Not the button's own shortcut, which Qt clears whenever its text is set.
    if (!spec.shortcut.isEmpty())
        made->addAction(QString(), QKeySequence(spec.shortcut), made, &QPushButton::click);
    made->setProperty("hint", !spec.shortcut.isEmpty() ? name + " (" + spec.shortcut + ')'
                              : spec.text.isEmpty()    ? name
                                                       : QString());
    enableUnless(made, {});
    QObject::connect(made, &QPushButton::clicked, made, onClick);
    return made;
}

void enableUnless(QWidget* control, const QString& whyNot, bool applies)
{
    control->setEnabled(whyNot.isEmpty() && applies);
    control->setToolTip(plainToolTip(whyNot.isEmpty() ? control->property("hint").toString() : whyNot));
}

QLineEdit* lineEdit(const QString& name, const QString& placeholder)
{
    auto* edit = new QLineEdit;
    edit->setAccessibleName(name);
    edit->setPlaceholderText(placeholder);
    return edit;
}

QComboBox* comboBox(const QString& name, const QStringList& texts, const std::function<void()>& onChange)
{
    auto* combo = new QComboBox;
    combo->setAccessibleName(name);
    combo->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    combo->addItems(texts);
    QObject::connect(combo, &QComboBox::currentIndexChanged, combo, onChange);
    return combo;
}

QProgressBar* progressBar(const QString& name)
{
    auto* bar = new QProgressBar;
    bar->setAccessibleName(name);
    bar->setTextVisible(false);
    bar->setRange(0, progressSteps);
    return bar;
}

void showProgress(QProgressBar* bar, qint64 done, qint64 total)
{
    bar->setValue(total > 0 ? int(std::min(done, total) * progressSteps / total) : 0);
}

std::function<void()> afterPause(QObject* owner, const std::function<void()>& action)
{
    auto* timer = new QTimer(owner);
    timer->setSingleShot(true);
    timer->setInterval(200);
    QObject::connect(timer, &QTimer::timeout, owner, action);
    return [timer] { timer->start(); };
}

QBoxLayout* row(std::initializer_list<LayoutItem> items, int spacing)
{
    return box(QBoxLayout::LeftToRight, items, spacing);
}

QBoxLayout* column(std::initializer_list<LayoutItem> items, int spacing)
{
    return box(QBoxLayout::TopToBottom, items, spacing);
}

QWidget* widgetOf(QLayout* layout)
{
    auto* widget = new QWidget;
    widget->setLayout(layout);
    return widget;
}

QFrame* card(QLayout* content, int padding)
{
    auto* frame = new QFrame;
    frame->setObjectName("card");
    content->setContentsMargins(padding, padding, padding, padding);
    frame->setLayout(content);
    return frame;
}

QFrame* tableCard(QWidget* table)
{
    return card(column({table}), space::small);
}

QFormLayout* form(const QList<std::pair<QString, QWidget*>>& fields)
{
    auto* layout = new QFormLayout;
    layout->setContentsMargins({});
    layout->setHorizontalSpacing(space::medium);
    layout->setVerticalSpacing(space::tight + 1);
    for (const auto& [name, field] : fields)
        layout->addRow(new Label(name, TextStyle::Body, Tone::Muted), field);
    return layout;
}

QSplitter* splitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& panes,
                    const QList<int>& shares)
{
    auto* made = new QSplitter(orientation);
    QList<int> sizes;
    for (qsizetype i = 0; i < panes.size(); ++i) {
        made->addWidget(panes[i]);
        sizes += shares[i] * 100; // large, so that they count as proportions
    }
    made->setSizes(sizes);
    made->restoreState(QSettings().value("splitters/" + name).toByteArray());
    made->setHandleWidth(space::medium);
    made->setChildrenCollapsible(false);
    QObject::connect(made, &QSplitter::splitterMoved, made,
                     afterPause(made, [made, name] { QSettings().setValue("splitters/" + name, made->saveState()); }));
    return made;
}

void confirm(QWidget* parent, const QString& question, const QString& detail, const QString& verb,
             const std::function<void()>& onYes)
{
    auto* dialog = new QMessageBox(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Forebay");
    dialog->setIconPixmap(theme::icon("warning", Tone::Warning).pixmap(36));
    dialog->setTextFormat(Qt::PlainText);
    dialog->setText(question + "\n\n" + detail);
    const QPushButton* yes = dialog->addButton(verb, QMessageBox::DestructiveRole);
    dialog->setDefaultButton(dialog->addButton(QMessageBox::Cancel));
    QObject::connect(yes, &QPushButton::clicked, parent, onYes, Qt::QueuedConnection);
    dialog->open();
}

void chooseFileToOpen(QWidget* parent, const QString& title, const std::function<void(const QString&)>& onChosen)
{
    auto* dialog = new QFileDialog(parent, title);
    dialog->setFileMode(QFileDialog::ExistingFile);
    openFileDialog(dialog, onChosen);
}

void chooseFileToSave(QWidget* parent, const QString& title, const QString& suggestion,
                      const std::function<void(const QString&)>& onChosen)
{
    auto* dialog = new QFileDialog(parent, title);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->selectFile(suggestion);
    openFileDialog(dialog, onChosen);
}

} // namespace forebay::ui
