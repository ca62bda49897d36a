// Small controls, and ways to lay them out. Whatever shows text here shows it as text: Qt's labels and tooltips would
// otherwise take a plan's angle brackets for markup.
#pragma once

#include "kit/theme.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>

#include <variant>

class QFormLayout;
class QSplitter;

namespace forebay::ui {

QString plainToolTip(const QString& text);

class Label : public QLabel
{
public:
    enum class Overflow { Keep, Wrap, Elide };

    explicit Label(const QString& text = {}, TextStyle style = TextStyle::Body, Tone tone = Tone::Plain,
                   Overflow overflow = Overflow::Keep);

    void show(const QString& text, Tone tone);
    using QLabel::show;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Overflow m_overflow;
};

// A state, in a word as well as a colour.
class Pill : public QLabel
{
public:
    Pill();

    void show(const QString& word, Tone tone);
    using QLabel::show;
    QSize sizeHint() const override { return sizeFor(text()); }
    QSize minimumSizeHint() const override { return sizeHint(); }

    static QSize sizeFor(const QString& word);
    static void paint(QPainter& painter, const QRect& rect, const QString& word, Tone tone);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Tone m_tone = Tone::Muted;
};

enum class ButtonStyle { Usual, Primary, Quiet, Chip };

struct ButtonSpec
{
    QString text;
    QString icon;
    ButtonStyle style = ButtonStyle::Usual;
    QString shortcut;
    // For one without text, or whose text changes.
    QString name;
};

QPushButton* button(const ButtonSpec& spec, const std::function<void()>& onClick);
// Enables the control if it `applies` and `whyNot` is empty. A `whyNot` becomes its tooltip.
void enableUnless(QWidget* control, const QString& whyNot, bool applies = true);

QLineEdit* lineEdit(const QString& name, const QString& placeholder = {});
QComboBox* comboBox(const QString& name, const QStringList& texts, const std::function<void()>& onChange);
QProgressBar* progressBar(const QString& name);
void showProgress(QProgressBar* bar, qint64 done, qint64 total);

// Returns a function that has `action` run once typing has paused.
std::function<void()> afterPause(QObject* owner, const std::function<void()>& action);

struct Stretch
{
};

// A widget or layout that takes the room that is left.
struct Grow
{
    std::variant<QWidget*, QLayout*> item;
    int share = 1;
};

using LayoutItem = std::variant<QWidget*, QLayout*, Stretch, Grow>;

QBoxLayout* row(std::initializer_list<LayoutItem> items, int spacing = space::small);
QBoxLayout* column(std::initializer_list<LayoutItem> items, int spacing = space::small);
QWidget* widgetOf(QLayout* layout);
QFrame* card(QLayout* content, int padding = space::medium);
// A card that a table fills.
QFrame* tableCard(QWidget* table);
QFormLayout* form(const QList<std::pair<QString, QWidget*>>& fields);
// Remembers its sizes under `name`. `shares` are the first ones.
QSplitter* splitter(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& panes,
                    const QList<int>& shares);

// For what cannot be undone. Cancel is the default. It does not block.
void confirm(QWidget* parent, const QString& question, const QString& detail, const QString& verb,
             const std::function<void()>& onYes);
// These do not block either.
void chooseFileToOpen(QWidget* parent, const QString& title, const std::function<void(const QString&)>& onChosen);
void chooseFileToSave(QWidget* parent, const QString& title, const QString& suggestion,
                      const std::function<void(const QString&)>& onChosen);

} // namespace forebay::ui
