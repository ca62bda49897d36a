#pragma once

#include "kit/controls.h"

#include <QPlainTextEdit>

namespace forebay::ui {

// Highlighted JSON. It is shown from its own text, never parsed, so that every number stays exact.
class CodeEdit : public QPlainTextEdit
{
public:
    // Laying out more than this at once would stall the window.
    static constexpr qsizetype comfortableBytes = qsizetype(24) * 1024;

    explicit CodeEdit(const QString& name, const QString& placeholder = {});

    // Indented. `fault` is a byte of `json` to mark, or -1.
    void setJson(const QByteArray& json, qsizetype fault = -1);
    // Not indented; control characters are escaped.
    void setBytes(const QByteArray& text);
    QByteArray bytes() const;
    // Marks a byte of bytes(); -1 for none.
    void markByte(qsizetype position);

    // If set, it is offered each paste and drop first, and returns whether it has taken it.
    std::function<bool(const QMimeData&)> interceptInsertion;

protected:
    void insertFromMimeData(const QMimeData* source) override;
    void changeEvent(QEvent* event) override;

private:
    void mark(qsizetype character);

    class Highlighter;
    Highlighter* m_highlighter;
};

// Shows a payload of any size, a part at a time.
class PayloadView : public QWidget
{
public:
    explicit PayloadView(const QString& name);

    void show(const QByteArray& payload, qsizetype fault = -1);
    void showMessage(const QString& message);
    const QByteArray& payload() const { return m_payload; }

private:
    void showFrom(qsizetype start);

    CodeEdit* m_code;
    Label* m_range;
    QPushButton* m_earlier;
    QPushButton* m_later;
    QWidget* m_pager;
    QByteArray m_payload;
    qsizetype m_fault = -1;
    qsizetype m_start = 0;
    qsizetype m_end = 0;
};

} // namespace forebay::ui
