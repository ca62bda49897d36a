#pragma once

#include "kit/rows_model.h"

#include <QTableView>

namespace forebay::ui {

// A list with painted cells, a designed empty state, copying, and column widths that are remembered under its name.
class Table : public QTableView
{
    Q_OBJECT

public:
    Table(const QString& name, Columns columns, const QString& keyField = "id");

    RowsModel& rows() const { return *m_model; }
    void setRows(const QList<QJsonObject>& rows);
    void setRows(const QJsonArray& rows);
    // Shown while there are no rows.
    void setEmptyState(const QString& headline, const QString& hint = {}, Tone tone = Tone::Plain);

    QList<QJsonObject> selection() const;
    // Empty unless just one is selected.
    QJsonObject chosen() const;
    void choose(const QString& field, const QJsonValue& value);

Q_SIGNALS:
    void chosenChanged();
    void filterWanted(const QString& field, const QString& value);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void selectionChanged(const QItemSelection& selected, const QItemSelection& deselected) override;

private:
    void fitColumns();
    void copyRows() const;

    RowsModel* m_model;
    QString m_emptyHeadline;
    QString m_emptyHint;
    Tone m_emptyTone = Tone::Plain;
    bool m_isArranging = false;
    bool m_isUpdating = false;
};

} // namespace forebay::ui
