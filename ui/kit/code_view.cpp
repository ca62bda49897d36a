#include "kit/code_view.h"

#include "base/bytes.h"
#include "base/format.h"
#include "scan/json_text.h"

#include <QRegularExpression>
#include <QSyntaxHighlighter>

namespace forebay::ui {

class CodeEdit::Highlighter final : public QSyntaxHighlighter
{
public:
    using QSyntaxHighlighter::QSyntaxHighlighter;

protected:
    void highlightBlock(const QString& line) override
    {
        // Each coloured run is laid out on its own, so a plan on one line is coloured only at its start.
        constexpr qsizetype colouredLength = 2000;
        static const QRegularExpression token(
            R"re(("(?:[^"\\]|\\.)*+"?)(\s*:)?|(?<![\w.])-?\d[\w.+-]*|\b(?:true|false|null)\b)re");
        for (const QRegularExpressionMatch& match : token.globalMatch(line.left(colouredLength))) {
            const bool isString = match.capturedLength(1) > 0;
            const Tone tone = !isString ? Tone::Warning : match.capturedLength(2) > 0 ? Tone::Accent : Tone::Good;
            setFormat(int(match.capturedStart()), int(match.capturedLength(isString ? 1 : 0)), theme::color(tone));
        }
    }
};

CodeEdit::CodeEdit(const QString& name, const QString& placeholder) : m_highlighter(new Highlighter(document()))
{
    setAccessibleName(name);
    setPlaceholderText(placeholder);
    setFont(theme::font(TextStyle::Mono));
    setTabChangesFocus(true);
    setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    setTabStopDistance(4 * fontMetrics().horizontalAdvance(' '));
}

void CodeEdit::setJson(const QByteArray& json, qsizetype fault)
{
    QByteArray laidOut;
    qsizetype faultAt = -1;
    indent(view(json), [&](std::string_view piece, qsizetype from) {
        if (from >= 0 && fault >= from)
            faultAt = laidOut.size() + std::min<qsizetype>(fault - from, std::ssize(piece) - 1);
        laidOut += borrowed(piece);
    });
    setBytes(laidOut);
    if (faultAt < 0)
        return;
    mark(escapeControls(laidOut.left(faultAt), LineBreaks::Keep).size());
    QTextCursor cursor = extraSelections().constLast().cursor;
    cursor.setPosition(cursor.selectionStart());
    setTextCursor(cursor);
    centerCursor();
}

void CodeEdit::setBytes(const QByteArray& text)
{
    setExtraSelections({});
    setPlainText(escapeControls(QByteArray(text).replace("\r\n", "\n"), LineBreaks::Keep));
}

QByteArray CodeEdit::bytes() const
{
    // toPlainText() would turn a plan's non-breaking spaces into ordinary ones.
    return document()->toRawText().replace(QChar::ParagraphSeparator, '\n').toUtf8();
}

void CodeEdit::markByte(qsizetype position)
{
    if (position < 0)
        setExtraSelections({});
    else
        mark(QString::fromUtf8(bytes().left(position)).size());
}

void CodeEdit::mark(qsizetype character)
{
    QTextEdit::ExtraSelection line;
    line.cursor = QTextCursor(document());
    line.cursor.setPosition(std::clamp(int(character), 0, std::max(0, document()->characterCount() - 2)));
    QTextEdit::ExtraSelection place = line;
    line.format.setBackground(theme::tint(Tone::Danger));
    line.format.setProperty(QTextFormat::FullWidthSelection, true);
    place.cursor.movePosition(QTextCursor::NextCharacter, QTextCursor::KeepAnchor);
    place.format.setBackground(theme::color(Tone::Danger));
    place.format.setForeground(theme::color(ColorRole::Surface));
    setExtraSelections({line, place});
}

void CodeEdit::insertFromMimeData(const QMimeData* source)
{
    if (!interceptInsertion || !interceptInsertion(*source))
        QPlainTextEdit::insertFromMimeData(source);
}

void CodeEdit::changeEvent(QEvent* event)
{
    QPlainTextEdit::changeEvent(event);
    if (event->type() != QEvent::PaletteChange || document()->isEmpty())
        return;
    const QSignalBlocker notAnEdit(this);
    m_highlighter->rehighlight();
    if (!extraSelections().isEmpty())
        mark(extraSelections().constLast().cursor.selectionStart());
}

PayloadView::PayloadView(const QString& name)
    : m_code(new CodeEdit(name)),
      m_range(new Label({}, TextStyle::Caption, Tone::Muted, Label::Overflow::Elide)),
      m_earlier(button({.icon = "previous", .style = ButtonStyle::Quiet, .name = "Earlier part"},
                       [this] { showFrom(m_start - CodeEdit::comfortableBytes * 3 / 4); })),
      m_later(button({.icon = "next", .style = ButtonStyle::Quiet, .name = "Later part"},
                     [this] { showFrom(m_end - CodeEdit::comfortableBytes / 4); })),
      m_pager(widgetOf(row({Grow{m_range}, m_earlier, m_later}, 0)))
{
    m_code->setReadOnly(true);
    m_code->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setLayout(column({Grow{m_code}, m_pager}, space::tight));
    m_pager->hide();
}

void PayloadView::show(const QByteArray& payload, qsizetype fault)
{
    m_payload = payload;
    m_fault = fault;
    m_code->setPlaceholderText("Empty.");
    showFrom(payload.size() > CodeEdit::comfortableBytes ? fault - CodeEdit::comfortableBytes / 2 : 0);
}

void PayloadView::showMessage(const QString& message)
{
    show({});
    m_code->setPlaceholderText(escapeControls(message));
}

void PayloadView::showFrom(qsizetype start)
{
    m_start = std::max<qsizetype>(start, 0);
    // At a key if there is one near, so that the part does not begin inside a string.
    if (const qsizetype comma = m_payload.mid(m_start, 2048).indexOf(",\""); m_start > 0 && comma >= 0)
        m_start += comma + 1;
    m_end = std::min(m_payload.size(), m_start + CodeEdit::comfortableBytes);
    const bool faultIsHere = m_fault >= m_start && (m_fault < m_end || m_end == m_payload.size());
    m_code->setJson(m_payload.sliced(m_start, m_end - m_start), faultIsHere ? m_fault - m_start : -1);
    m_pager->setVisible(m_payload.size() > CodeEdit::comfortableBytes);
    m_range->show("Bytes " + formatCount(m_start) + " to " + formatCount(m_end) + " of " +
                      formatCount(m_payload.size()),
                  Tone::Muted);
    m_earlier->setEnabled(m_start > 0);
    m_later->setEnabled(m_end < m_payload.size());
}

} // namespace forebay::ui
